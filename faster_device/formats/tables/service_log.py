"""This module reads and writes the service log as a table, whether exported or typed."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path

from faster_device.errors import TableError
from faster_device.files import has_content, write_atomically
from faster_device.formats.dates import as_written
from faster_device.formats.tables.cells import WORN_ANSWERS, is_unknown, read_id, read_worn
from faster_device.formats.tables.machine_column import MachineNames, settle_machines
from faster_device.formats.tables.table import (
    NoHeaderError,
    OnNote,
    Row,
    Source,
    Table,
    read_lines,
    read_table,
    to_csv,
)
from faster_device.records.times import Precision
from faster_device.records.types import ServiceEntry, Work
from faster_device.records.validation import list_faults
from faster_device.text import folded, plural, quoted

_COLUMNS = {
    "machine": ["machine id", "machine name"],
    "date": ["happened at", "when", "service date", "date of service", "serviced at", "datum"],
    "work": ["work done", "action", "activity", "event", "work type", "task", "job", "type"],
    "found_worn": ["worn", "parts worn", "worn out"],
    "note": ["notes", "comment", "comments"],
    "device": ["box"],
    "id": [],
}
_WORK = {work.value.replace("_", " "): work for work in Work} | {
    "replaced": Work.PARTS_REPLACED,
    "replaced parts": Work.PARTS_REPLACED,
    "machine stopped": Work.OUT_OF_SERVICE,
}
_EACH_IS_A_REPLACEMENT = "With no work column, each row counts as a replacement of parts."
_MOST_NAMED = 50
_ANY_ZONES_LEAD = timedelta(days=1)
# After a space, a digit would be part of the date.
_ANSWERS = "|".join(re.escape(word) for word in WORN_ANSWERS if word and not word.isdigit())
_ANSWER_AT_END = re.compile(rf"(?:[\s,;|]\(?({_ANSWERS})\)?|[,;|\t] ?([01]))$", re.IGNORECASE)


def read_service_log(
    source: Source,
    machine: str = "",
    zone: tzinfo = UTC,
    on_note: OnNote | None = None,
    now: datetime | None = None,
    *,
    sought: Collection[str] = (),
    names: Mapping[str, Sequence[str]] | None = None,
) -> list[ServiceEntry]:
    """This gives every entry, in the table's order.

    `machine` is for rows that name none, and `zone` for times that name no offset. Without a
    `work` column each row is a replacement of parts, and a bare list of dates needs no header.
    A date without a time is read as its midnight, with the precision of a day.
    Given `now`, work that a person has dated in the future is refused.

    The column that names machines is found by its cells: they hold `machine`, an id in `sought`,
    or one of the other `names` that the machine list has for that id.
    """
    table = _table(source)
    entries = _entries(table, machine, MachineNames([machine, *sought], names or {}), zone, now)
    table.tell(on_note, "" if "work" in table.columns else _EACH_IS_A_REPLACEMENT)
    return list({entry.id: entry for entry in entries}.values())


def of_machines(
    entries: Sequence[ServiceEntry], machines: Collection[str], on_note: OnNote
) -> list[ServiceEntry]:
    """Entries that name no machine stay. Others are noted, as a misspelt id merges two cycles."""
    own = [entry for entry in entries if not entry.machine or entry.machine in machines]
    if others := sorted({entry.machine for entry in entries} - {"", *machines}):
        on_note(
            f"Left out {plural(len(entries) - len(own), 'service event')} of other machines than "
            f"{', '.join(sorted(machines))}: {list_faults(others, _MOST_NAMED)}."
        )
    return own


def is_typed(entry: ServiceEntry) -> bool:
    """A typed entry was put into a table by a person, and not made on a box or a server."""
    return entry.id == _with_id(entry).id


def _table(source: Source) -> Table:
    try:
        return read_table(source, _COLUMNS, ["date"])
    except NoHeaderError:
        if not (table := _bare_list(source)).rows:
            raise
        return table


def _entries(
    table: Table, machine: str, names: MachineNames, zone: tzinfo, now: datetime | None = None
) -> list[ServiceEntry]:
    # A box or the dashboard knew the machine of each row that it wrote.
    typed = [row for row in table.rows if not (read_id(row.cells["id"]) and row.cells["machine"])]
    settle_machines(table, typed, names)
    if "work" not in table.columns:
        _refuse_unheaded_work(table)
    for row in table.rows:
        if is_unknown(row.cells["date"]):
            row.cells["date"] = ""
            # Only a box that did not know the time writes an entry without one.
            if not read_id(row.cells["id"]):
                table.faults.append((row.number, "the date is empty"))
    times = table.times("date", zone)
    entries = []
    firsts: dict[str, tuple[int, ServiceEntry]] = {}
    for row in table.rows:
        work, found_worn = Work.PARTS_REPLACED, None
        with table.checking(row):
            work = _work(row.cells["work"]) if "work" in table.columns else work
        with table.checking(row):
            found_worn = read_worn(row.cells["found_worn"])
        entry = ServiceEntry(
            id=read_id(row.cells["id"]) or "",
            machine=names.id_of(row.cells["machine"]) or machine,
            happened_at=times[row.number],
            work=work,
            found_worn=found_worn,
            device=row.cells["device"] or None,
            note=row.cells["note"] or None,
            precision=_precision(row, times[row.number], zone),
        )
        when = entry.happened_at
        if now and when and not entry.id and when > now + _ANY_ZONES_LEAD:
            table.faults.append((row.number, f"{when:%Y-%m-%d} is in the future"))
        first_number, first = firsts.setdefault(entry.id, (row.number, entry))
        if entry.id and first != entry:
            fault = f"it has the id of row {first_number}; in a copied row, clear id and device"
            table.faults.append((row.number, fault))
        entries.append(entry if entry.id else _with_id(entry))
    table.raise_faults()
    return entries


def _precision(row: Row, when: datetime | None, zone: tzinfo) -> Precision:
    if not when or when.time() != time():
        return Precision.MOMENT
    # Spreadsheets and release 0.1.0 add 00:00 to a typed date.
    is_typed_date = not read_id(row.cells["id"]) and when.tzinfo is zone
    return Precision.DAY if is_typed_date or ":" not in row.cells["date"] else Precision.MOMENT


def service_log_to_csv(entries: Iterable[ServiceEntry]) -> bytes:
    """Times must be in their machines' zones, since a day is written with no offset."""
    return to_csv(list(_COLUMNS), map(_cells, entries))


