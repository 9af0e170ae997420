"""The box's SQLite file: its tables, and connections that survive a power cut."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faster_device.errors import StorageError
from faster_device.files import make_directory

FORMAT_VERSION = 1
IS_PENDING = "status IN ('sending', 'waiting')"
"""SQLite uses a partial index only for queries that repeat its condition."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE boots (
    id TEXT PRIMARY KEY,
    utc_offset_s REAL NOT NULL,
    time_source INTEGER NOT NULL
);
CREATE TABLE recordings (
    counter INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    file TEXT NOT NULL,
    boot_id TEXT,
    started_s REAL,
    recorded_at_s INTEGER,
    marks TEXT NOT NULL,
    is_open INTEGER NOT NULL
);
CREATE INDEX recordings_by_boot ON recordings (boot_id);
CREATE TABLE readings (
    counter INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    recording_id TEXT NOT NULL REFERENCES recordings (id),
    device TEXT NOT NULL,
    model_id TEXT,
    outcome TEXT NOT NULL,
    state INTEGER,
    wear REAL,
    confidence REAL,
    message TEXT,
    marks TEXT NOT NULL,
    problem TEXT
);
CREATE INDEX readings_by_recording ON readings (recording_id, counter);
CREATE TABLE deliveries (
    reading_counter INTEGER NOT NULL REFERENCES readings (counter),
    destination TEXT NOT NULL,
    status TEXT NOT NULL,
    rejections INTEGER NOT NULL DEFAULT 0,
    strikes INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    PRIMARY KEY (reading_counter, destination)
);
CREATE INDEX deliveries_pending ON deliveries (destination)
    WHERE {IS_PENDING};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """Reads have their own connection, so that the menu never waits for a slow card's sync."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read_lock, self._write_lock = threading.Lock(), threading.Lock()
        make_directory(path.parent)
        with self._naming_faults():
            self._writer = self._connect()
            version = self._writer.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                self._writer.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise StorageError(
                    f"{path} has format {version}, and this release reads {FORMAT_VERSION}",
                    "Update FASTER.",
                )
            self._reader = self._connect()

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._read_lock, self._naming_faults():
            return self._reader.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock, self._naming_faults(), self._writer:
            yield self._writer

    def close(self) -> None:
        with self._read_lock, self._write_lock:
            self._reader.close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(
                f"The store {self._path} cannot be used: {error}",
                "Check the card's free space and permissions; if the file is damaged, "
                "move it aside.",
            ) from error
