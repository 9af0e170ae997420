"""The alarms about boxes and routes follow the plant as it is now."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection

from faster_device.formats.wire.protocol import HEARTBEAT_INTERVAL_S
from faster_device.records.episodes import Ending
from faster_device.records.types import AlarmKind
from faster_device.server.alarms import alarms
from faster_device.server.alarms.alarms import Announce
from faster_device.server.links import boxes
from faster_device.server.machines import summary
from faster_device.server.machines.list_store import Listing
from faster_device.server.machines.status import is_overdue
from faster_device.server.store.audit import Actor

_Episode = tuple[AlarmKind, str, str]


def review(
    connection: Connection,
    listing: Listing,
    must_wait: Mapping[AlarmKind, bool],
    by: Actor,
    announce: Announce,
) -> None:
    """The review also withdraws each alarm whose machine, route or box is no longer watched."""
    live = {(a.kind, a.subject, a.detail): a for a in alarms.fetch(connection, alarms.IS_LIVE)}
    reporting = _reporting_boxes(connection, listing)
    present = dict(_box_episodes(connection, listing, reporting, by.at))
    present |= _route_episodes(connection, listing, by.at)
    for (kind, subject, detail), since in present.items():
        if (kind, subject, detail) not in live and not must_wait.get(kind):
            alarm = alarms.raise_alarm(connection, by, kind, subject, since, detail=detail)
            announce(connection, alarm, by.at)
    for episode, alarm in live.items():
        if alarm.machine:
            is_watched = alarm.machine in listing.machines
        elif alarm.kind is AlarmKind.OVERDUE_ROUTE:
            is_watched = any(route.name == alarm.subject for route in listing.plant.routes)
        else:
            is_watched = alarm.subject in reporting
        if not is_watched:
            alarms.end(connection, alarm, Ending.WITHDRAWN, by.at, by)
        elif not alarm.machine and episode not in present:
            alarms.end(connection, alarm, Ending.CLEARED, by.at, by)


def _reporting_boxes(connection: Connection, listing: Listing) -> dict[str, boxes.KnownBox]:
    """A box without a key or a network can never send the heartbeat that ends an alarm."""
    by_stick = {box.id for box in listing.plant.boxes if box.network == "none"}
    return {b.id: b for b in boxes.all_boxes(connection) if b.has_key and b.id not in by_stick}


def _box_episodes(
    connection: Connection, listing: Listing, reporting: Mapping[str, boxes.KnownBox], now: datetime
) -> Iterator[tuple[_Episode, datetime]]:
    listed = {box.id: box for box in listing.plant.boxes}
    for box in reporting.values():
        entry = listed.get(box.id)
        machine = entry and entry.unattended_at
        planned_s = entry.every_min * 60 if entry and machine else None
        every_s = box.health.schedule_s if box.health else planned_s
        if not (every_s and box.heard_at and now - box.heard_at > longest_silence(every_s)):
            continue
        # It may be switched off along with its machine.
        if not (machine and summary.summary_of(connection, machine, now).out_of_service_since):
            yield (AlarmKind.SILENT_BOX, box.id, ""), box.heard_at
    for id_, fault in sorted(boxes.lasting_faults(connection)):
        if id_ in reporting:
            yield (AlarmKind.BOX_FAULT, id_, fault.value), now


def longest_silence(schedule_s: int) -> timedelta:
    """An unattended box sends a reading or a heartbeat, whichever falls due first."""
    return timedelta(seconds=3 * max(min(schedule_s, HEARTBEAT_INTERVAL_S), 1200))


def _route_episodes(
    connection: Connection, listing: Listing, now: datetime
) -> dict[_Episode, datetime]:
    summaries = summary.all_summaries(connection) if listing.plant.routes else {}
    return {
        (AlarmKind.OVERDUE_ROUTE, route.name, ""): now
        for route in listing.plant.routes
        if any(
            is_overdue(listing.machines[id_], summaries[id_], now)
            for id_ in route.machines
            if id_ in summaries
        )
    }