def update_service_log(
    path: Path,
    entries: Iterable[ServiceEntry],
    void_ids: Collection[str] = (),
    machine: str = "",
    zone: tzinfo = UTC,
    names: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Add to a log on a stick, keeping what other boxes and people put there."""
    merged: dict[str, ServiceEntry] = {}
    headings: list[str] = []
    extras: dict[str, list[str]] = {}
    if has_content(path):
        table = _table(path)
        headings = table.other_headings
        there = _entries(table, machine, MachineNames([machine], names or {}), zone)
        for entry, row in zip(there, table.rows, strict=True):
            merged[entry.id] = entry
            if any(row.other_cells):
                extras[entry.id] = row.other_cells
    for entry in entries:
        if entry.id not in merged or merged[entry.id].happened_at is None:
            is_day = entry.precision is Precision.DAY and entry.happened_at
            merged[entry.id] = (
                replace(entry, happened_at=is_day.astimezone(zone)) if is_day else entry
            )
    lines = (
        [*_cells(_as_typed(entry)), *extras.get(id_, [""] * len(headings))]
        for id_, entry in merged.items()
        if id_ not in void_ids
    )
    write_atomically(path, to_csv([*_COLUMNS, *headings], lines))


def _as_typed(entry: ServiceEntry) -> ServiceEntry:
    """Given an id or an offset, a typed row could no longer be corrected by typing."""
    if not is_typed(entry):
        return entry
    return replace(entry, id="", happened_at=as_written(entry.happened_at))


def _cells(entry: ServiceEntry) -> list[object]:
    what = [entry.work.replace("_", " "), entry.found_worn, entry.note]
    return [entry.machine, _date_cell(entry), *what, entry.device, entry.id]


def _date_cell(entry: ServiceEntry) -> date | None:
    if not entry.happened_at or entry.precision is Precision.ORDER:
        return None
    return entry.happened_at.date() if entry.precision is Precision.DAY else entry.happened_at


def _bare_list(source: Source) -> Table:
    rows: list[Row] = []
    for number, line in enumerate(read_lines(source), start=1):
        if rows or re.search(r"\d\D{1,12}\d|\d{5}", line):  # What comes before is a title.
            text = line.strip(" ,;|\t")
            answer = _ANSWER_AT_END.search(text)
            cells = dict.fromkeys(_COLUMNS, "")
            cells["date"] = text[: answer.start()].strip(" ,;|\t-:") if answer else text
            cells["found_worn"] = (answer[1] or answer[2]) if answer else ""
            rows += [Row(number, cells)] if text else []
    return Table(source, {"date": "", "found_worn": ""}, rows)


def _refuse_unheaded_work(table: Table) -> None:
    for heading, cells in table.ignored.items():
        works = {_WORK.get(_words(cell)) for cell in cells}
        if Work.OUT_OF_SERVICE in works or Work.BACK_IN_SERVICE in works:
            raise TableError(
                f"{table.source} seems to give the work under {quoted(heading)}",
                f"Head that column work. {_EACH_IS_A_REPLACEMENT}",
            )


def _words(text: str) -> str:
    return folded(re.sub("[_-]", " ", text))


def _work(text: str) -> Work:
    if (words := _words(text)) not in _WORK:
        known = ", ".join(work.replace("_", " ") for work in Work)
        raise ValueError(f"the work {quoted(text)} is not one of {known}")
    return _WORK[words]


def _with_id(entry: ServiceEntry) -> ServiceEntry:
    """A typed row gets the same id in any time zone, so that importing it twice adds it once."""
    when = entry.happened_at and entry.happened_at.replace(tzinfo=None)
    content = f"{entry.machine} {when} {entry.work} {entry.found_worn} {entry.note}"
    return replace(entry, id=hashlib.sha256(content.encode(errors="replace")).hexdigest()[:24])
