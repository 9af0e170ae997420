"""The label table: which recording shows which state."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cache
from pathlib import Path, PurePosixPath

from faster_device.errors import LabelError
from faster_device.files import write_atomically
from faster_device.formats import stick
from faster_device.formats.cells import quoted, read_id, read_slug, read_state
from faster_device.formats.table import Row, Source, Table, TableError, folded, read_table, to_csv
from faster_device.reading import LONGEST_CONDITION, State

SOUND_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".m4a"})
"""What counts as a recording in a folder. An .m4a does, so that it is refused and not skipped."""

_OPTIONAL = ("group", "machine", "condition", "recorded_at", "cycle", "recording_id", "note")
_COLUMNS: dict[str, Sequence[str]] = dict.fromkeys(("file", "state", *_OPTIONAL), ())
_TABLE_NAMES = {stick.LABELS, "labels.xlsx", "labels.ods"}

Finder = Callable[[str], Path]
"""Gives the file that a cell names, or raises ValueError with the reason."""


@dataclass(frozen=True)
class LabelRow:
    """A recording whose state may still be blank."""

    path: Path
    state: State | None
    group: str | None = None
    machine: str | None = None
    condition: str | None = None
    recorded_at: datetime | None = None
    cycle: str | None = None
    """Names the stretch between two replacements of wear parts."""
    recording_id: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Label(LabelRow):
    state: State


def read_labels(source: Path, on_note: Callable[[str], object] | None = None) -> list[Label]:
    """The labelled recordings of a table or a folder. `on_note` hears of those left blank."""
    rows = _rows_of(source, UTC, required=["file", "state"])
    if not (labels := labelled(rows)):
        raise TableError(
            f"{source} gives no recording a state",
            "Fill in the state column, sort the files into folders named 1 to 4, "
            "or let `faster label` propose states.",
        )
    if on_note and (blank := [row.path.name for row in rows if row.state is None]):
        names = ", ".join(blank[:3]) + (", ..." if len(blank) > 3 else "")
        on_note(f"Left out {len(blank)} of {len(rows)} recordings for lack of a state: {names}")
    return labels


def read_label_rows(source: Path, zone: tzinfo = UTC) -> list[LabelRow]:
    """Every recording of a table or a folder. Times without an offset are in `zone`."""
    return _rows_of(source, zone, required=["file"])


def parse_label_rows(source: Source, find: Finder, zone: tzinfo = UTC) -> list[LabelRow]:
    """For a table whose files do not lie where it says, such as an uploaded one."""
    return _parse(read_table(source, _COLUMNS, ["file"]), find, zone)


def labelled(rows: Iterable[LabelRow]) -> list[Label]:
    return [Label(**vars(row)) for row in rows if row.state is not None]


def machines_in(labels: Iterable[LabelRow], *, mix_machines: bool) -> list[str]:
    named = sorted({label.machine for label in labels if label.machine})
    if len(named) > 1 and not mix_machines:
        raise LabelError(
            f"The table mixes the machines {', '.join(named[:5])}",
            "Use one table per machine, or pass --mix-machines.",
        )
    return named


def labels_to_csv(rows: Iterable[LabelRow], folder: Path) -> bytes:
    """Recordings in or below `folder` are named relative to it, so that both can move."""
    folder = folder.absolute()

    def cells(row: LabelRow) -> list[object]:
        file = row.path.absolute()
        name = file.relative_to(folder) if file.is_relative_to(folder) else file
        return [name.as_posix(), row.state, *(getattr(row, column) for column in _OPTIONAL)]

    return to_csv(list(_COLUMNS), map(cells, rows))


def write_labels(table: Path, rows: Iterable[LabelRow]) -> None:
    write_atomically(table, labels_to_csv(rows, table.parent))


def update_labels(table: Path, rows: Iterable[LabelRow]) -> None:
    """Add to a table. What it already says stands, and rows whose file is gone are dropped."""
    known = parse_label_rows(table, _Files(table.parent).guess) if table.exists() else []
    merged = {row.path: row for row in known if row.path.is_file()}
    for new in rows:
        old = merged.get(new.path, new)
        row = replace(new, **{name: value for name, value in vars(old).items() if value})
        if new.state and new.state != row.state and not row.note:
            row = replace(row, note=f"Labelled {new.state.value} on the box")
        merged[new.path] = row
    write_labels(table, merged.values())


def _rows_of(source: Path, zone: tzinfo, required: list[str]) -> list[LabelRow]:
    if source.is_dir():
        tables = [path for path in stick.entries(source) if path.name.lower() in _TABLE_NAMES]
        if len(tables) > 1:
            raise TableError(
                f"{source} holds both {tables[0].name} and {tables[1].name}", "Name the one to use."
            )
        if not tables:
            return _folder_rows(source)
        source = tables[0]
    if rows := _parse(read_table(source, _COLUMNS, required), _Files(source.parent).find, zone):
        return rows
    raise TableError(f"{source} lists no recordings", "Add a row for each recording.")


def _folder_rows(folder: Path) -> list[LabelRow]:
    @cache
    def state_of(subfolder: str) -> State | None:
        with suppress(ValueError):
            return read_state(subfolder)
        return None

    rows = [
        _with_origin(LabelRow(path, state_of(path.relative_to(folder).parts[0])))
        for path in stick.files_below(folder)
        if path.suffix.lower() in SOUND_SUFFIXES
    ]
    if not rows:
        raise TableError(
            f"{folder} holds no {stick.LABELS} and no recordings",
            "Give a label table, or a folder with one subfolder per state.",
        )
    return rows


def _with_origin(row: LabelRow) -> LabelRow:
    """A box's file name says what the table leaves out."""
    if name := stick.RecordingName.read(row.path.name):
        return replace(row, recording_id=name.id, recorded_at=row.recorded_at or name.recorded_at)
    return row


