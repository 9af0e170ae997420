import pytest

from faster_device.formats.tables.labels import read_labels
from faster_device.simulator.sound.samples import MACHINE
from tests.support.box import Box
from tests.support.far_ends import Ingest
from tests.support.studio import RunningStudio


@pytest.fixture
def studio(tmp_path, stack):
    return RunningStudio(tmp_path / "studio", stack)


@pytest.fixture
def mill(studio, mill_table):
    """The path of a workspace with the simulated mill's labelled recordings."""
    studio.open(mill_table.parent)
    return f"/machines/{MACHINE}"


@pytest.fixture
def fan(studio):
    """The path of an empty workspace."""
    studio.post("/machines", name="Fan", time_zone="Europe/Podgorica")
    return "/machines/fan"


@pytest.fixture(scope="session")
def sounds(mill_table):
    """Six of each state, in order."""
    return [label.path.read_bytes() for label in read_labels(mill_table)]


@pytest.fixture
def box(tmp_path, clock, stack):
    box = stack.enter_context(Box(tmp_path / "card", clock, Ingest(clock)))
    box.bench.stick = tmp_path / "stick"
    box.bench.stick.mkdir()
    return box
