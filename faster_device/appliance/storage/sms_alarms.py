"""Each number gets one SMS for each episode in which this box has heard state 4 or danger.

Every such live reading has a dormant delivery to each number. Whenever the records change, one is
woken for each episode that is going on or has worsened, and any others that wait fall dormant.
"""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from faster_device.appliance.parcels import Delivery
from faster_device.appliance.storage.database import CardDatabase
from faster_device.appliance.storage.timelines import Timelines, Window
from faster_device.records.episodes import Episode, episodes
from faster_device.records.findings import Severity
from faster_device.records.reading import State, Verdict
from faster_device.records.timeline import PlacedReading, Timeline
from faster_device.records.types import ActionTaken, InspectionResult, Resolution

DORMANT = "dormant"

_DELIVERIES = """
SELECT number, about_id, status FROM records CROSS JOIN deliveries USING (number)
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
    for window in timelines.widening(machine, with_other_boxes=True):
        timeline = _with_own_order_trusted(window)
        if _starts_before_live_episodes(timeline):
            break
    live = [each for each in episodes(timeline, is_log_complete=False) if not each.ending]
    for destination in destinations:
        due = [_delivery_due(database, timeline, each, machine, destination) for each in live]
        database.execute(_DROP_WAITING, destination, machine)
        for number in filter(None, due):
            database.execute(_WAKE, number, destination)


def _delivery_due(
    database: CardDatabase, timeline: Timeline, episode: Episode, machine: str, destination: str
) -> int | None:
    """The result is the number of the delivery that should be waiting, if any should."""
    recording_ids = json.dumps([each.reading.recording_id for each in episode.readings])
    rows = database.query(_DELIVERIES, recording_ids, machine, destination)
    texted = {row["about_id"] for row in rows if row["status"] not in (DORMANT, Delivery.SENDING)}
    if texted:
        worse = _worse_than_texted(timeline, episode, texted)
        rows = [row for row in rows if row["about_id"] in worse]
    return min(rows, key=lambda row: row["status"] == DORMANT)["number"] if rows else None


def _worse_than_texted(timeline: Timeline, episode: Episode, texted: set[str]) -> set[str]:
    """An SMS answers for the readings up to its own, as a resolution by staff does.

    So the rule that raises a resolved alarm again also finds the recordings to text again.
    """
    last = next(each for each in reversed(episode.readings) if each.reading.recording_id in texted)
    answer = Resolution(
        id=last.reading.id,
        machine=last.reading.machine,
        kind=episode.kind,
        recording_id=last.reading.recording_id,
        heard_from=last.at,
        heard_until=last.at,
        finding=InspectionResult.AS_REPORTED,
        action=ActionTaken.NOTHING,
        rests_on_replacement=False,
        counter=0,
    )
    answered = copy(timeline)
    answered.readings, answered.resolutions = list(map(_with_severity, episode.readings)), [answer]
    _, *worsened = episodes(answered, is_log_complete=False)
    return {each.reading.recording_id for later in worsened for each in later.readings}


def _with_severity(placed: PlacedReading) -> PlacedReading:
    """Release 0.1.0 gave no severity, and the warning that a state 4 now has is no worsening."""
    verdict = replace(
        placed.reading.verdict, severity=placed.reading.verdict.severity or Severity.WARNING
    )
    return replace(placed, reading=replace(placed.reading, verdict=verdict))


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


def _starts_before_live_episodes(timeline: Timeline) -> bool:
    """No episode reaches back past new parts, or past a calm reading."""
    return any(
        not timeline.cycles[-1].holds(each.at)
        or (each.is_certain and _is_calm(each.reading.verdict))
        for each in timeline.readings
    )


def _is_calm(verdict: Verdict) -> bool:
    is_unworn = verdict.state in (State.HEALTHY, State.EARLY_WEAR)
    return verdict.severity is Severity.NONE or (is_unworn and not verdict.is_warning)
