"""The server works out the changed end of a machine's timeline, and stores each event's place.

Pages then query those places, and no review reads more of a long history than its change needs.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select, update

from faster_device.formats.rows import write_time
from faster_device.records.machine_list import Machine
from faster_device.records.order import link_to
from faster_device.records.reading import Reading
from faster_device.records.timeline import Timeline
from faster_device.records.times import CLOCK_TOLERANCE, Precision
from faster_device.records.types import Record, ServiceEntry
from faster_device.server.store import history, rows
from faster_device.server.store.changes import mark_changed
from faster_device.server.store.rows import Columns
from faster_device.server.store.tables import corrections, readings, resolutions, services

_READINGS_OF_CONTEXT = 24
"""This many readings before a change outvote a clock that contradicts them."""
_VERDICTS_OF_CONTEXT = 4
"""An episode opens on this many at most, however long the machine stood still between them."""
_DAY_S = 86_400


def start_of_context_s(connection: Connection, machine: str, since_s: int) -> int:
    """The result is the time from which a review must read, to judge a change at `since_s`."""

    def earlier(*conditions: ColumnElement[bool], count: int) -> list[int]:
        query = history.dated(machine, readings.c.recorded_at_s < since_s, *conditions)
        return list(
            connection.scalars(query.with_only_columns(readings.c.recorded_at_s).limit(count))
        )

    any_kind = earlier(count=_READINGS_OF_CONTEXT)
    if len(any_kind) < _READINGS_OF_CONTEXT:
        return 0
    return min(any_kind + earlier(history.IS_JUDGED, count=_VERDICTS_OF_CONTEXT))


def refresh(connection: Connection, machine: Machine, start_s: int, now: datetime) -> Timeline:
    """The timeline has the whole service log, and the readings from `start_s` on."""
    queries = (
        history.dated(machine.id, readings.c.recorded_at_s >= start_s),
        history.undated(machine.id, readings.c.place_s >= start_s),
    )
    reading_rows = [row for query in queries for row in rows.each_row(connection, query)]
    log = select(services).where(services.c.machine == machine.id)
    entry_rows = list(rows.each_row(connection, log))
    reading_rows = _with_true_arrivals(connection, readings, reading_rows, machine.id, now)
    entry_rows = _with_true_arrivals(connection, services, entry_rows, machine.id, now)
    links = _missing_links(reading_rows)
    records: list[Record] = [_reading(row, links, start_s) for row in reading_rows]
    records += [_entry(row, start_s) for row in entry_rows]
    for table in (readings, services):
        query = select(corrections).join(table, table.c.id == corrections.c.target_id)
        query = query.where(table.c.machine + "" == machine.id)  # This keeps the join short.
        records += map(rows.read_correction, rows.each_row(connection, query))
    query = select(resolutions).where(resolutions.c.machine == machine.id)
    records += map(rows.read_resolution, rows.each_row(connection, query))
    timeline = Timeline(machine.id, records, machine.zone, now)

    _store_reading_places(connection, reading_rows, links, timeline)
    entry_places = [
        (row, {"place_s": write_time(place.at), "is_dated": place.time is not None})
        for row in entry_rows
        if _is_recent(row, start_s) and (place := timeline.places.get(row["id"]))
    ]
    _store(connection, services, entry_places)
    horizon_s = int((now + CLOCK_TOLERANCE).timestamp())
    if ahead := [r for r in (*reading_rows, *entry_rows) if (r["sent_time_s"] or 0) > horizon_s]:
        since_s = min(int(now.timestamp()), *(row["received_at_s"] for row in ahead))
        due_at_s = min(row["sent_time_s"] for row in ahead) - CLOCK_TOLERANCE.seconds
        mark_changed(connection, [machine.id], since_s, due_at_s)
    return timeline


def _with_true_arrivals(
    connection: Connection, table: Table, table_rows: list[Columns], machine: str, now: datetime
) -> list[Columns]:
    """A record that arrived days in the future gets the time at which that was noticed.

    The server's clock was ahead then, or is behind now. A clock that is behind may yet be put
    right, so the record keeps its time of arrival until that is only a day away.
    """
    now_s, mended, waiting = int(now.timestamp()), {}, []
    for row in table_rows:
        received_s, noticed_s = row["received_at_s"], row["ahead_since_s"]
        if received_s > now_s + _DAY_S:
            mended[row["id"]] = {"received_at_s": received_s, "ahead_since_s": noticed_s or now_s}
            waiting.append((received_s - _DAY_S, noticed_s or now_s))
        elif noticed_s:
            true_s = noticed_s if received_s > now_s else received_s
            mended[row["id"]] = {"received_at_s": true_s, "ahead_since_s": None}
    if waiting:
        due_at_s, since_s = map(min, zip(*waiting, strict=True))
        mark_changed(connection, [machine], since_s, due_at_s)
    _store(
        connection, table, [(row, mended[row["id"]]) for row in table_rows if row["id"] in mended]
    )
    return [{**row, **mended[row["id"]]} if row["id"] in mended else row for row in table_rows]


def _reading(row: Columns, links: dict[str, str], start_s: int) -> Reading:
    reading = rows.read_reading(row)
    if row["id"] in links:
        reading = replace(reading, follows=links[row["id"]])
    # The readings that contradicted its time are too old to be in this review.
    if row["recorded_at_s"] is None and 0 < (row["sent_time_s"] or 0) < start_s:
        return replace(reading, recorded_at=None)
    return reading


def _entry(row: Columns, start_s: int) -> ServiceEntry:
    """An entry from before the readings of this review keeps the place that it was given."""
    entry = rows.read_entry(row)
    if _is_recent(row, start_s):
        return entry
    place = history.time_of_seconds(row["place_s"])
    return replace(entry, happened_at=place, precision=Precision.MOMENT, follows=None)


def _is_recent(entry_row: Columns, start_s: int) -> bool:
    """A review places an entry only if it has all the readings of that entry's day."""
    return entry_row["place_s"] is None or not start_s or entry_row["place_s"] >= start_s + _DAY_S