def _parse(table: Table, find: Finder, zone: tzinfo) -> list[LabelRow]:
    times = table.times("recorded_at", zone)
    conditions: dict[str, tuple[int, State]] = {}
    spellings = {
        folded(text): " ".join(text.split())
        for text in sorted({row.cells["condition"] for row in table.rows})
    }
    labels: dict[Path, tuple[int, LabelRow]] = {}
    for row in table.rows:
        cells = row.cells
        path = state = None
        with table.checking(row):
            state = read_state(cells["state"])
            _check_condition(row, state, conditions)
        if stick.is_clutter(PurePosixPath(cells["file"].replace("\\", "/")).name):
            continue
        with table.checking(row):
            if not cells["file"]:
                raise ValueError("no file is named")
            path = find(cells["file"])
            label = LabelRow(
                path,
                state,
                group=folded(cells["group"]) or None,
                machine=read_slug(cells["machine"]) or None,
                condition=spellings[folded(cells["condition"])] or None,
                recorded_at=times[row.number],
                cycle=folded(cells["cycle"]) or None,
                recording_id=read_id(cells["recording_id"]),
                note=cells["note"] or None,
            )
            _add(labels, row.number, _with_origin(label))
    table.raise_faults("Correct or remove those rows; files are found relative to the table.")
    return [label for _, label in labels.values()]


def _add(labels: dict[Path, tuple[int, LabelRow]], number: int, label: LabelRow) -> None:
    key = label.path.resolve()
    first_number, first = labels.setdefault(key, (number, label))
    if first.state is None:
        labels[key] = number, label
    elif label.state and any(
        getattr(first, name) != getattr(label, name)
        for name in ("state", "group", "condition", "cycle", "machine")
    ):
        raise ValueError(f"{label.path.name} is labelled differently in row {first_number}")


def _check_condition(row: Row, state: State | None, known: dict[str, tuple[int, State]]) -> None:
    name = " ".join(row.cells["condition"].split())
    if len(name) > LONGEST_CONDITION:
        raise ValueError(f"the condition {quoted(name)} is over {LONGEST_CONDITION} characters")
    if name and state:
        number, first_state = known.setdefault(folded(name), (row.number, state))
        if state != first_state:
            raise ValueError(
                f"the condition {name!r} has state {first_state.value} in row {number}, "
                "and each condition belongs to one state"
            )


class _Files:
    """Finds the files of a table that may have been typed on another kind of computer."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(self._list)

    def find(self, name: str) -> Path:
        with suppress(OSError):
            if (path := self.guess(name)).is_file():
                return path
        raise ValueError(f"there is no file {name[:300]}")

    def guess(self, name: str) -> Path:
        with suppress(OSError):
            if (self._folder / name).is_file():
                return self._folder / name
            # Windows writes backslashes and ignores case, and "Copy as path" adds quotes.
            parts = PurePosixPath(name.strip('"').replace("\\", "/")).parts
            if parts and (parts[0].endswith(":") or name.strip('"').startswith("\\\\")):
                parts = self._below_the_table(parts)
            path = self._folder
            for part in parts:
                alike = self._listing(path).get(_alike(part), [])
                path = alike[0] if len(alike) == 1 else path / part
            return path
        return self._folder / name

    def _below_the_table(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """What follows the table's own folder in a full path from another computer."""
        names = [_alike(part) for part in parts[:-1]]
        own = _alike(self._folder.resolve().name)
        return parts[names.index(own) + 1 :] if names.count(own) == 1 else parts

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        listing: dict[str, list[Path]] = {}
        for path in stick.entries(folder):
            listing.setdefault(_alike(path.name), []).append(path)
        return listing


def _alike(name: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()
