"""Every reading that the boxes have sent."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Engine, Row, Select, false, insert, select, update

from faster_device.dashboard.database import machines, readings
from faster_device.formats.protocol import Disposition
from faster_device.formats.rows import read_reading, write_marks, write_time
from faster_device.reading import Reading, State

_FURTHEST_AHEAD = timedelta(minutes=15)


@dataclass(frozen=True)
class Latest:
    reading: Reading
    later_undated: Reading | None
    """One that arrived afterwards with no time. It may be newer, but displaces nothing."""
    last_with_state: Reading | None
    """Given if the newest has no state, so that a loose cable cannot hide a worn machine."""


class History:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # SQLite takes one writer at a time, and makes the others poll for their turn.
        self._write_lock = threading.Lock()

    def add(self, reading: Reading, received_at: datetime) -> Disposition:
        """Store a reading once. A known id changes nothing, except to fill in an unknown time."""
        when = reading.recorded_at
        # A time from the future would pass for the newest reading until it came.
        is_dated = when is not None and when <= received_at + _FURTHEST_AHEAD
        time_s = write_time(when) if is_dated else None
        with self._write_lock, self._engine.begin() as connection:
            known = connection.execute(select(readings).where(readings.c.id == reading.id)).first()
            if known is None:
                _insert(connection, reading, time_s, received_at)
            _reconcile(connection, reading, time_s)
        return Disposition.DUPLICATE if known else Disposition.STORED

    def latest(self) -> list[Latest]:
        """Each machine's newest reading, worst first."""
        with self._engine.connect() as connection:
            names = connection.scalars(select(machines.c.id).order_by(machines.c.id)).all()
            found = [_latest_of(connection, name) for name in names]
        return sorted(filter(None, found), key=_urgency, reverse=True)

    def latest_of(self, machine: str) -> Latest | None:
        with self._engine.connect() as connection:
            return _latest_of(connection, machine)

    def dated(self, machine: str, count: int) -> list[Reading]:
        """Newest first."""
        return self._fetch(_dated(machine).limit(count))

    def undated(self, machine: str, count: int) -> list[Reading]:
        """Last to arrive first."""
        return self._fetch(_undated(machine).limit(count))

    def _fetch(self, query: Select[Any]) -> list[Reading]:
        with self._engine.connect() as connection:
            return [_reading(row) for row in connection.execute(query)]


def _insert(
    connection: Connection, reading: Reading, time_s: int | None, received_at: datetime
) -> None:
    if not connection.scalar(select(machines.c.id).where(machines.c.id == reading.machine)):
        connection.execute(insert(machines), {"id": reading.machine})
    verdict = reading.verdict
    row = {
        "id": reading.id,
        "recording_id": reading.recording_id,
        "device": reading.device,
        "machine": reading.machine,
        "counter": reading.counter,
        "recorded_at_s": time_s,
        "received_at_s": write_time(received_at),
        "model_id": reading.model_id,
        "outcome": verdict.outcome.value,
        "state": verdict.state,
        "wear": verdict.wear,
        "confidence": verdict.confidence,
        "marks": write_marks(reading.marks),
        "is_superseded": False,
    }
    connection.execute(insert(readings), row)


def _reconcile(connection: Connection, reading: Reading, time_s: int | None) -> None:
    """One box's readings of one recording share its time, and the last analysis stands."""
    rows = connection.execute(
        select(readings).where(
            readings.c.recording_id == reading.recording_id, readings.c.device == reading.device
        )
    ).all()
    shared_time_s = next((row.recorded_at_s for row in rows if row.recorded_at_s), time_s)
    # The first reading is the oldest even if the box's counter has since started again.
    rows = sorted(rows, key=lambda row: (row.id != row.recording_id, row.counter, row.arrival))
    for row in rows:
        wanted = (row.recorded_at_s or shared_time_s, row is not rows[-1])
        if wanted != (row.recorded_at_s, row.is_superseded):
            change = update(readings).where(readings.c.id == row.id)
            connection.execute(change.values(recorded_at_s=wanted[0], is_superseded=wanted[1]))


def _standing(machine: str) -> Select[Any]:
    return select(readings).where(
        readings.c.machine == machine, readings.c.is_superseded == false()
    )


def _dated(machine: str) -> Select[Any]:
    newest_first = (readings.c.recorded_at_s.desc(), readings.c.arrival.desc())
    return _standing(machine).where(readings.c.recorded_at_s.is_not(None)).order_by(*newest_first)


def _undated(machine: str) -> Select[Any]:
    query = _standing(machine).where(readings.c.recorded_at_s.is_(None))
    return query.order_by(readings.c.arrival.desc())


def _latest_of(connection: Connection, machine: str) -> Latest | None:
    dated = connection.execute(_dated(machine).limit(1)).first()
    undated = connection.execute(_undated(machine).limit(1)).first()
    if (newest := dated or undated) is None:
        return None
    later = undated if dated and undated and undated.arrival > dated.arrival else None
    with_state = None
    if newest.state is None:
        query = (_dated if dated else _undated)(machine).where(readings.c.state.is_not(None))
        with_state = connection.execute(query.limit(1)).first()
    return Latest(
        _reading(newest),
        _reading(later) if later else None,
        _reading(with_state) if with_state else None,
    )


def _urgency(latest: Latest) -> float:
    """The worst state on the machine's card. Having none ranks above every healthy machine."""
    shown = filter(None, [latest.reading, latest.later_undated, latest.last_with_state])
    return max(reading.verdict.state or State.EARLY_WEAR + 0.5 for reading in shown)


def _reading(row: Row[Any]) -> Reading:
    return read_reading(row._mapping)
