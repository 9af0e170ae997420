"""The label table: which recording shows which state."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from faster_device.errors import LabelError
from faster_device.files import write_atomically
from faster_device.formats.table import Row, read_table
from faster_device.formats.validation import list_faults
from faster_device.reading import State

_STATE_SPELLINGS = {
    spelling: state
    for state in State
    for spelling in (
        f"{state.value}",
        f"state {state.value}",
        state.words.lower(),
        f"{state.value} {state.words.lower()}",
    )
}


@dataclass(frozen=True)
class Label:
    path: Path
    state: State
    group: str | None = None
    machine: str | None = None
    condition: str | None = None
    recorded_at: datetime | None = None
    cycle: str | None = None
    """Names the stretch between two replacements of wear parts."""


def read_labels(table: Path) -> list[Label]:
    labels: dict[Path, tuple[int, Label]] = {}
    faults = []
    for row in read_table(table, required=["file", "state"], optional=["group", "machine"]):
        try:
            label = _label(row, table.parent)
            first_row, first = labels.setdefault(label.path.resolve(), (row.number, label))
            if (first.state, first.group) != (label.state, label.group):
                raise ValueError(f"{label.path.name} is labelled differently in row {first_row}")
        except (ValueError, OSError) as fault:
            faults.append(f"row {row.number}: {fault}")
    if faults:
        remedy = "Correct or remove those rows; files are found relative to the table."
        if not all(fault.isascii() for fault in faults):
            remedy += " If accents look wrong here, save the table as CSV UTF-8 or .xlsx."
        raise LabelError(f"{table}: {list_faults(faults)}", remedy)
    if not labels:
        raise LabelError(f"{table} lists no recordings", "Add a row for each recording.")
    return [label for _, label in labels.values()]


def machines_in(labels: Iterable[Label], *, mix_machines: bool) -> list[str]:
    named = sorted({label.machine for label in labels if label.machine})
    if len(named) > 1 and not mix_machines:
        raise LabelError(
            f"The table mixes the machines {', '.join(named[:5])}",
            "Use one table per machine, or pass --mix-machines.",
        )
    return named


def write_labels(table: Path, labels: Iterable[Label]) -> None:
    """Recordings in or below the table's folder are named relative to it, so both can move."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file", "state", "group", "machine"])
    for label in labels:
        is_below = label.path.is_relative_to(table.parent)
        file = label.path.relative_to(table.parent) if is_below else label.path.absolute()
        writer.writerow([file.as_posix(), label.state.value, label.group, label.machine])
    write_atomically(table, text.getvalue().encode())


def _label(row: Row, folder: Path) -> Label:
    return Label(
        path=_find(row.cells["file"], folder),
        state=_state(row.cells["state"]),
        group=_folded(row.cells["group"]) or None,
        machine=_folded(row.cells["machine"]).replace(" ", "-") or None,
    )


def _folded(text: str) -> str:
    """Names that look alike are the same name, or a group would be split unnoticed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _find(name: str, folder: Path) -> Path:
    if not name:
        raise ValueError("no file is named")
    # Windows writes backslashes, and macOS stores accents apart from their letters.
    portable = name.replace("\\", "/")
    for spelling in (name, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD"))):
        if (folder / spelling).is_file():
            return folder / spelling
    raise ValueError(f"there is no file {name}")


def _state(text: str) -> State:
    if not text:
        raise ValueError("the state is empty")
    spelling = re.sub(r"^(\d)([.,]0{1,2})?(e\+00)?$", r"\1", _folded(text.replace("_", " ")))
    if spelling not in _STATE_SPELLINGS:
        names = ", ".join(state.words.lower() for state in State)
        raise ValueError(f"the state {text!r} is not 1 to 4 or one of {names}")
    return _STATE_SPELLINGS[spelling]
