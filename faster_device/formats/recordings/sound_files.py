"""This module finds a folder's files that may hold sound: all but those known to hold none."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from faster_device.errors import MOST_FAULTS_LISTED, printable
from faster_device.formats.source import TABLE_SUFFIXES
from faster_device.formats.stick import layout

_NO_SOUND_SUFFIXES = TABLE_SUFFIXES | {
    # Documents, settings and programs.
    *(".txt", ".md", ".rtf", ".pdf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".html", ".htm"),
    *(".json", ".jsonl", ".xml", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".log", ".md5"),
    *(".sha256", ".py", ".pyc", ".ipynb", ".m", ".r", ".sh", ".bat", ".exe", ".url"),
    *(".lnk", ".xlsm", ".msg", ".eml", ".identifier"),
    # Pictures.
    *(".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".webp", ".svg"),
    # What recorders, players and editors keep beside a recording.
    *(".hprj", ".zdt", ".pk", ".pkf", ".sfk", ".asd", ".reapeaks", ".rpp", ".xmp", ".cue"),
    *(".m3u", ".m3u8", ".srt", ".thm"),
}
_NO_SOUND_NAMES = {"readme", "license", "licence", "notes", "sha256sums", "md5sums"}
_NO_SOUND_NAMES |= {"thumbs.db", "icon\r"}
# Systems and tools keep these for themselves, so they are neither entered nor mentioned.
_HOUSEKEEPING_NAMES = {
    *(".ds_store", ".localized", ".directory", ".nomedia", ".git", ".gitignore", ".gitkeep"),
    *(".gitattributes", ".venv", ".ipynb_checkpoints", ".fseventsd", ".spotlight-v100", "@eadir"),
    *(".temporaryitems", ".trashes", "system volume information", "$recycle.bin", "__macosx"),
}
_PACKED_SUFFIXES = {".zip", ".7z", ".rar", ".tar", ".gz", ".mat", ".npy", ".npz", ".aup", ".aup3"}
_NO_SOUND_PREFIXES = ("._", "~$", ".~lock.")


class FileKind(Enum):
    """A search sorts files and folders into kinds. Each value finishes the sentence "It is"."""

    MAYBE_SOUND = "perhaps a recording"
    NO_SOUND = "of a kind that holds no sound"
    HIDDEN = "hidden"
    PACKED = "an archive, a data file or an editor's project"
    LOOP = "a link to a folder that holds it"
    UNREACHABLE = "locked, a broken link or no ordinary file"


@dataclass(frozen=True)
class Found:
    path: Path
    kind: FileKind


def may_hold_sound(name: str) -> bool:
    """This says whether a file or folder of this name could be, or could hold, a recording."""
    name = name.lower()
    return not (
        name in _NO_SOUND_NAMES | _HOUSEKEEPING_NAMES
        or name.startswith(_NO_SOUND_PREFIXES)
        or Path(name).suffix in _NO_SOUND_SUFFIXES
    )


def search(folder: Path, outer_folders: Sequence[Path] = ()) -> Iterator[Found]:
    """This gives every file in or below a folder, and each folder that is not entered.

    Links are followed. `outer_folders` are the real folders through which this one was reached.
    """
    real = folder.resolve()
    if any(outer.is_relative_to(real) for outer in outer_folders):
        yield Found(folder, FileKind.LOOP)
        return
    try:
        paths = sorted(p for p in folder.iterdir() if p.name.lower() not in _HOUSEKEEPING_NAMES)
    except OSError:
        yield Found(folder, FileKind.UNREACHABLE)
        return
    for path in paths:
        # Unlike Path's methods, these two never raise.
        is_folder, is_file = os.path.isdir(path), os.path.isfile(path)  # noqa: PTH112, PTH113
        if layout.is_clutter(path.name):
            if may_hold_sound(path.name):
                yield Found(path, FileKind.HIDDEN)
        elif is_folder:
            yield from search(path, [*outer_folders, real])
        elif not may_hold_sound(path.name):
            yield Found(path, FileKind.NO_SOUND)
        elif path.suffix.lower() in _PACKED_SUFFIXES:
            yield Found(path, FileKind.PACKED)
        else:
            yield Found(path, FileKind.MAYBE_SOUND if is_file else FileKind.UNREACHABLE)


def sounds_in(found: Iterable[Found]) -> list[Path]:
    return [each.path for each in found if each.kind is FileKind.MAYBE_SOUND]


def notes_on_passed_over(found: Sequence[Found], folder: Path) -> Iterator[str]:
    """This names whatever may hold sound but could not be searched."""
    for kind in (FileKind.HIDDEN, FileKind.PACKED, FileKind.LOOP, FileKind.UNREACHABLE):
        if paths := [each.path for each in found if each.kind is kind]:
            yield f"Passed over what is {kind.value}: {list_files_below(folder, paths)}."


def list_files_below(folder: Path, paths: Iterable[Path]) -> str:
    """This names files for a message by their paths below a folder."""
    return _listed([path.relative_to(folder) for path in paths])


def list_files(paths: Iterable[Path], *, among: Iterable[Path]) -> str:
    """This names files for a message, with their folders only where others share their names."""
    counts = Counter(path.name for path in among)
    return _listed([path if counts[path.name] > 1 else Path(path.name) for path in paths])


def _listed(paths: Sequence[Path]) -> str:
    """This names the first hundred, and counts the rest in each folder."""
    rest = Counter(path.parent for path in paths[MOST_FAULTS_LISTED:])
    names = [str(path) for path in paths[:MOST_FAULTS_LISTED]]
    names += [
        f"and {count:,} more" + (f" in {folder}" if folder.name else "")
        for folder, count in rest.items()
    ]
    return printable(", ".join(names))
