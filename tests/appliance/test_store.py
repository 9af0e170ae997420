import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from faster_device.appliance.clock import TimeSource
from faster_device.errors import StorageError
from faster_device.reading import Mark
from tests.support.fakes import NOON


def test_the_store_is_in_wal_mode_with_full_sync(boot):
    with boot().database.transaction() as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
        assert connection.execute("PRAGMA synchronous").fetchone()[0] == 2


def test_time_learnt_later_dates_this_boots_recordings(boot, clock):
    box = boot()
    reading = box.add()
    assert box.store.result(reading).reading.recorded_at is None
    clock.now_s += 600
    box.clock.learn(NOON.timestamp(), TimeSource.MODEM)
    assert box.store.result(reading).reading.recorded_at == NOON - timedelta(minutes=10)


def test_a_lesser_source_does_not_override_the_time(boot):
    box = boot(ntp_time=NOON)
    box.clock.learn(NOON.timestamp() + 3600, TimeSource.MODEM)
    assert box.clock.utc_now() == NOON


def test_a_lost_store_gets_its_recordings_back_from_their_names(boot):
    box = boot(ntp_time=NOON)
    recording = box.store.begin_recording("mill-a", frozenset([Mark.SIMULATED]))
    box.database.close()
    shutil.rmtree(box.folder)
    path = box.store.path_of(recording)
    path.parent.mkdir(parents=True)
    path.touch()
    assert boot().store.recordings_of("mill-a") == [recording]


def test_a_copied_in_file_is_listed_once_with_no_invented_time(boot):
    box = boot(ntp_time=NOON)
    folder = box.folder / "recordings" / "mill-a"
    folder.mkdir(parents=True)
    for name in ("Phone.WAV", "._Phone.WAV", "notes.txt"):
        (folder / name).touch()
    [recording] = box.store.recordings_of("mill-a")
    assert (recording.file, recording.recorded_at) == ("recordings/mill-a/Phone.WAV", None)
    assert box.store.recordings_of("mill-a") == [recording]


def test_a_damaged_store_is_named_and_left_as_it_is(boot, tmp_path):
    (tmp_path / "box").mkdir()
    (tmp_path / "box" / "store.sqlite3").write_bytes(b"junk" * 999)
    with pytest.raises(StorageError, match="move it aside"):
        boot()
    assert (tmp_path / "box" / "store.sqlite3").read_bytes() == b"junk" * 999


def test_a_newer_store_is_refused(boot):
    with closing(sqlite3.connect(boot().folder / "store.sqlite3")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match="has format 99"):
        boot()
