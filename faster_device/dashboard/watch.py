"""Everything that follows from a change or from time passing: summaries, alarms, notifications.

Ingest only leaves word of a change. The work is done here, off the boxes' path.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from math import inf
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, delete, func, select

from faster_device.dashboard import alarms, boxes, notifications, service_log, sound_alarms, summary
from faster_device.dashboard.alarms import Alarm
from faster_device.dashboard.audit import AUTOMATIC, Actor
from faster_device.dashboard.database import Database
from faster_device.dashboard.episodes import Ending, Kind, longest_silence
from faster_device.dashboard.plant_store import Listing, PlantStore
from faster_device.dashboard.status import is_overdue
from faster_device.dashboard.tables import changes
from faster_device.formats.cycles import cycles, outages
from faster_device.formats.plant import MOST_MACHINES, Machine, Plant, usual_zone

_CLOCK_CHECK = timedelta(minutes=1)
_TIME_TO_RECONNECT = timedelta(minutes=30)
"""After the server was down, boxes that are backing off get this long to be heard again."""
_SHORTEST_REST_S = 2.0
_REST_PER_WORK = 9  # So a flood of readings gives the watch a tenth of the process at most.

_Episode = tuple[Kind, str, str]

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, database: Database, plant: PlantStore, public_url: str | None) -> None:
        self._database, self._plant, self._public_url = database, plant, public_url
        self._started_at = database.now()
        self._checked_at: datetime | None = None

    def catch_up(self, budget_s: float = inf, first: str | None = None) -> int:
        """Review what has changed, and give the number of machines that had to wait."""
        deadline_s = time.monotonic() + budget_s
        pending, unlisted = self._pending()
        if unlisted:
            self._plant.edit(lambda plant: _with_machines(plant, unlisted), self._actor())
        machines = sorted(filter(None, pending), key=lambda machine: machine != first)
        waiting = len(machines)
        for machine in machines:
            with self._database.writing() as connection:
                if _take(connection, machine):
                    self._review(connection, machine)
            waiting -= 1
            if time.monotonic() > deadline_s:
                break
        now = self._database.now()
        if pending or not self._checked_at or abs(now - self._checked_at) >= _CLOCK_CHECK:
            with self._database.writing() as connection:
                _take(connection, None)
                self._review_boxes_and_routes(connection, are_summaries_fresh=not waiting)
            self._checked_at = now
        return waiting

    @contextmanager
    def running(self) -> Iterator[None]:
        """Two threads, so that a hanging mail server cannot hold up an alarm."""
        stop = threading.Event()

        def review() -> float:
            started_s = time.monotonic()
            self.catch_up(budget_s=_SHORTEST_REST_S / _REST_PER_WORK)
            return _REST_PER_WORK * (time.monotonic() - started_s)

        def deliver() -> float:
            notifications.deliver(self._database)
            return 0

        threads = [
            threading.Thread(target=_repeat, args=(job, stop), daemon=True)
            for job in (review, deliver)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join(_SHORTEST_REST_S)

    def _pending(self) -> tuple[list[str | None], list[str]]:
        """What has changed, longest waiting first, and the machines among that not yet listed."""
        query = (
            select(changes.c.machine).group_by(changes.c.machine).order_by(func.min(changes.c.id))
        )
        with self._database.reading() as connection:
            pending = list(connection.scalars(query))
            listed = self._plant.listing(connection).machines
        return pending, [machine for machine in pending if machine and machine not in listed]

    def _actor(self) -> Actor:
        return Actor(AUTOMATIC, self._database.now())

    def _review(self, connection: Connection, machine: str) -> None:
        if machine in self._plant.listing(connection).machines:
            by, log = self._actor(), service_log.standing(service_log.log_of(connection, machine))
            periods = cycles(log), outages(log)
            summary.refresh(connection, machine, *periods, by.at)
            sound_alarms.review(connection, machine, *periods, by, self._announce)

    def _review_boxes_and_routes(
        self, connection: Connection, *, are_summaries_fresh: bool
    ) -> None:
        by, listing = self._actor(), self._plant.listing(connection)
        live = {(a.kind, a.subject, a.detail): a for a in alarms.fetch(connection, alarms.IS_LIVE)}
        present = dict(_box_episodes(connection, listing, by.at))
        present |= _route_episodes(connection, listing, by.at)
        must_wait = {
            Kind.SILENT_BOX: abs(by.at - self._started_at) < _TIME_TO_RECONNECT,
            Kind.OVERDUE_ROUTE: not are_summaries_fresh,
        }
        for (kind, subject, detail), since in present.items():
            if (kind, subject, detail) in live or must_wait.get(kind):
                continue
            columns = {"kind": kind.value, "subject": subject, "detail": detail}
            self._announce(connection, alarms.raise_alarm(connection, by, since, **columns), by.at)
        for episode, alarm in live.items():
            if alarm.machine and alarm.machine not in listing.machines:
                alarms.end(connection, alarm, Ending.WITHDRAWN, by.at, by)
            elif not alarm.machine and episode not in present:
                alarms.end(connection, alarm, Ending.CLEARED, by.at, by)

    def _announce(self, connection: Connection, alarm: Alarm, due_at: datetime) -> None:
        listing = self._plant.listing(connection)
        machine = listing.machines.get(alarm.machine or "")
        zone = machine.zone if machine else ZoneInfo(listing.usual_zone)
        facts = {
            "Machine": machine and machine.id,
            "Asset tag": machine and machine.asset_tag,
            "Site": machine and machine.site,
            "Since": f"{alarm.since.astimezone(zone):%d %b %Y %H:%M %Z}",
            "Alarm": f"{self._public_url}/alarms/{alarm.id}" if self._public_url else alarm.id,
        }
        body = "\n".join(
            [alarm.advice, *(f"{name}: {fact}" for name, fact in facts.items() if fact)]
        )
        title = f"{alarm.words}: {machine.title if machine else alarm.subject}"
        notifications.queue(connection, title, body, int(due_at.timestamp()), alarm.id)


def _repeat(job: Callable[[], float], stop: threading.Event) -> None:
    rest_s = 0.0
    while not stop.wait(max(rest_s, _SHORTEST_REST_S)):
        try:
            rest_s = job()
        except Exception:  # A database that is briefly away must not end alarms for good.
            log.exception("The watch failed, and will try again.")


def _take(connection: Connection, machine: str | None) -> bool:
    """False if another thread or process has already dealt with it."""
    return connection.execute(delete(changes).where(changes.c.machine == machine)).rowcount > 0


def _with_machines(plant: Plant, ids: list[str]) -> Plant:
    """A reading of a machine that nobody listed must still be seen."""
    known, zone = {machine.id for machine in plant.machines}, usual_zone(plant.machines)
    new = [Machine(id=id_, time_zone=zone) for id_ in ids if id_ not in known]
    return plant.changed(machines=[*plant.machines, *new][:MOST_MACHINES])


def _box_episodes(
    connection: Connection, listing: Listing, now: datetime
) -> Iterator[tuple[_Episode, datetime]]:
    listed = {box.id: box for box in listing.plant.boxes}
    # One that has lost its key or its network can never send the heartbeat that ends an alarm.
    by_stick = {box.id for box in listed.values() if box.network == "none"}
    keyed = {b.id: b for b in boxes.all_boxes(connection) if b.has_key and b.id not in by_stick}
    for box in keyed.values():
        entry = listed.get(box.id)
        machine = entry and entry.unattended_at
        planned_s = entry.every_min * 60 if entry and machine else None
        every_s = box.health.schedule_s if box.health else planned_s
        if not (every_s and box.heard_at and now - box.heard_at > longest_silence(every_s)):
            continue
        # It may be switched off along with its machine.
        if not (machine and summary.summary_of(connection, machine, now).out_of_service_since):
            yield (Kind.SILENT_BOX, box.id, ""), box.heard_at
    for id_, fault in sorted(boxes.lasting_faults(connection)):
        if id_ in keyed:
            yield (Kind.BOX_FAULT, id_, fault.value), now


def _route_episodes(
    connection: Connection, listing: Listing, now: datetime
) -> dict[_Episode, datetime]:
    summaries = summary.all_summaries(connection) if listing.plant.routes else {}
    return {
        (Kind.OVERDUE_ROUTE, route.name, ""): now
        for route in listing.plant.routes
        if any(
            is_overdue(listing.machines[id_], summaries[id_], now)
            for id_ in route.machines
            if id_ in summaries
        )
    }
