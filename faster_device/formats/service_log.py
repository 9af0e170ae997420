"""The service log as a table, whether exported or typed."""

import hashlib
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from faster_device.files import write_atomically
from faster_device.formats.cells import is_unknown, quoted, read_id, read_slug, read_yes_or_no
from faster_device.formats.messages import ServiceEntry, Work
from faster_device.formats.table import (
    NoHeaderError,
    Row,
    Source,
    Table,
    folded,
    read_lines,
    read_table,
    to_csv,
)

_COLUMNS = {
    "machine": ["machine id"],
    "date": ["happened at", "when", "service date", "date of service", "serviced at", "datum"],
    "work": ["work done"],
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
_WORN = {"worn": True, "worn out": True, "not worn": False}
_ANSWER_AT_END = re.compile(r"[\s,;|]\(?(not worn|worn out|worn|yes|no|y|n|x|true|false|\?)\)?$")


def read_service_log(source: Source, machine: str = "", zone: tzinfo = UTC) -> list[ServiceEntry]:
    """Every entry, in the table's order.

    `machine` is for rows that name none, and `zone` for times that name no offset. Without a
    `work` column each row is a replacement of parts, and a bare list of dates needs no header.
    """
    try:
        table = read_table(source, _COLUMNS, ["date"])
    except NoHeaderError:
        if not (table := _bare_list(source)).rows:
            raise
    dated = {row.number for row in table.rows if not is_unknown(row.cells["date"])}
    for row in table.rows:
        if row.number not in dated:
            row.cells["date"] = ""
    times = table.times("date", zone)
    entries = {}
    for row in table.rows:
        with table.checking(row):
            # Only a box that did not know the time writes an entry without one.
            if row.number not in dated and not read_id(row.cells["id"]):
                raise ValueError("the date is empty")
            entry = _entry(row, times[row.number], machine, has_work="work" in table.columns)
            entries[entry.id] = entry
    table.raise_faults()
    return list(entries.values())


def service_log_to_csv(entries: Iterable[ServiceEntry]) -> bytes:
    return to_csv(
        list(_COLUMNS),
        (
            [
                e.machine,
                e.happened_at,
                e.work.replace("_", " "),
                e.found_worn,
                e.note,
                e.device,
                e.id,
            ]
            for e in entries
        ),
    )


def update_service_log(
    path: Path, entries: Iterable[ServiceEntry], undone_ids: Collection[str] = ()
) -> None:
    """Add to a log on a stick, keeping what other boxes and people put there."""
    merged = {entry.id: entry for entry in (read_service_log(path) if path.exists() else [])}
    for entry in entries:
        if entry.id not in merged or merged[entry.id].happened_at is None:
            merged[entry.id] = entry
    kept = (entry for entry in merged.values() if entry.id not in undone_ids)
    write_atomically(path, service_log_to_csv(kept))


def _bare_list(source: Source) -> Table:
    rows: list[Row] = []
    for number, line in enumerate(read_lines(source), start=1):
        if rows or re.search(r"\d\D+\d|\d{5}", line):  # What comes before is a title.
            text = line.strip(" ,;|\t")
            answer = _ANSWER_AT_END.search(text.lower())
            cells = dict.fromkeys(_COLUMNS, "")
            cells["date"] = text[: answer.start()].strip(" ,;|\t-:") if answer else text
            cells["found_worn"] = answer[1] if answer else ""
            rows += [Row(number, cells)] if text else []
    return Table(source, ["date", "found_worn"], rows)


def _entry(row: Row, when: datetime | None, machine: str, *, has_work: bool) -> ServiceEntry:
    cells = row.cells
    words = folded(re.sub("[_-]", " ", cells["work"]))
    if has_work and words not in _WORK:
        known = ", ".join(work.replace("_", " ") for work in Work)
        raise ValueError(f"the work {quoted(cells['work'])} is not one of {known}")
    work = _WORK.get(words, Work.PARTS_REPLACED)
    found_worn = _WORN.get(folded(cells["found_worn"]))
    if found_worn is None:
        found_worn = read_yes_or_no(cells["found_worn"], "worn")
    machine = read_slug(cells["machine"]) or machine
    # A typed row gets the same id each time, so that importing it twice adds it once.
    content = f"{machine} {when and when.timestamp()} {work} {found_worn} {cells['note']}"
    id_ = read_id(cells["id"]) or hashlib.sha256(content.encode(errors="replace")).hexdigest()[:24]
    device, note = cells["device"] or None, cells["note"] or None
    return ServiceEntry(id_, machine, when, work, found_worn, device, note)
