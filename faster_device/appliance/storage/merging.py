"""The box takes in records from a stick, or from a damaged store that was set aside.

Nothing that is here is lost, and neither the order nor a repeat of the copies changes the outcome.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from faster_device.appliance.storage.box import Box
from faster_device.appliance.storage.database import SIGNS_OF_NONSENSE
from faster_device.appliance.storage.first_format import TABLES, FirstFormatReader
from faster_device.appliance.storage.record_table import (
    StoredRecord,
    about_id,
    machine_of,
    read_row,
    write_row,
)
from faster_device.appliance.storage.store import VOID_FOLDER
from faster_device.formats.rows import read_marks, read_time, write_marks, write_time
from faster_device.records.order import places
from faster_device.records.reading import ID_PATTERN, SLUG_PATTERN, Mark, Reading
from faster_device.records.types import Event, Record, ServiceEntry, time_of, with_better_time

Row = tuple[str, dict[str, Any]]
"""It is a table's name and one of its rows."""

_MARKS_OF_SOUND = frozenset([Mark.SIMULATED, Mark.CUT_SHORT, Mark.SOUND_GAPS])
_RECORDING_COLUMNS = (
    *("id", "counter", "machine", "boot_id", "started_s", "recorded_at_s", "marks", "planned_s"),
    *("is_behind_alarm", "is_behind_baseline"),
)
_LONG_AGO, _FAR_AHEAD = (datetime(year, 1, 1, tzinfo=UTC) for year in (1970, 9000))


@dataclass
class Incoming:
    records: list[StoredRecord] = field(default_factory=list)
    recordings: list[dict[str, Any]] = field(default_factory=list)
    """They are rows for the card's table. Any that an own reading lacks is made from it."""
    unusable_count: int = 0


def read_rows(rows: Iterable[Row]) -> Incoming:
    """The rows are of this format or of the first, and may be damaged."""
    incoming, reader = Incoming(), FirstFormatReader()
    for table, row in rows:
        try:
            if table not in (*TABLES, "records"):
                raise KeyError(table)
            recordings = [_recording_in(row)] if table == "recordings" else []
            found = [read_row(row)] if table == "records" else reader.records_in(table, row)
            incoming.records += [_checked(each) for each in found]
            incoming.recordings += recordings
        except SIGNS_OF_NONSENSE:
            incoming.unusable_count += 1
    return incoming


def merge(box: Box, incoming: Incoming) -> list[Record]:
    """The result has the records that were new to the box.

    The sound of a new recording counts as absent until the card is looked through, and as
    unexported until an export finds it on a stick.
    """
    new, has_changed = [], False
    with box.database.transaction():
        for copy in _with_recordings(box, incoming):
            if (known := box.table.get(copy.record.id)) is None:
                box.outbox.add_history(copy)
                new.append(copy.record)
            elif (better := _combined(known, copy)) != known:
                box.table.improve(better)
                has_changed = True
        if new or has_changed:
            box.outbox.review_alarms(*(each.id for each in box.settings.running.machines))
    return new


def recording_of(reading: Reading) -> dict[str, Any]:
    """The result is the row that the reading's recording must have had, but for its counter."""
    return {
        "id": reading.recording_id,
        "machine": reading.machine,
        "recorded_at_s": write_time(reading.recorded_at),
        "time_source": reading.time_source,
        "marks": write_marks(reading.marks & _MARKS_OF_SOUND),
        "is_open": False,
    }


def _combined(known: StoredRecord, copy: StoredRecord) -> StoredRecord:
    """The server's copy is the one that everybody gets. What only a box knows stays beside it."""
    is_own_kept = known.is_own and not copy.servers_line
    best, other = (known, copy) if is_own_kept or _rank(known) >= _rank(copy) else (copy, known)
    record, second = with_better_time(best.record, other.record), other.record
    if isinstance(record, Reading) and isinstance(second, Reading):
        is_same_verdict = record.verdict.outcome is second.verdict.outcome
        message = record.verdict.message or (second.verdict.message if is_same_verdict else None)
        record = replace(record, verdict=replace(record.verdict, message=message))
    return replace(
        known if known.is_own else copy,
        record=record,
        notes=known.notes or copy.notes,
        servers_line=best.servers_line,
    )


