"""Some recordings must be reviewed before a model learns from them, because staff know better."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from faster_device.records.episodes import is_alarming
from faster_device.records.reading import State
from faster_device.records.standing import Standing
from faster_device.records.types import AlarmKind
from faster_device.server.alarms import alarms
from faster_device.server.alarms.alarms import FINDING_WORDS
from faster_device.server.store import history, rows
from faster_device.server.store.tables import corrections, readings


@dataclass(frozen=True)
class ToReview:
    recording_id: str
    machine: str
    recorded_at: datetime | None
    state_given: State | None
    """It is None if the alarm was for an unfamiliar sound."""
    finding: str
    found_at: datetime
    """It is when staff said so. A label that they give after that is the review."""


def recordings_to_review(connection: Connection, machine: str | None = None) -> list[ToReview]:
    """These lie behind the alarms that proved false or had another cause."""
    found = {}
    for alarm, period in alarms.found_wrong(
        connection, *([alarms.about(machine)] if machine else [])
    ):
        if not (alarm.recording_id and alarm.finding and alarm.resolved_at):
            continue
        state = State.SERVICE_NOW if alarm.kind is AlarmKind.SERVICE_NOW else None
        words = f"{FINDING_WORDS[alarm.finding]}: {alarm.note}".removesuffix(": ")
        words = words if state else f"{alarm.words}. {words}"
        query = history.dated(alarm.subject, history.IS_JUDGED, *history.within(period))
        times = {alarm.recording_id: alarm.since} | {
            each.sent.recording_id: each.at
            for each in reversed(history.fetch(connection, query))
            if is_alarming(alarm.kind, each.sent)
        }
        for id_, at in times.items():
            found[id_] = ToReview(id_, alarm.subject, at, state, words, alarm.resolved_at)
    return list(found.values())


def corrected_by_staff(connection: Connection) -> Iterator[ToReview]:
    """A stick that was exported earlier has each of these under the machine that the box named."""
    reason, found_at_s = corrections.c.reason, corrections.c.received_at_s.label("found_at_s")
    query = (
        select(readings, reason, found_at_s)
        .join(corrections, corrections.c.target_id == readings.c.id)
        .where(corrections.c.device.is_(None))
        .order_by(corrections.c.arrival)
    )
    for row in rows.each_row(connection, query):
        stored = history.stored(row)
        sent, is_void = stored.sent, stored.standing is Standing.VOID
        if is_void or stored.is_moved:
            deed = "Voided" if is_void else f"Reassigned to {stored.machine}"
            yield ToReview(
                sent.recording_id,
                sent.machine,
                sent.recorded_at,
                sent.verdict.state,
                f"{deed}: {row['reason']}",
                history.time_of_seconds(row["found_at_s"]),
            )
