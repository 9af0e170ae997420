"""Which recordings a folder holds, and what it says of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo
from itertools import chain, islice
from pathlib import Path

from faster_device.errors import FasterError
from faster_device.formats.recordings import sound_files
from faster_device.formats.recordings.sound_files import FileKind, Found
from faster_device.formats.source import TABLE_SUFFIXES
from faster_device.formats.stick import layout
from faster_device.formats.tables.labels import (
    LabelRow,
    is_label_table,
    parse_label_rows,
    rows_by_subfolder,
    unreadable_by_state,
)
from faster_device.formats.tables.named_files import NamedFiles
from faster_device.studio.jobs import Account
from faster_device.studio.wording import safe_name
from faster_device.text import plural
from faster_device.training.data.recording_times import with_times

MOST_FILES = 20_000


def rows_in(folder: Path, zone: tzinfo, account: Account) -> list[LabelRow]:
    """List every recording in or below a folder, with what its table, place or file says of it."""
    found = _search(folder)
    sounds = sound_files.sounds_in(found)
    if tables := [path for path in layout.entries(folder) if is_label_table(path)]:
        rows = _rows_by_table(folder, tables, sounds, zone, account)
    else:
        # Each of these is added or fails by name, so that no state is lost unnoticed.
        unreadable = chain(*unreadable_by_state(folder, found).values())
        rows = rows_by_subfolder(folder, [*sounds, *unreadable])
    listed = {row.path for row in rows}
    _name_passed_over([each for each in found if each.path not in listed], folder, account)
    return with_times(rows, zone, account.problems.append)


def _rows_by_table(
    folder: Path, tables: Sequence[Path], sounds: Sequence[Path], zone: tzinfo, account: Account
) -> list[LabelRow]:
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


def _search(folder: Path) -> list[Found]:
    found = list(islice(sound_files.search(folder), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        raise FasterError(
            f"{folder} holds over {MOST_FILES:,} files", "Open the one with the recordings."
        )
    return found


def _name_passed_over(found: Sequence[Found], folder: Path, account: Account) -> None:
    account.problems += sound_files.notes_on_passed_over(found, folder)
    others = [
        safe_name(each.path.name)
        for each in found
        if each.kind is FileKind.NO_SOUND and each.path.suffix.lower() not in TABLE_SUFFIXES
    ]
    if others:
        names = ", ".join(others[:5]) + (", ..." if others[5:] else "")
        account.lines.append(f"Passed over {plural(len(others), 'file')} of another kind: {names}")


def _unique_names(paths: Sequence[Path]) -> dict[str, Path]:
    counts = Counter(path.name for path in paths)
    return {path.name: path for path in paths if counts[path.name] == 1}