def _rank(stored: StoredRecord) -> tuple[datetime, int, datetime]:
    record = stored.record
    source = record.time_source if isinstance(record, Event) else None
    return record.received_at or _LONG_AGO, source or 0, time_of(record) or _LONG_AGO


def _with_recordings(box: Box, incoming: Incoming) -> list[StoredRecord]:
    """Add the recordings that the card lacks, and give each own event its position among them."""
    own = [each for each in incoming.records if each.is_own and isinstance(each.record, Event)]
    rows = {row["id"]: row for row in incoming.recordings}
    ids = {*rows, *(about_id(each.record) for each in own)}
    known = box.database.stream("SELECT id, counter FROM recordings")
    positions = {id_: counter for id_, counter in known if id_ in ids}
    last_shared = max(positions.values(), default=0)
    new_rows = {id_: row for id_, row in rows.items() if id_ not in positions}
    positions |= {id_: row["counter"] for id_, row in new_rows.items()}
    last = max(positions.values(), default=0)
    for stored in _in_order(own):
        event, id_ = stored.record, about_id(stored.record)
        if isinstance(event, Reading) and id_ not in positions:
            positions[id_] = stored.position or last + 1
            new_rows[id_] = recording_of(event) | {"counter": positions[id_]}
            last = max(last, positions[id_])
        elif isinstance(event, ServiceEntry) and stored.position is not None:
            positions[id_] = stored.position
        elif isinstance(event, ServiceEntry) and event.follows:
            positions.setdefault(id_, last)
    if last > last_shared:
        _make_way(box, last_shared, last - last_shared)
    for row in new_rows.values():
        box.database.insert("recordings", **row)
    # Left open, a recording would be analysed a second time.
    heard = {each.record.recording_id for each in own if isinstance(each.record, Reading)}
    still_open = box.database.query("SELECT id FROM recordings WHERE is_open")
    box.store.update(*(row["id"] for row in still_open if row["id"] in heard), is_open=False)
    return [
        replace(each, position=positions.get(about_id(each.record)))
        if each.is_own and isinstance(each.record, Event)
        else each
        for each in incoming.records
    ]


def _in_order(own: Sequence[StoredRecord]) -> list[StoredRecord]:
    events = [each.record for each in own if isinstance(each.record, Event)]
    found = places(events, None, _FAR_AHEAD)
    return sorted(own, key=lambda each: found[each.record.id].at or _LONG_AGO)


def _make_way(box: Box, last_shared: int, count: int) -> None:
    """What only this card has was made after the other store ended."""
    for table, column in (("recordings", "counter"), ("records", "position")):
        sql = f"UPDATE {table} SET {column} = {column} + ? WHERE {column} > ?"
        box.database.execute(sql, count, last_shared or -1)


def _recording_in(row: dict[str, Any]) -> dict[str, Any]:
    """It is open until its reading follows, so that a reading which was lost is made again."""
    _check_names(row["id"], row["machine"])
    read_marks(row["marks"])
    read_time(row["recorded_at_s"])
    is_in_void_folder = (row["file"] or "").split("/")[2:3] == [VOID_FOLDER]
    is_void = bool(row.get("is_void") or row.get("is_discarded") or is_in_void_folder)
    columns = {name: row[name] for name in _RECORDING_COLUMNS}
    if not all(isinstance(each, str | int | float | None) for each in columns.values()):
        raise TypeError
    return columns | {
        "counter": int(row["counter"]),
        "time_source": row.get("time_source"),
        "is_discarded": is_void,
        "is_open": bool(row["boot_id"]) and not is_void,
    }


def _checked(stored: StoredRecord) -> StoredRecord:
    _check_names(stored.record.id, machine_of(stored.record))
    _check_names(about_id(stored.record), None)
    return read_row(write_row(stored))


def _check_names(id_: str, machine: str | None) -> None:
    """Ids and machines become file names."""
    if not (re.fullmatch(ID_PATTERN, id_) and re.fullmatch(SLUG_PATTERN, machine or "none")):
        raise ValueError(id_)
