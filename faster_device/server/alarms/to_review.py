"""The recordings that the studio must not learn from unseen, because staff know better."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from faster_device.formats.tables.findings import Finding
from faster_device.records.reading import State
from faster_device.records.types import AlarmKind
from faster_device.server.alarms import alarms
from faster_device.server.alarms.alarms import FINDING_WORDS
from faster_device.server.store import history
from faster_device.server.store.standing import Standing
from faster_device.server.store.tables import corrections, readings


def recordings_to_review(connection: Connection) -> list[Finding]:
    found = (*_behind_wrong_alarms(connection), *_corrected_by_staff(connection))
    return list({each.recording_id: each for each in found}.values())


def _behind_wrong_alarms(connection: Connection) -> Iterator[Finding]:
    for alarm, period in alarms.found_wrong(connection):
        if not (alarm.recording_id and alarm.finding):
            continue
        state = State.SERVICE_NOW if alarm.kind is AlarmKind.SERVICE_NOW else None
        words = f"{FINDING_WORDS[alarm.finding]}: {alarm.note}".removesuffix(": ")
        words = words if state else f"{alarm.words}. {words}"
        yield Finding(alarm.recording_id, alarm.subject, alarm.since, state, words)
        query = history.dated(alarm.subject, history.IS_JUDGED, *history.within(period))
        for held in reversed(history.fetch(connection, query)):
            if held.sent.verdict.state is state:
                yield Finding(held.sent.recording_id, alarm.subject, held.at, state, words)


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
