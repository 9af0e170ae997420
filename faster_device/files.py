"""Writing files so that a power cut leaves either the old content or the new."""

import os
import secrets
from pathlib import Path

from faster_device.errors import StorageError


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(path)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
        sync_directory(path.parent)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}",
            "Choose a writable folder with free space.",
        ) from error


def make_directory(path: Path, *, mode: int = 0o777) -> None:
    """Create a folder and its parents so that they outlast a power cut."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        path.mkdir(mode=mode, parents=True, exist_ok=True)
        for folder in missing:
            sync_directory(folder.parent)
    except OSError as error:
        raise StorageError(
            f"Cannot create the folder {path}: {error.strerror}",
            "Choose a writable place with free space.",
        ) from error


def sync_directory(path: Path) -> None:
    """Make new and renamed entries durable. Windows cannot open a folder to do so."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
