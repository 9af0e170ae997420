"""Brings one machine's alarms into line with its readings, by the rules in episodes.py."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select

from faster_device.formats.rows import write_time
from faster_device.records.cycles import Cycle, Period
from faster_device.server.alarms import alarms, notifications
from faster_device.server.alarms.alarms import Alarm
from faster_device.server.alarms.episodes import (
    MACHINE_KINDS,
    REPEAT_WITHIN,
    Ending,
    Heard,
    ending,
    opening,
)
from faster_device.server.store import history
from faster_device.server.store.audit import Actor
from faster_device.server.store.tables import readings

Announce = Callable[[Connection, Alarm, datetime], None]

_RECENT_READINGS = 200
_BY_READINGS = (Ending.CLEARED, Ending.NOT_REPEATED)
_COLUMNS = (
    history.AT_S,
    *readings.c["recording_id", "state", "deviation", "may_alarm"],
    history.IS_WHOLE & readings.c.recorded_at_s.is_not(None),
)


def review(
    connection: Connection,
    machine: str,
    cycles: Sequence[Cycle],
    outages: Sequence[Period],
    by: Actor,
    announce: Announce,
) -> None:
    def heard_where(*conditions: ColumnElement[bool]) -> list[Heard]:
        wanted = (history.IS_JUDGED, *history.outside(outages, history.AT_S), *conditions)
        queries = history.dated(machine, *wanted), history.undated(machine, *wanted)
        return sorted((h for q in queries for h in _heard(connection, q)), key=lambda h: h.at)

    def is_ending_undone(alarm: Alarm) -> bool:
        if not cycles[-1].holds(alarm.since):
            return False
        if alarm.ending in _BY_READINGS:
            return not heard_where(readings.c.recorded_at_s == write_time(alarm.ended_at))
        return alarm.ending is Ending.PARTS_REPLACED

    heard = heard_where()
    for kind in MACHINE_KINDS:
        last = next(iter(alarms.fetch(connection, alarms.about(machine, kind), count=1)), None)
        if last and is_ending_undone(last):
            was_called_off = last.ending is Ending.NOT_REPEATED
            last = alarms.resume(connection, last, by)
            if was_called_off:
                announce(connection, last, by.at)
        if last and not last.ending:
            earlier = []
            if not any(each.recording_id == last.recording_id for each in heard):
                earlier = heard_where(history.of_recording(last.recording_id or ""))
            if not (end := _follow(connection, last, earlier + heard, cycles, by)):
                continue
            alarms.end(connection, last, *end, by)
        since = Period(alarms.last_end(connection, machine, kind, _BY_READINGS), None)
        fresh = [each for each in heard if cycles[-1].holds(each.at) and since.holds(each.at)]
        if not (outages and outages[-1].end is None) and (cause := opening(kind, fresh)):
            columns = {"kind": kind.value, "subject": machine, "recording_id": cause.recording_id}
            alarm = alarms.raise_alarm(connection, by, cause.at, **columns)
            is_confirmed = sum(h.is_alarming(kind) for h in fresh if h.at >= cause.at) > 1
            announce(connection, alarm, by.at if is_confirmed else cause.at + REPEAT_WITHIN)


def _follow(
    connection: Connection, alarm: Alarm, heard: list[Heard], cycles: Sequence[Cycle], by: Actor
) -> tuple[Ending, datetime] | None:
    """How a live alarm's episode has ended, if it has."""
    alarming = [each for each in heard if each.is_alarming(alarm.kind)]
    cause = next((each for each in alarming if each.recording_id == alarm.recording_id), None)
    # If its reading was voided, moved or analysed again, the next that agrees takes its place.
    if not (cause := cause or next((each for each in alarming if each.at >= alarm.since), None)):
        return Ending.WITHDRAWN, by.at
    if (cause.recording_id, cause.at) != (alarm.recording_id, alarm.since):
        since_s = int(cause.at.timestamp())
        alarms.change(connection, alarm, recording_id=cause.recording_id, since_s=since_s)
    if alarming[-1] is not cause:
        notifications.hasten(connection, alarm.id, by.at_s)
    replaced_at = next(cycle.end for cycle in cycles if cycle.holds(cause.at))
    return ending(alarm.kind, heard[heard.index(cause) :], replaced_at, alarm.resolved_at)


def _heard(connection: Connection, newest_first: Select[Any]) -> list[Heard]:
    rows = connection.execute(newest_first.with_only_columns(*_COLUMNS).limit(_RECENT_READINGS))
    return [
        Heard(recording_id, datetime.fromtimestamp(at_s, UTC), *rest)
        for at_s, recording_id, *rest in reversed(rows.all())
    ]
