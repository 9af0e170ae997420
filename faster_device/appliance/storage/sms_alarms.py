"""Each number gets one SMS for each episode of state 4 that this box has heard itself.

Every live reading of state 4 has a dormant delivery to each number. Whenever the records change,
one of them is woken for the episode that is going on, and any others that wait fall dormant.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from faster_device.appliance.parcels import Delivery
from faster_device.appliance.storage.database import CardDatabase
from faster_device.appliance.storage.timelines import Timelines, Window
from faster_device.records.episodes import episodes
from faster_device.records.reading import State
from faster_device.records.timeline import Timeline
from faster_device.records.types import AlarmKind

DORMANT = "dormant"

_DELIVERIES = """
SELECT number, status FROM records CROSS JOIN deliveries USING (number)
WHERE about_id IN (SELECT value FROM json_each(?)) AND +machine = ? AND destination = ?
ORDER BY number
"""
_DROP_WAITING = f"""
UPDATE deliveries SET status = '{DORMANT}' WHERE destination = ? AND status = '{Delivery.SENDING}'
AND (SELECT machine FROM records WHERE number = deliveries.number) = ?
"""
_WAKE = f"UPDATE deliveries SET status = '{Delivery.SENDING}' WHERE number = ? AND destination = ?"


def review_alarms(
    database: CardDatabase, timelines: Timelines, machine: str, destinations: Sequence[str]
) -> None:
    """The caller's transaction must hold the records that have changed."""
    recording_ids = json.dumps(_live_episode(timelines, machine))
    for destination in destinations:
        rows = database.query(_DELIVERIES, recording_ids, machine, destination)
        database.execute(_DROP_WAITING, destination, machine)
        if rows and all(row["status"] in (DORMANT, Delivery.SENDING) for row in rows):
            chosen = min(rows, key=lambda row: row["status"] == DORMANT)
            database.execute(_WAKE, chosen["number"], destination)


def _live_episode(timelines: Timelines, machine: str) -> list[str]:
    """The result has the recordings of the episode of state 4 that has not ended, if any."""
    for window in timelines.widening(machine, with_other_boxes=True):
        timeline = _with_own_order_trusted(window)
        if _starts_before_live_episode(timeline):
            break
    return [
        each.reading.recording_id
        for episode in episodes(timeline, is_log_complete=False)
        if episode.kind is AlarmKind.SERVICE_NOW and not episode.ending
        for each in episode.readings
    ]


def _with_own_order_trusted(window: Window) -> Timeline:
    """A box that never learns the time must still see an episode end, or it texts only once."""
    timeline, own_ids = window.timeline, {each.record.id for each in window.own_events}
    timeline.readings = [
        replace(each, reading=replace(each.reading, recorded_at=each.at))
        if each.reading.id in own_ids
        else each
        for each in timeline.readings
    ]
    return timeline


def _starts_before_live_episode(timeline: Timeline) -> bool:
    """No episode reaches back past new parts, or past a calm reading."""
    return any(
        not timeline.cycles[-1].holds(each.at)
        or (each.is_certain and each.reading.verdict.state in (State.HEALTHY, State.EARLY_WEAR))
        for each in timeline.readings
    )
