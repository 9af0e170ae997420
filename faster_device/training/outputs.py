"""A slip of the hand in an output's name must not cost a recording or a table."""

import os
from collections.abc import Callable
from pathlib import Path

from faster_device.errors import StorageError

_HEAD_BYTES = 1024


def check_replaceable(path: Path, what: str, is_one: Callable[[bytes], bool]) -> None:
    """A file may be replaced only if it is empty, or `is_one` knows its first bytes."""
    if not (os.access(path.parent, os.W_OK) and path.parent.is_dir()):
        raise StorageError(f"The folder {path.parent} is missing or read-only", "Choose another.")
    try:
        if not path.exists():
            return
        if path.is_file():
            with path.open("rb") as file:
                if not (head := file.read(_HEAD_BYTES)) or is_one(head):
                    return
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}", "Choose another.") from error
    raise StorageError(
        f"{path} exists and is not {what}", "Choose a new name, or delete that file."
    )
