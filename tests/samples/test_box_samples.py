"""The card, stick and backup that each release made still open."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from faster_device.analysis.judging.model import load_model
from faster_device.formats.settings.toml_file import load_settings
from tests.samples.make import KEY, SERIAL_NUMBER
from tests.support.box import Box
from tests.support.far_ends import Ingest


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def samples(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "samples")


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
