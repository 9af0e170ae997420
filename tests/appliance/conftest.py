import pytest

from tests.support.box import Box
from tests.support.far_ends import Ingest


@pytest.fixture
def far_end(clock):
    return Ingest(clock)


@pytest.fixture
def new_box(tmp_path, clock, far_end, stack):
    def new_box(card="card", **options):
        return stack.enter_context(Box(tmp_path / card, clock, far_end, **options))

    return new_box


@pytest.fixture
def box(new_box, model):
    """With a model for mill-a, and none for mill-b or fan-1."""
    box = new_box()
    box.load(model)
    box.press()
    return box


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"
