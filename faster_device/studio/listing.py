"""Which recordings a folder holds, and what it says of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from faster_device.errors import FasterError
from faster_device.formats import stick
from faster_device.formats.labels import (
    SOUND_SUFFIXES,
    LabelRow,
    is_label_table,
    parse_label_rows,
    read_label_rows,
)
from faster_device.formats.named_files import NamedFiles
from faster_device.formats.table import TABLE_SUFFIXES
from faster_device.formats.text import plural
from faster_device.studio.jobs import Account
from faster_device.studio.wording import safe_name

MOST_FILES = 20_000


def rows_in(folder: Path, zone: tzinfo, account: Account) -> list[LabelRow]:
    """Every recording in or below a folder, with what its table or its subfolder says of it."""
    sounds = _sounds_in(folder, account)
    tables = [path for path in stick.entries(folder) if is_label_table(path)]
    if not tables:
        return read_label_rows(folder) if sounds else []
    rows = {path.resolve(): LabelRow(path, None) for path in sounds}
    files, by_name = NamedFiles(folder), _unique_names(sounds)

    def find(cell: str) -> Path:
        """A dropped file has lost the folder that the table names."""
        try:
            return files.find(cell)
        except ValueError:
            return by_name.get(cell.replace("\\", "/").rpartition("/")[2], files.guess(cell))

    try:
        if len(tables) > 1:
            names = " and ".join(table.name for table in tables)
            raise FasterError(f"There are both {names}", "Import the right one as a label table.")
        rows |= {
            row.path.resolve(): row
            for row in parse_label_rows(tables[0], find, zone, account.lines.append)
        }
    except FasterError as error:
        account.failed(error)
    return list(rows.values())


def _sounds_in(folder: Path, account: Account) -> list[Path]:
    sounds, others = [], []
    for count, path in enumerate(stick.files_below(folder)):
        if count == MOST_FILES:
            raise FasterError(
                f"{folder} holds over {MOST_FILES:,} files", "Open the one with the recordings."
            )
        if path.suffix.lower() in SOUND_SUFFIXES:
            sounds.append(path)
        elif path.suffix.lower() not in TABLE_SUFFIXES:
            others.append(safe_name(path.name))
    if others:
        names = ", ".join(others[:5]) + (", ..." if others[5:] else "")
        account.lines.append(f"Passed over {plural(len(others), 'file')} of another kind: {names}")
    return sounds


def _unique_names(paths: Sequence[Path]) -> dict[str, Path]:
    counts = Counter(path.name for path in paths)
    return {path.name: path for path in paths if counts[path.name] == 1}
