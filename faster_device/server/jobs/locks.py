"""A lock between processes, which ends with its holder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from faster_device.errors import StorageError
from faster_device.files import make_directory


@contextmanager
def try_holding(path: Path) -> Iterator[bool]:
    """It gives false if another holds it. SQLite's is the one file lock on every system."""
    make_directory(path.parent, mode=0o700)
    try:
        lock = sqlite3.connect(path, timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise StorageError(f"Cannot write in {path.parent}", "Choose another folder.") from error
    with closing(lock):
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            is_held = False
        else:
            is_held = True
        yield is_held
