"""Files that each release made still open. `make.py` says what is in them."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from faster_device import classify
from faster_device.analysis.judging.model import load_model
from faster_device.formats.settings.toml_file import load_settings
from faster_device.simulator.mill import Mill
from faster_device.simulator.samples import MACHINE
from faster_device.training.matlab import read_mat
from tests.samples.make import KEY, SERIAL_NUMBER
from tests.support.box import Box
from tests.support.far_ends import Ingest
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


def states_on(box):
    return [reading.verdict.state for reading in box.store.latest("mill-a", 10)]


def test_a_box_carries_on_from_the_card(samples, clock):
    clock.sleep(3600)
    with Box(samples / "card", clock, Ingest(clock), is_blank=True) as box:
        assert states_on(box) == [1, 4]
        box.measure(wear=4)
        assert states_on(box) == [4, 1, 4]


def test_a_new_card_is_restored_from_the_backup(samples, clock, tmp_path):
    box = Box(tmp_path / "new", clock, Ingest(clock), is_blank=True)
    box.bench.serial_number, box.bench.stick = SERIAL_NUMBER, samples / "stick"
    with box:
        assert box.choose("USB stick", "Restore", "backup?")[0] == "Restored 2"
        assert states_on(box) == [1, 4]
    assert load_settings(box.card / "faster.toml").device_key == KEY
    assert load_model(box.model_path()).recipe == "paper"


def test_the_cards_recordings_are_kept_until_an_export_finds_them_on_a_stick(samples, clock):
    def exported():
        with closing(sqlite3.connect(samples / "card/store.sqlite3")) as store:
            return store.execute("SELECT sum(is_exported) FROM recordings").fetchone()[0]

    assert exported() == 2
    with Box(samples / "card", clock, Ingest(clock), is_blank=True) as box:
        assert exported() == 0
        box.bench.stick = samples / "stick"
        box.measure()
        box.choose("USB stick", "Export")
        box.boot()
        assert exported() == 1


def test_a_backup_made_on_another_board_restores_all_but_its_keys(samples, clock, tmp_path):
    with Box(tmp_path / "new", clock, Ingest(clock), is_blank=True) as box:
        box.bench.stick = samples / "stick"
        assert box.choose("USB stick", "Restore", "backup?")[0] == "Restored 2"
        assert (box.press("ok")[0], states_on(box)) == ("Keys are missing", [1, 4])


def test_the_next_backup_removes_the_keys_that_a_serial_number_opens(samples, clock):
    [sealed] = samples.glob("stick/**/settings.sealed")
    with Box(samples / "card", clock, Ingest(clock), is_blank=True) as box:
        box.bench.stick = samples / "stick"
        assert (box.choose("USB stick", "Back up")[0], sealed.exists()) == ("Backed up", False)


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
    states = studio.states(MACHINE)
    assert [states[name] for name in sorted(states)] == [1, 1, 1, 2, 3, 3, 4, 4]
    assert studio.shelf(MACHINE).load().in_use == 1
    assert "have changed since" in studio.get(f"/machines/{MACHINE}/models/1")
    assert "Against model 1, the one in use" in studio.post(f"/machines/{MACHINE}/train")


def test_no_sample_names_the_computer_that_made_it(samples):
    files = [path for path in samples.rglob("*") if path.is_file()]
    assert [path for path in files if re.search(rb"/(tmp|home|Users)/", path.read_bytes())] == []
