"""A damaged store is set aside, and what can be read of it is saved."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from faster_device.appliance.card.box import Box
from faster_device.appliance.card.merging import Row, merge, read_rows
from faster_device.appliance.storage.database import DAMAGE_NOTE, STORE_FILE, code_of, means_damage
from faster_device.appliance.storage.first_format import TABLES
from faster_device.appliance.storage.store import SetByStaffError
from faster_device.files import move

DAMAGED_FOLDER = "damaged"
_MOST_UNREADABLE_IN_A_RUN = 10_000

log = logging.getLogger(__name__)


def set_aside_if_damaged(folder: Path) -> bool:
    """Only the owner of the box's lock may call this. Nothing is deleted."""
    if not (folder / DAMAGE_NOTE).exists() and _is_sound(folder / STORE_FILE):
        return False
    places = (folder / DAMAGED_FOLDER / str(number) for number in count(1))
    place = next(place for place in places if not (place / STORE_FILE).exists())
    # The log goes first: left behind by a cut, SQLite would discard it.
    for name in (f"{STORE_FILE}-wal", f"{STORE_FILE}-shm", DAMAGE_NOTE, STORE_FILE):
        if (folder / name).exists():
            move(folder / name, place / name)
    log.error("The store was damaged, and is set aside in %s.", place)
    return True


def salvage(box: Box) -> None:
    """Save what can be read of each store that was set aside, once."""
    database, folder = box.database, box.settings.running.data_dir
    for path in sorted(folder.glob(f"{DAMAGED_FOLDER}/*/{STORE_FILE}")):
        if not database.recall(name := f"salvaged {path.parent.name}"):
            saved = read_rows(_readable_rows(path))
            with database.transaction():
                new = merge(box, saved)
                _void_again(box, (row["id"] for row in saved.recordings if row["is_discarded"]))
                database.remember(**{name: "yes"})
            log.warning("Saved %d records from %s.", len(new), path)


def _void_again(box: Box, recording_ids: Iterable[str]) -> None:
    """A recording's folder shows that it was void, even if the correction was on a bad page."""
    for recording in map(box.store.recording, recording_ids):
        if recording and not recording.is_void:
            with suppress(SetByStaffError):
                box.store.void(recording)


def _is_sound(path: Path) -> bool:
    if not path.exists():
        return True
    # Read-only, or closing would fold the log into a damaged file and delete it.
    try:
        with closing(open_read_only(path)) as connection:
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.Error as error:
        # Damage to the list of tables can show as a plain error.
        return not (means_damage(error) or code_of(error) == sqlite3.SQLITE_ERROR)
    except UnicodeError:
        return False


def _readable_rows(path: Path) -> Iterator[Row]:
    """Rows are read one at a time, so that a bad page costs only the rows on it."""
    with suppress(sqlite3.Error, UnicodeError), closing(open_read_only(path)) as connection:
        # Otherwise SQLite refuses the whole of a file that is shorter than its header says.
        connection.execute("PRAGMA writable_schema = ON")
        for table in (*TABLES, "records"):
            sql = f"SELECT rowid AS rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
            rowid = failures = 0
            while failures < _MOST_UNREADABLE_IN_A_RUN:
                try:
                    if (row := connection.execute(sql, (rowid,)).fetchone()) is None:
                        break
                except sqlite3.Error as error:
                    if "no such table" in str(error):
                        break
                    rowid, failures = rowid + 1, failures + 1
                else:
                    rowid, failures = max(row["rowid"], rowid + 1), 0
                    yield table, dict(row)


def open_read_only(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    connection.row_factory = sqlite3.Row
    return connection
