"""This module writes files so that a power cut leaves either the old content or the new."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from faster_device.errors import StorageError

_HEAD_BYTES = 1024

_DRAFT_NAME = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    with writing_atomically(path, mode=mode) as file:
        file.write(content)


def copy_atomically(source: Path, path: Path) -> None:
    with writing_atomically(path) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)


@contextmanager
def writing_atomically(path: Path, *, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """The file takes its place when the block ends, unless it ends in an error."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            replace_durably(draft, path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}",
            "Choose a writable folder with free space.",
        ) from error


def overwrite(path: Path, content: bytes) -> None:
    """The old bytes are written over in place, so that undeleting cannot bring them back."""
    with path.open("r+b") as file:
        file.write(content.ljust(path.stat().st_size, b"\n"))
        file.flush()
        os.fsync(file.fileno())
        file.truncate(len(content))
        os.fsync(file.fileno())


def move(source: Path, path: Path) -> None:
    """A file moves within one file system, and its new folder is made if need be."""
    make_directory(path.parent)
    try:
        replace_durably(source, path)
    except OSError as error:
        raise StorageError(
            f"Cannot move {source} to {path}: {error.strerror}", "Check both folders' permissions."
        ) from error


def replace_durably(source: Path, path: Path) -> None:
    """The file takes its new name, and keeps that name and its content through a power cut."""
    source.replace(path)
    # FAT keeps a file's size and place in its folder entry, and leaves those out of a renamed
    # entry until the file itself is synced again.
    sync_to_disk(path)
    for folder in dict.fromkeys([path.parent, source.parent]):
        sync_to_disk(folder)


def remove_drafts(folder: Path) -> None:
    """This clears what interrupted writes left below a folder. Nothing may be writing there."""
    for path in folder.rglob(".*.tmp"):
        if _DRAFT_NAME.fullmatch(path.name):
            path.unlink(missing_ok=True)


def make_directory(path: Path, *, mode: int = 0o777) -> None:
    """This creates a folder and its parents so that they outlast a power cut."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        path.mkdir(mode=mode, parents=True, exist_ok=True)
        for folder in missing:
            sync_to_disk(folder.parent)
    except OSError as error:
        raise StorageError(
            f"Cannot create the folder {path}: {error.strerror}",
            "Choose a writable place with free space.",
        ) from error


def sync_to_disk(path: Path) -> None:
    """A file, or a folder's list of entries, is made durable. Windows offers no such call."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def version_of(path: Path) -> tuple[int, ...] | None:
    """The version changes when the file does, and is None if there is no file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError:
        return ()  # Reading it will say what is wrong.
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns


def has_content(path: Path) -> bool:
    """A stick that was pulled too early has empty files, and they are as good as absent."""
    return path.exists() and path.stat().st_size > 0


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def check_replaceable(path: Path, what: str, is_one: Callable[[bytes], bool]) -> None:
    """A slip of the hand in an output's name must not cost a recording or a table.

    A file may be replaced only if it is empty, or `is_one` knows its first bytes.
    """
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


def try_locking(descriptor: int) -> bool:
    """The result is false if another holds the lock, which lasts until its file is closed."""
    import fcntl  # Late, because Windows has none and still lists the commands.

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
