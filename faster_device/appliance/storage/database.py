"""The box's SQLite file: its tables, and connections that survive a power cut."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from faster_device.errors import StorageError
from faster_device.files import free_bytes, make_directory

FORMAT_VERSION = 2
STORE_FILE = "store.sqlite3"
DAMAGE_NOTE = f"{STORE_FILE}-is-damaged"
CARD_IS_FULL = "Card is full"
SIGNS_OF_NONSENSE = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError)

Parsed = TypeVar("Parsed")
_Lock = AbstractContextManager[object]

_WAIT_FOR_OTHER_WRITER_S = 30
_FULL_BYTES = 100_000
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# Counters order rows and are never keys: a restored card brings counters of its own.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS recordings (
    id TEXT PRIMARY KEY,
    counter INTEGER NOT NULL,
    machine TEXT NOT NULL,
    file TEXT,
    boot_id TEXT,
    started_s REAL,
    recorded_at_s INTEGER,
    marks TEXT NOT NULL,
    planned_s INTEGER,
    label INTEGER,
    is_open INTEGER NOT NULL,
    is_void INTEGER NOT NULL DEFAULT FALSE,
    is_exported INTEGER NOT NULL DEFAULT FALSE,
    is_behind_alarm INTEGER NOT NULL DEFAULT FALSE,
    is_behind_baseline INTEGER NOT NULL DEFAULT FALSE
);
CREATE INDEX IF NOT EXISTS recordings_in_order ON recordings (counter);
CREATE INDEX IF NOT EXISTS recordings_by_machine ON recordings (machine, counter);
CREATE INDEX IF NOT EXISTS recordings_by_boot ON recordings (boot_id);
CREATE INDEX IF NOT EXISTS recordings_open ON recordings (counter) WHERE is_open;
CREATE INDEX IF NOT EXISTS recordings_on_card ON recordings (counter, is_exported)
    WHERE file IS NOT NULL;
CREATE TABLE IF NOT EXISTS readings (
    id TEXT PRIMARY KEY,
    counter INTEGER NOT NULL,
    recording_id TEXT NOT NULL REFERENCES recordings (id),
    device TEXT NOT NULL,
    machine TEXT NOT NULL,
    model_id TEXT,
    outcome TEXT NOT NULL,
    state INTEGER,
    condition TEXT,
    wear REAL,
    confidence REAL,
    deviation REAL,
    disturbed_share REAL,
    stopped_share REAL,
    band_levels_db TEXT,
    message TEXT,
    marks TEXT NOT NULL,
    notes TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS readings_in_order ON readings (counter);
CREATE INDEX IF NOT EXISTS readings_by_recording ON readings (recording_id, counter);
CREATE TABLE IF NOT EXISTS service_entries (
    id TEXT PRIMARY KEY,
    counter INTEGER NOT NULL,
    machine TEXT NOT NULL,
    work TEXT NOT NULL,
    found_worn INTEGER,
    device TEXT,
    note TEXT,
    boot_id TEXT,
    started_s REAL,
    recorded_at_s INTEGER,
    last_recording_id TEXT,
    is_void INTEGER NOT NULL DEFAULT FALSE
);
CREATE INDEX IF NOT EXISTS service_entries_by_machine ON service_entries (machine, counter);
CREATE TABLE IF NOT EXISTS corrections (
    id TEXT PRIMARY KEY,
    counter INTEGER NOT NULL,
    device TEXT NOT NULL,
    target_id TEXT NOT NULL,
    moved_to TEXT
);
CREATE TABLE IF NOT EXISTS memory (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Format 1 also counted copies that were in /tmp, or that never reached the stick. The next export
# to each stick finds the real ones again.
_FROM_FORMAT_1 = f"""
BEGIN IMMEDIATE;
UPDATE recordings SET is_exported = FALSE WHERE is_exported;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class DamagedStoreError(StorageError):
    brief = "Store damaged"


class Database:
    """Each thread reads on its own connection, so that none waits for a slow card's sync."""

    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        self._path = path
        self._readers = threading.local()
        self._in_use: list[tuple[sqlite3.Connection, _Lock]] = []
        make_directory(path.parent)
        with self._naming_faults():
            self._writer, self._write_lock = self._connect()
            version = self._writer.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                self._writer.executescript(_SCHEMA)
            elif version == 1:
                self._writer.executescript(_FROM_FORMAT_1)
        if version not in (0, 1, FORMAT_VERSION):
            self.close()
            raise StorageError(
                f"{path} has format {version}, and this release reads {FORMAT_VERSION}",
                "Update FASTER.",
            )

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return list(self.stream(sql, *parameters))

    def stream(self, sql: str, *parameters: object) -> Iterator[sqlite3.Row]:
        """Until the last row is taken, this thread sees the store as it was at the first."""
        with self._naming_faults():
            if not hasattr(self._readers, "own"):
                self._readers.own = self._connect()
            connection, lock = self._readers.own
            with lock:
                yield from connection.execute(sql, parameters)

    def parsed(
        self, read: Callable[[sqlite3.Row], Parsed], sql: str, *parameters: object
    ) -> list[Parsed]:
        """SQLite keeps no checksums, so a flipped bit shows only as a row that makes no sense."""
        rows = self.query(sql, *parameters)
        try:
            return list(map(read, rows))
        except SIGNS_OF_NONSENSE as error:
            raise self._damage(error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock, self._naming_faults(), self._writer:
            # At once, because `faster box` may be writing from another process.
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def recall(self, name: str) -> str | None:
        rows = self.query("SELECT value FROM memory WHERE name = ?", name)
        return rows[0]["value"] if rows else None

    def remember(self, **values: str | None) -> None:
        with self.transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", values.items())

    def close(self) -> None:
        """A thread that outlives the service must not have its connection closed mid-query."""
        for connection, lock in self._in_use:
            with lock:
                connection.close()

    def _connect(self) -> tuple[sqlite3.Connection, _Lock]:
        connection = sqlite3.connect(
            self._path, timeout=_WAIT_FOR_OTHER_WRITER_S, check_same_thread=False
        )
        self._in_use.append((connection, lock := threading.RLock()))
        connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection, lock

    def _damage(self, error: Exception) -> DamagedStoreError:
        self.is_damaged = True
        with suppress(OSError):
            self._path.with_name(DAMAGE_NOTE).touch()
        return DamagedStoreError(
            f"The store {self._path} is damaged: {error}",
            "The service sets it aside when it starts, and saves what it can.",
        )

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if means_damage(error):
                raise self._damage(error) from error
            raise StorageError(
                f"The store {self._path} cannot be used: {error}",
                "Check the card's free space and permissions.",
                brief=None if free_bytes(self._path.parent) > _FULL_BYTES else CARD_IS_FULL,
            ) from error


def insert(connection: sqlite3.Connection, table: str, after: int = 0, /, **columns: object) -> int:
    """Add a row with a counter above all the others and above `after`, and give that counter."""
    [highest] = connection.execute(f"SELECT coalesce(max(counter), 0) FROM {table}").fetchone()
    counter = max(highest, after) + 1
    connection.execute(
        f"INSERT INTO {table} (counter, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})",
        (counter, *columns.values()),
    )
    return int(counter)


def query_on_full_card(path: Path, sql: str) -> list[sqlite3.Row]:
    """Held exclusively, SQLite indexes its log in memory, and so needs no free space."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection.execute(sql).fetchall()


def means_damage(error: sqlite3.Error) -> bool:
    return code_of(error) in _DAMAGE_CODES or "Could not decode" in str(error)


def code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
