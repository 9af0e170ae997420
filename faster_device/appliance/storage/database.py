"""The store is one SQLite file, whose connections survive a power cut."""

import sqlite3
import threading
from collections.abc import Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from faster_device.errors import StorageError
from faster_device.files import free_bytes, make_directory

STORE_FILE = "store.sqlite3"
DAMAGE_NOTE = f"{STORE_FILE}-is-damaged"
CARD_IS_FULL = "Card is full"
SIGNS_OF_NONSENSE = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError)

_Lock = AbstractContextManager[object]

_WAIT_FOR_OTHER_WRITER_S = 30
_FULL_BYTES = 100_000
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class DamagedStoreError(StorageError):
    brief = "Store damaged"


class CardDatabase:
    """Each thread reads on its own connection, so that none waits for a slow card's sync."""

    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        self.path = path
        self._readers = threading.local()
        self._writing_thread: int | None = None
        self._in_use: list[tuple[sqlite3.Connection, _Lock]] = []
        make_directory(path.parent)
        with self._naming_faults():
            self._writer, self._write_lock = self._connect()

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return list(self.stream(sql, *parameters))

    def stream(self, sql: str, *parameters: object) -> Iterator[sqlite3.Row]:
        """Until the last row is taken, this thread sees the store as it was at the first."""
        with self._naming_faults():
            if not hasattr(self._readers, "own"):
                self._readers.own = self._connect()
            is_writing = self._writing_thread == threading.get_ident()
            connection, lock = (self._writer, self._write_lock) if is_writing else self._readers.own
            with lock:
                yield from connection.execute(sql, parameters)

    @contextmanager
    def finding_nonsense(self) -> Iterator[None]:
        """SQLite keeps no checksums, so a flipped bit shows only as a row that makes no sense."""
        try:
            yield
        except SIGNS_OF_NONSENSE as error:
            raise self._damage(error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Inside one, this thread reads what it has written, and a second one is part of it."""
        if self._writing_thread == threading.get_ident():
            yield self._writer
            return
        with self._write_lock, self._naming_faults(), self._writer:
            # The lock is taken at once, because `faster box` may write from another process.
            self._writer.execute("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield self._writer
            finally:
                self._writing_thread = None

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self.transaction() as connection:
            return connection.execute(sql, parameters)

    def run_script(self, script: str) -> None:
        """Unlike `executescript`, this does not commit the transaction that it is in."""
        for statement in script.split(";"):
            self.execute(statement)

    def insert(self, table: str, /, **columns: object) -> int:
        """The result is the new row's number."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders(columns)})"
        return self.execute(sql, *columns.values()).lastrowid or 0

    def update(self, table: str, id_: str, /, **columns: object) -> None:
        sql = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?"
        self.execute(sql, *columns.values(), id_)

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
            self.path, timeout=_WAIT_FOR_OTHER_WRITER_S, check_same_thread=False
        )
        self._in_use.append((connection, lock := threading.RLock()))
        connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection, lock

    def _damage(self, error: Exception) -> DamagedStoreError:
        self.is_damaged = True
        with suppress(OSError):
            self.path.with_name(DAMAGE_NOTE).touch()
        return DamagedStoreError(
            f"The store {self.path} is damaged: {error}",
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
                f"The store {self.path} cannot be used: {error}",
                "Check the card's free space and permissions.",
                brief=None if free_bytes(self.path.parent) > _FULL_BYTES else CARD_IS_FULL,
            ) from error


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))


def open_on_full_card(path: Path) -> sqlite3.Connection:
    """Held exclusively, SQLite indexes its log in memory, and so needs no free space."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def means_damage(error: sqlite3.Error) -> bool:
    return code_of(error) in _DAMAGE_CODES or "Could not decode" in str(error)


def code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
