"""Looking up readings. No query for a page reads more than it shows, but for one index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    cast,
    exists,
    func,
    select,
    tuple_,
)

from faster_device.formats.rows import read_reading, read_time, write_time
from faster_device.records.cycles import Period
from faster_device.records.reading import VISIT_OUTCOMES, Mark, Outcome, Reading, State, Verdict
from faster_device.server.store.standing import HIGHEST_SEVERITY, Columns, Standing
from faster_device.server.store.tables import readings

STANDS = readings.c.severity.is_not(None)
IS_JUDGED = readings.c.severity > 0
"""It stands, and gives this machine a state or finds it unfamiliar."""
IS_WHOLE = ~readings.c.marks.contains(Mark.CUT_SHORT.value)
IS_VISIT = STANDS & IS_WHOLE & readings.c.outcome.in_(VISIT_OUTCOMES)
"""It counts as a round done."""
AT_S = func.coalesce(readings.c.recorded_at_s, readings.c.received_at_s)

_ARRIVALS = 2**63 // (HIGHEST_SEVERITY + 1)


@dataclass(frozen=True)
class StoredReading:
    """A reading as it was sent, and what has become of it."""

    sent: Reading
    machine: str
    standing: Standing
    arrival: int
    received_at: datetime

    @property
    def is_moved(self) -> bool:
        return self.machine != self.sent.machine

    @property
    def reading(self) -> Reading:
        """One machine's model says nothing of another, so a moved reading loses its verdict."""
        if not self.is_moved:
            return self.sent
        verdict = self.sent.verdict
        if verdict.is_judgement:
            verdict = Verdict(Outcome.NO_MODEL, band_levels_db=verdict.band_levels_db)
        return replace(self.sent, machine=self.machine, model_id=None, verdict=verdict)

    @property
    def at(self) -> datetime:
        """The latest that it can have been recorded."""
        return self.sent.recorded_at or self.received_at


def held(row: Columns) -> StoredReading:
    sent = read_reading({**row, "machine": row["sent_machine"]})
    received_at = datetime.fromtimestamp(row["received_at_s"], UTC)
    return StoredReading(
        sent, row["machine"], Standing(row["standing"]), row["arrival"], received_at
    )


def fetch(connection: Connection, query: Select[Any]) -> list[StoredReading]:
    return list(_each_held(connection, query))


def first(connection: Connection, query: Select[Any]) -> StoredReading | None:
    return next(iter(fetch(connection, query.limit(1))), None)


def dated(machine: str, *conditions: ColumnElement[bool]) -> Select[Any]:
    """Newest first."""
    query = _of(machine, readings.c.recorded_at_s.is_not(None), *conditions)
    return query.order_by(readings.c.recorded_at_s.desc(), readings.c.arrival.desc())


def undated(machine: str, *conditions: ColumnElement[bool]) -> Select[Any]:
    """Last to arrive first."""
    query = _of(machine, readings.c.recorded_at_s.is_(None), *conditions)
    return query.order_by(readings.c.recorded_at_s.desc(), readings.c.arrival.desc())


def of_recording(recording_id: str) -> ColumnElement[bool]:
    is_later = readings.c.id != readings.c.recording_id
    is_alike = readings.c.recording_id == recording_id
    return ((readings.c.id == recording_id) & is_alike) | (is_later & is_alike)


def has_calm_repeat(soon: timedelta) -> ColumnElement[bool]:
    """A whole reading soon afterwards found the machine in state 1 or 2."""
    repeat = readings.alias("repeats")
    time_s = readings.c.recorded_at_s
    return exists().where(
        repeat.c.machine == readings.c.machine,
        repeat.c.recorded_at_s.between(time_s + 1, time_s + int(soon.total_seconds())),
        repeat.c.severity > 0,
        repeat.c.state <= State.EARLY_WEAR.value,
        ~repeat.c.marks.contains(Mark.CUT_SHORT.value),
    )


