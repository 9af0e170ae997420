"""Taking in another store's rows: from a backup, or from a damaged store that was set aside.

Nothing already here is lost. What comes in is sent to the dashboard again, which knows by its id
whether it has it.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from faster_device.appliance.sending.episodes import Occasion
from faster_device.appliance.sending.outbox import Outbox
from faster_device.appliance.storage.box import Box
from faster_device.appliance.storage.database import (
    SIGNS_OF_NONSENSE,
    Database,
)
from faster_device.appliance.storage.logbook import read_entry
from faster_device.appliance.storage.store import queue_reading
from faster_device.formats.rows import read_marks, read_time
from faster_device.records.reading import ID_PATTERN, SLUG_PATTERN, State
from faster_device.records.types import Correction

TABLES = ("recordings", "readings", "service_entries", "corrections")

Row = tuple[str, dict[str, Any]]
"""A table's name, and one of its rows."""

_REPLAY = Occasion(is_replayed=True)
_WHEREABOUTS_UNKNOWN = {"file": None, "is_exported": False}
_FILL_IN = """
UPDATE recordings
SET label = coalesce(label, :label), recorded_at_s = coalesce(recorded_at_s, :recorded_at_s)
WHERE id = :id
"""
_FOLLOWED_LOGS = "SELECT DISTINCT machine FROM service_entries WHERE boot_id IS NULL"
_REOPEN = "UPDATE recordings SET is_open = boot_id IS NOT NULL AND NOT is_void WHERE id = :id"
_APPLY_CORRECTION = (
    "UPDATE recordings SET is_void = :moved_to IS NULL, machine = coalesce(:moved_to, machine) "
    "WHERE id = (SELECT recording_id FROM readings WHERE id = :target_id)",
    "UPDATE service_entries SET is_void = TRUE WHERE id = :target_id",
)
_LOST_CORRECTIONS = """
SELECT * FROM (
    SELECT readings.id, iif(is_void, NULL, recordings.machine)
    FROM readings JOIN recordings ON recordings.id = recording_id
    WHERE is_void OR readings.machine != recordings.machine
    UNION ALL SELECT id, NULL FROM service_entries WHERE is_void
) WHERE id NOT IN (SELECT target_id FROM corrections)
"""


def every_row(database: Database) -> Iterator[Row]:
    for table in TABLES:
        for row in database.stream(f"SELECT * FROM {table} ORDER BY counter"):
            yield table, dict(row)


def merge(box: Box, incoming: Iterable[Row]) -> Counter[str]:
    """Count the new rows by table, and under "unusable" those that make no sense.

    The sound of a new recording counts as absent until the card is looked through, and as
    unexported until an export finds it on a stick.
    """
    counts: Counter[str] = Counter()
    with box.database.transaction() as connection:
        connection.execute("CREATE TEMP TABLE shared (id TEXT PRIMARY KEY)")
        columns = {
            table: [info["name"] for info in connection.execute(f"PRAGMA table_info({table})")]
            for table in TABLES
        }
        followed = [row["machine"] for row in connection.execute(_FOLLOWED_LOGS)]
        for table, row in incoming:
            if (
                table == "service_entries"
                and not row.get("boot_id")
                and row.get("machine") in followed
            ):
                continue  # This store has followed a later log, which may have corrected it.
            connection.execute("SAVEPOINT one_row")
            try:
                counts[table] += _take(connection, box.outbox, table, columns[table], row)
            except (*SIGNS_OF_NONSENSE, sqlite3.IntegrityError, sqlite3.ProgrammingError):
                connection.execute("ROLLBACK TO one_row")
                counts["unusable"] += 1
            connection.execute("RELEASE one_row")
        for table in TABLES:
            if counts[table] and table != "corrections":  # Theirs stay as they were sent.
                _put_own_rows_last(connection, table)
        connection.execute("DROP TABLE shared")
        for target_id, moved_to in connection.execute(_LOST_CORRECTIONS).fetchall():
            box.store.correct(connection, target_id, moved_to)
    return counts


def _take(
    connection: sqlite3.Connection,
    outbox: Outbox,
    table: str,
    columns: list[str],
    row: dict[str, Any],
) -> bool:
    _check(row)
    connection.execute("INSERT OR IGNORE INTO shared VALUES (?)", (row["id"],))
    taken = row | _WHEREABOUTS_UNKNOWN
    values = [taken[column] for column in columns]
    stored = connection.execute(
        f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))}) "
        "ON CONFLICT (id) DO NOTHING RETURNING *",
        values,
    ).fetchone()
    if stored is None:
        if table == "recordings":  # It may have been rebuilt from its file, which has no label.
            connection.execute(_FILL_IN, row)
        return False
    if table == "recordings":  # Open until its reading follows, so that a lost one is made again.
        connection.execute(_REOPEN, row)
    elif table == "readings":
        queue_reading(outbox, connection, row["id"], occasion=_REPLAY)
        connection.execute("UPDATE recordings SET is_open = FALSE WHERE id = :recording_id", row)
    elif table == "corrections":
        outbox.add(connection, Correction(**stored), occasion=_REPLAY)
        for statement in _APPLY_CORRECTION:
            connection.execute(statement, row)
    elif table == "service_entries":
        entry = read_entry(stored)
        if row["boot_id"]:
            outbox.add(connection, entry, row["boot_id"], row["started_s"], occasion=_REPLAY)
    return True


def _check(row: dict[str, Any]) -> None:
    """Ids and machines become file names, and the rest must read back."""
    patterns = {"id": ID_PATTERN, "machine": SLUG_PATTERN, "moved_to": SLUG_PATTERN}
    for column, pattern in patterns.items():
        is_given = column == "id" or row.get(column) is not None
        if is_given and not re.fullmatch(pattern, row[column]):
            raise ValueError(column)
    if not isinstance(row["counter"], int) or not isinstance(row.get("notes", ""), str):
        raise TypeError
    read_marks(row.get("marks", ""))
    read_time(row.get("recorded_at_s"))
    if row.get("label") is not None:
        State(row["label"])


def _put_own_rows_last(connection: sqlite3.Connection, table: str) -> None:
    """What only this store has was made after the other store ended."""
    connection.execute(
        f"UPDATE {table} SET counter = counter + ? WHERE id NOT IN shared",
        connection.execute(f"SELECT max(counter) FROM {table} WHERE id IN shared").fetchone(),
    )
