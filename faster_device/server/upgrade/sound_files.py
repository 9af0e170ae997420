"""Sound files pass from one data folder to another here."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from faster_device.errors import StorageError
from faster_device.files import copy_atomically, make_directory, sync_to_disk
from faster_device.server.recordings.places import sound_path
from faster_device.text import quoted


def checked_sound_path(folder: Path, digest: str, file_name: str) -> Path:
    """The names come from another store, and must not lead out of the folder."""
    is_plain = file_name.strip(". ") and not re.search(r"[/\\:\0]", file_name)
    if not (is_plain and re.fullmatch(r"[0-9a-f]{16}", digest)):
        raise StorageError(
            f"A recording has the path {quoted(f'{digest}/{file_name}')}, which FASTER never gives",
            "The data has been damaged or altered. Use another copy of it.",
        )
    return sound_path(folder, digest, file_name)


def link_or_copy(files: Iterable[tuple[Path, Path]]) -> list[Path]:
    """Each pair is a source and its new path. The result lists the new paths left empty.

    A sound file never changes, so two folders may share it by a hard link, which takes no space.
    """
    missing = []
    for source, path in files:
        if path.exists():
            continue
        if not source.is_file():
            missing.append(path)
            continue
        make_directory(path.parent)
        try:
            os.link(source.resolve(), path)
            sync_to_disk(path.parent)
        except OSError:  # It is on another disk, or on one without links.
            copy_atomically(source, path)
    return missing
