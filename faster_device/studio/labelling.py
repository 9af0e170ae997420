"""A workspace as a label table, which is all that training is told of it."""

import hashlib
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

from faster_device.errors import FasterError
from faster_device.formats.tables.labels import LabelRow, labels_to_csv, parse_label_rows
from faster_device.formats.tables.table import Source
from faster_device.studio.jobs import Account
from faster_device.studio.store import Shelf
from faster_device.studio.workspace import Recording, Tags, Workspace
from faster_device.text import folded, plural
from faster_device.training.proposals import propose


def rows_of(shelf: Shelf, workspace: Workspace) -> list[LabelRow]:
    """The service log names the cycles, so that training can hold whole ones out.

    A state that it gave, and no longer bears out, is left blank. A file's own date does not show
    that it is independent of the others, so it gives neither a time nor a cycle.
    """
    usable = workspace.usable
    proposals = propose((each.tags.recorded_at for each in usable), workspace.entries)
    return [
        LabelRow(
            shelf.path_of(each),
            machine=shelf.machine.id,
            recording_id=each.recording_id,
            cycle=(None if each.is_dated_by_file else proposal.cycle) or each.tags.cycle,
            recorded_at=None if each.is_dated_by_file else each.tags.recorded_at,
            state=None if each.is_outdated(proposal.state) else each.tags.state,
            group=each.tags.group,
            condition=each.tags.condition,
            note=each.tags.note,
        )
        for each, proposal in zip(usable, proposals, strict=True)
    ]


def key_of(row: LabelRow) -> str:
    return row.path.parent.name


def hash_of(rows: list[LabelRow]) -> str:
    """Changes with anything that training would notice."""
    facts = sorted(
        repr(
            (key_of(row), int(row.state), row.group, row.condition, row.cycle, str(row.recorded_at))
        )
        for row in rows
        if row.state
    )
    return hashlib.sha256("".join(facts).encode()).hexdigest()[:12]


def export_table(shelf: Shelf) -> bytes:
    """With full paths to the studio's copies, so that `faster train` reads it wherever it is."""
    return labels_to_csv(rows_of(shelf, shelf.load()), shelf.cache_dir)


def import_table(shelf: Shelf, source: Source, account: Account) -> None:
    """Filled cells replace what is here. Empty ones change nothing."""
    machine = shelf.machine
    try:
        with shelf.editing() as workspace:
            names = _Names(shelf, workspace)
            rows = parse_label_rows(source, names.find, machine.zone, account.lines.append)
            own = [row for row in rows if row.machine in (None, machine.id)]
            found = [(workspace.recordings.get(key_of(row)), row) for row in own]
            cycles = {key_of(row): row.cycle for row in rows_of(shelf, workspace)}
            changes = [
                _apply(workspace, each, row, cycles.get(each.key)) for each, row in found if each
            ]
            for condition in {row.condition for row in own if row.condition}:
                workspace.check_condition(workspace.spelling_of(condition))
    except FasterError as error:
        account.failed(error)
        return
    changed = plural(sum(map(bool, changes)), "recording")
    columns = "".join(f"; {name} in {count}" for name, count in Counter(chain(*changes)).items())
    account.lines.append(f"The table changed {changed}{columns}.")
    account.problems += [names.faults[row.path] for each, row in found if not each]
    if others := len(rows) - len(own):
        account.problems.append(f"Left out {plural(others, 'row')} of other machines.")


def _apply(
    workspace: Workspace, recording: Recording, row: LabelRow, cycle: str | None
) -> list[str]:
    """The columns that changed. `cycle` is the log's, which an export wrote and nobody typed."""
    tags = Tags.of(row).given()
    if row.condition:
        tags["condition"] = workspace.spelling_of(row.condition)
    for name, exported in (("cycle", cycle), ("recorded_at", recording.tags.recorded_at)):
        if tags.get(name) == exported:
            tags.pop(name, None)
    workspace.put(new := recording.retagged(**tags))
    return [name for name, value in new.tags if value != getattr(recording.tags, name)]


class _Names:
    """Finds a recording by the longest end of a cell's path that it shares."""

    def __init__(self, shelf: Shelf, workspace: Workspace) -> None:
        self.faults: dict[Path, str] = {}
        self._names: defaultdict[tuple[str, ...], dict[Path, str]] = defaultdict(dict)
        for each in workspace.recordings.values():
            for name in (each.name, *each.other_names):
                for end in (*_ends(name), _ends(f"{each.key}/{each.file_name}")[0]):
                    self._names[end][shelf.path_of(each)] = name

    def find(self, cell: str) -> Path:
        paths = next((self._names[end] for end in _ends(cell) if end in self._names), {})
        if len(paths) == 1:
            return min(paths)
        stand_in = Path(hashlib.sha256(cell.encode(errors="replace")).hexdigest())
        self.faults[stand_in] = (
            f"{cell} fits {len(paths)} recordings. Name its folder too, as in "
            f"{max(paths.values(), key=len)}, or export the table and fill in that one."
            if paths
            else f"{cell} is not among this machine's recordings. Add the file first."
        )
        return stand_in


def _ends(name: str) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = tuple(folded(name.strip('"')).replace("\\", "/").split("/")[-20:])
    return [parts[start:] for start in range(len(parts))]
