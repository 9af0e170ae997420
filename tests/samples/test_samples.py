"""Files that each release made still open. `make.py` says what is in them."""

import re
import shutil
from pathlib import Path

import pytest

from faster_device import classify
from faster_device.analysis.judging.model import load_model
from faster_device.formats.settings.toml_file import load_settings
from faster_device.server.upgrade.studio_folder import take_in_old_studio
from faster_device.simulator.sound.mill import Mill
from faster_device.simulator.sound.samples import MACHINE
from faster_device.training.matlab.config_file import read_mat
from tests.samples.make import KEY
from tests.support.servers import PASSWORD
from tests.support.staff import Works
from tests.support.studio import RunningStudio


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def samples(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "samples")


@pytest.mark.parametrize(
    ("name", "expected"), [("auto", [1, 4]), ("paper", [1, 4]), ("healthy-only", [1, None])]
)
def test_a_model_still_tells_healthy_from_worn_out(samples, tmp_path, name, expected):
    model, states = load_model(samples / "models" / f"{name}.json"), []
    for wear in (1, 4):
        Mill(wear, day=900).write(tmp_path / "today.wav", 8)
        states.append(classify(model, tmp_path / "today.wav").state)
    assert (states, model.machine, model.simulated) == (expected, MACHINE, True)


def test_the_matlab_file_is_the_same_model(samples):
    assert read_mat(samples / "models/paper.mat").id == load_model(samples / "models/paper.json").id


def test_the_settings(samples):
    settings = load_settings(samples / "card/faster.toml")
    assert (settings.device, settings.device_key) == ("sample-box", KEY)
    assert (settings.machines[0].name, settings.machines[0].interval_h) == ("Mlin Č", 24)
    assert settings.routes[0].machines == ("fan-1", "mill-a")


def test_the_dashboards_database(samples, stack):
    works = Works(samples / "dashboard", stack)
    assert [each.verdict.wear for each in works.readings("mill-a")] == [1.1, 3.9, 3.8, 2.4, 1.2]
    assert works.accounts.user_with_password("admin", PASSWORD).role == "admin"
    assert works.alarms()[0].machine == "mill-a"
    page = works.staff().sees("/machines/mill-a")
    assert "Mlin Č" in page
    assert "Wear parts replaced" in page


def test_the_studios_folder_opens_in_another_place(samples, stack):
    studio = RunningStudio(samples / "studio", stack)
    take_in_old_studio(studio.server)
    states = studio.states(MACHINE)
    assert [states[name] for name in sorted(states)] == [1, 1, 1, 2, 3, 3, 4, 4]
    assert studio.in_use(MACHINE) == 1
    assert "have changed since" in studio.get(f"/machines/{MACHINE}/models/1")
    assert "Against model 1, the one in use" in studio.post(f"/machines/{MACHINE}/train")


def test_no_sample_names_the_computer_that_made_it(samples):
    files = [path for path in samples.rglob("*") if path.is_file()]
    assert [path for path in files if re.search(rb"/(tmp|home|Users)/", path.read_bytes())] == []