def _missing_links(reading_rows: Sequence[Columns]) -> dict[str, str]:
    """A box of release 0.1.0 sends no links, but its counter and the order of arrival show them.

    The counter alone would mislead, because a new card counts from 1 again.
    """
    links = {}
    arrived: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for row in sorted(reading_rows, key=lambda row: row["arrival"]):
        if row["id"] == row["recording_id"]:
            earlier = arrived[row["device"]]
            if not row["follows"] and (lower := bisect_left(earlier, (row["counter"],))):
                links[row["id"]] = link_to(earlier[lower - 1][2])
            insort(earlier, (row["counter"], row["arrival"], row["id"]))
    return links


def _store_reading_places(
    connection: Connection, reading_rows: list[Columns], links: dict[str, str], timeline: Timeline
) -> None:
    """All readings of a recording share the place of its current one."""
    places = {
        (row["device"], row["recording_id"]): timeline.places[row["id"]]
        for row in reading_rows
        if row["id"] in timeline.places
    }
    derived = []
    for row in reading_rows:
        if place := places.get((row["device"], row["recording_id"])):
            times_s = {"recorded_at_s": write_time(place.time), "place_s": write_time(place.at)}
            derived.append((row, times_s | {"follows": links.get(row["id"], row["follows"])}))
    _store(connection, readings, derived)


def _store(
    connection: Connection, table: Table, derived: Sequence[tuple[Columns, Columns]]
) -> None:
    """Each pair is a row and its new values. Only those that differ are written."""
    changed = [
        {"row_id": row["id"], **values}
        for row, values in derived
        if any(row[name] != value for name, value in values.items())
    ]
    if changed:
        connection.execute(update(table).where(table.c.id == bindparam("row_id")), changed)