def older_than(reading: StoredReading) -> ColumnElement[bool]:
    if reading.sent.recorded_at is None:
        return readings.c.arrival < reading.arrival
    place = tuple_(readings.c.recorded_at_s, readings.c.arrival)
    return place < (write_time(reading.at), reading.arrival)


def within(period: Period) -> list[ColumnElement[bool]]:
    time_s = readings.c.recorded_at_s
    bounds = [time_s >= write_time(period.start)] if period.start else []
    return bounds + ([time_s < write_time(period.end)] if period.end else [])


def outside(periods: Sequence[Period], time_s: ColumnElement[int]) -> list[ColumnElement[bool]]:
    return [
        (time_s < write_time(each.start)) | (time_s >= write_time(each.end))
        if each.end
        else time_s < write_time(each.start)
        for each in periods
    ]


def find(connection: Connection, reading_id: str) -> StoredReading | None:
    return first(connection, select(readings).where(readings.c.id == reading_id))


def sample(
    connection: Connection, machine: str, period: Period, most: int
) -> tuple[list[StoredReading], int | None]:
    """Standing readings, oldest first, and the seconds that each stands for if they were thinned.

    Thinning keeps the worst reading of each stretch of time, so that it hides no state 4.
    """
    time_s = readings.c.recorded_at_s
    wanted = [readings.c.machine == machine, time_s.is_not(None), STANDS, *within(period)]
    extent = select(func.count(), func.min(time_s), func.max(time_s)).where(*wanted)
    count, first_s, last_s = connection.execute(extent).one()
    query, step_s = select(readings).where(*wanted), None
    if count > most:
        step_s = (last_s - first_s) // most + 1
        worst = (
            func.max(cast(readings.c.severity, BigInteger) * _ARRIVALS + readings.c.arrival)
            % _ARRIVALS
        )
        chosen = select(worst).where(*wanted).group_by((time_s - first_s) // step_s)
        query = select(readings).where(readings.c.arrival.in_(chosen.correlate(None)))
    return fetch(connection, query.order_by(time_s, readings.c.arrival)), step_s


def first_time(connection: Connection, machine: str, at_latest: datetime) -> datetime:
    query = select(func.min(readings.c.recorded_at_s)).where(readings.c.machine == machine, STANDS)
    return min(read_time(connection.scalar(query)) or at_latest, at_latest)


def visits(connection: Connection, machine: str, period: Period) -> list[datetime]:
    """Oldest first."""
    query = dated(machine, IS_VISIT, *within(period)).with_only_columns(readings.c.recorded_at_s)
    return [datetime.fromtimestamp(at_s, UTC) for at_s in connection.scalars(query)][::-1]


def models(connection: Connection, machine: str, period: Period) -> Sequence[Any]:
    """Each model's id, its first and last reading's times, and its number of readings."""
    time_s = readings.c.recorded_at_s
    query = _of(machine, IS_JUDGED, time_s.is_not(None), *within(period)).with_only_columns(
        readings.c.model_id, func.min(time_s), func.max(time_s), func.count()
    )
    return connection.execute(query.group_by(readings.c.model_id).order_by(func.min(time_s))).all()


def in_order_of_arrival(
    connection: Connection, machine: str | None, after: int = 0, count: int | None = None
) -> Iterator[StoredReading]:
    query = (_of(machine) if machine else select(readings)).where(readings.c.arrival > after)
    query = query.order_by(readings.c.arrival).limit(count).execution_options(yield_per=1000)
    return _each_held(connection, query)


def _each_held(connection: Connection, query: Select[Any]) -> Iterator[StoredReading]:
    rows = connection.execute(query)
    names = list(rows.keys())  # A plain dict is read several times faster than a row's mapping.
    return (held(dict(zip(names, row, strict=True))) for row in rows)


def _of(machine: str, *conditions: ColumnElement[bool]) -> Select[Any]:
    return select(readings).where(readings.c.machine == machine, *conditions)
