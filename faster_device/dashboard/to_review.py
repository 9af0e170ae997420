"""The recordings that the studio must not learn from unseen, because staff know better."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from faster_device.dashboard import alarms, history, tables
from faster_device.dashboard.alarms import FINDING_WORDS, Alarm
from faster_device.dashboard.episodes import Kind
from faster_device.dashboard.standing import Standing
from faster_device.dashboard.tables import corrections, readings
from faster_device.formats.findings import Finding
from faster_device.formats.rows import write_time
from faster_device.reading import State


def recordings_to_review(connection: Connection) -> list[Finding]:
    found = (*_behind_wrong_alarms(connection), *_corrected_by_staff(connection))
    return list({each.recording_id: each for each in found}.values())


def _behind_wrong_alarms(connection: Connection) -> Iterator[Finding]:
    wrong = [alarms.Finding.DIFFERENT, alarms.Finding.FALSE_ALARM]
    for alarm in alarms.fetch(connection, tables.alarms.c.finding.in_(wrong)):
        if not (alarm.recording_id and alarm.finding):
            continue
        state = State.SERVICE_NOW if alarm.kind is Kind.SERVICE_NOW else None
        words = f"{FINDING_WORDS[alarm.finding]}: {alarm.note}".removesuffix(": ")
        words = words if state else f"{alarm.words}. {words}"
        yield Finding(alarm.recording_id, alarm.subject, alarm.since, state, words)
        for held in _in_episode(connection, alarm):
            if held.sent.verdict.state is state:
                yield Finding(held.sent.recording_id, alarm.subject, held.at, state, words)


def _in_episode(connection: Connection, alarm: Alarm) -> list[history.Held]:
    """Oldest first. What staff found says nothing of what was recorded afterwards."""
    until = min(filter(None, [alarm.ended_at, alarm.resolved_at]))
    when = readings.c.recorded_at_s.between(write_time(alarm.since), write_time(until))
    return history.fetch(connection, history.dated(alarm.subject, history.IS_JUDGED, when))[::-1]


def _corrected_by_staff(connection: Connection) -> Iterator[Finding]:
    """The box never hears of these, so its stick has each under the machine that it named."""
    query = (
        select(readings, corrections.c.reason)
        .join(corrections, corrections.c.target_id == readings.c.id)
        .where(corrections.c.device.is_(None))
        .order_by(corrections.c.arrival)
    )
    for row in connection.execute(query).mappings():
        held = history.held(row)
        sent, is_void = held.sent, held.standing is Standing.VOID
        if is_void or held.is_moved:
            words = f"{'Voided' if is_void else f'Reassigned to {held.machine}'}: {row['reason']}"
            yield Finding(
                sent.recording_id, sent.machine, sent.recorded_at, sent.verdict.state, words
            )
