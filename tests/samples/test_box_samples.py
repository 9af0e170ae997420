"""The card, stick and backup that each release made still open."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from faster_device.analysis.judging.model import load_model
from faster_device.appliance.storage import first_format
from faster_device.formats.settings.toml_file import load_settings, merge_settings
from faster_device.simulator.driven_box import PowerCut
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


SMS = "sms +15555550100"
_A_BUSIER_CARD = f"""
UPDATE recordings SET label = 3, recorded_at_s = NULL WHERE counter = 2;
UPDATE readings SET state = 4 WHERE counter = 2;
UPDATE outbox_deliveries SET status = 'sending' WHERE number = 3;
INSERT INTO outbox_deliveries (number, destination, status) VALUES (3, '{SMS}', ?)
"""


def busier_card(samples, sms_status):
    """Its last reading is an undated state 4, labelled and unsent."""
    with closing(sqlite3.connect(samples / "card/store.sqlite3")) as store:
        store.executescript(_A_BUSIER_CARD.replace("?", f"'{sms_status}'"))
    config = samples / "card/faster.toml"
    config.write_bytes(merge_settings(config, b'[sms]\nnumbers = ["+15555550100"]'))
    return samples / "card"


@pytest.mark.parametrize(("sms_status", "texts"), [("sent", 0), ("sending", 1)])
def test_the_card_sends_what_was_unsent_and_nothing_twice(samples, clock, sms_status, texts):
    clock.sleep(3600)
    far_end = Ingest(clock)
    far_end.KEY, far_end.tells_inventory = KEY, False
    with Box(busier_card(samples, sms_status), clock, far_end, is_blank=True) as box:
        reading, label = far_end.stored.values()
        assert (reading.counter, label.recording_id, label.value) == (2, reading.id, "3")
        box.measure(wear=4)
        assert len(box.world.texts) == texts
        box.measure(wear=1)
        box.measure(wear=4)
        assert len(box.world.texts) == texts + 1


def test_a_migration_that_is_cut_leaves_the_old_store_whole(samples, clock, monkeypatch):
    def content():
        with closing(sqlite3.connect(samples / "card/store.sqlite3")) as store:
            return list(store.iterdump()), store.execute("PRAGMA user_version").fetchall()

    def cut_at_the_end(database, migrate=first_format.migrate):
        migrate(database)
        raise PowerCut

    before = content()
    monkeypatch.setattr(first_format, "migrate", cut_at_the_end)
    with pytest.raises(PowerCut):
        Box(samples / "card", clock, Ingest(clock), is_blank=True).boot()
    assert content() == before


def test_a_card_that_was_damaged_before_the_upgrade_is_saved(samples, clock):
    (busier_card(samples, "sent") / "store.sqlite3-is-damaged").touch()
    with Box(samples / "card", clock, Ingest(clock), is_blank=True) as box:
        assert (states_on(box), len(box.records()), box.world.texts) == ([4, 4], 4, [])


def test_an_old_backup_loses_only_its_damaged_lines_and_gives_way_to_the_next(
    samples, clock, tmp_path
):
    [rows], [requests] = (samples.glob(f"stick/**/{name}") for name in ("*.jsonl", "*-for-*.txt"))
    requests.unlink()
    good = rows.read_text()
    with Box(tmp_path / "new", clock, Ingest(clock), is_blank=True) as box:
        box.bench.stick = samples / "stick"
        rows.write_text(good.replace('"format_version": 1', '"format_version": 9'))
        assert box.choose("USB stick", "Restore", "backup?")[0] == "Backup unusable"
        rows.write_text(good.replace('"mill-a"', '"../x"', 1) + '["readings", {"id": 1}]\n\0')
        box.choose("USB stick", "Restore", "backup?")
        assert (box.press("next")[0], states_on(box)) == ("4 damaged", [1])
        rows.write_text(good)
        assert box.choose("USB stick", "Back up")[0] == "Restore it first"
        box.choose("USB stick", "Restore", "backup?")
        assert (box.choose("USB stick", "Back up")[0], rows.exists()) == ("Backed up", False)
        assert (states_on(box), len(requests.read_text().splitlines())) == ([1, 4], 3)
