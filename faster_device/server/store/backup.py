"""A backup is one SQLite file, whichever database it comes from or goes into."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete, func, insert, select
from sqlalchemy.exc import DBAPIError

from faster_device.errors import StorageError
from faster_device.files import replace_durably
from faster_device.server.store import audit, tables
from faster_device.server.store.audit import COMMAND_LINE, Actor
from faster_device.server.store.database import FILE_NAME, Database, open_file


def back_up(database: Database, path: Path) -> None:
    """A snapshot of one moment, taken while the server runs. It holds the boxes' keys."""
    if path.exists():
        raise StorageError(f"{path} exists", "Choose a new name, so that no backup is lost.")
    with _failing_as(f"Cannot write {path}"), TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / FILE_NAME
        with open_file(draft) as copy, database.reading() as source:
            if database.is_sqlite:
                with closing(sqlite3.connect(draft)) as target:
                    source.connection.backup(target)
            else:
                with copy.writing() as into:
                    _copy(source.execution_options(isolation_level="REPEATABLE READ"), into)
        # Closing also moves the write-ahead log into the file, but says nothing if that fails.
        with closing(sqlite3.connect(draft)) as file:
            file.execute("PRAGMA journal_mode = DELETE")
        replace_durably(draft, path)


def restore(path: Path, database: Database) -> None:
    """All or nothing, and only into a dashboard that holds nothing yet."""
    with _failing_as(f"Cannot restore {path}"), TemporaryDirectory() as folder:
        # Opening brings it up to this release, which must not alter the backup itself.
        draft = Path(shutil.copyfile(path, Path(folder) / FILE_NAME))
        # A dead server's own file will do for a backup, but its last commits lie beside it.
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", f"{draft}-wal")
        with closing(sqlite3.connect(draft)) as file:
            file.execute("SELECT * FROM alembic_version, site")
            if file.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
        with open_file(draft) as saved, saved.reading() as source, database.writing() as target:
            if target.scalar(select(tables.audit.c.id).limit(1)):
                raise StorageError(
                    "This dashboard is in use, and restoring would erase it",
                    "Restore into a new folder or an empty database.",
                )
            for table in (tables.site, tables.tokens, tables.changes):
                target.execute(delete(table))
            _copy(source, target)
            if not database.is_sqlite:
                _advance_sequences(target)
            audit.record(target, Actor(COMMAND_LINE, database.now()), "Restored from a backup")


def _copy(source: Connection, target: Connection) -> None:
    for table in tables.metadata.sorted_tables:
        rows = source.execute(select(table).execution_options(yield_per=2000)).mappings()
        for batch in rows.partitions():
            target.execute(insert(table), [dict(row) for row in batch])


def _advance_sequences(target: Connection) -> None:
    """PostgreSQL's counters do not notice rows that bring their own numbers."""
    for table in tables.metadata.sorted_tables:
        if (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 1))))


@contextmanager
def _failing_as(cause: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        raise StorageError(f"{cause}: {error.strerror}", remedy) from error
    except (sqlite3.Error, DBAPIError) as error:
        remedy = "Check the free space, and that the file came from `faster dashboard backup`."
        raise StorageError(f"{cause}: {getattr(error, 'orig', error)}", remedy) from error
