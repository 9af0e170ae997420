"""Alarms: the watch raises and ends them, and staff acknowledge and resolve them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from faster_device.errors import FasterError
from faster_device.formats.rows import read_time, write_time
from faster_device.formats.wire.messages import Fault
from faster_device.records.cycles import Period
from faster_device.records.reading import new_id
from faster_device.records.types import ActionTaken, AlarmKind, InspectionResult, ServiceEntry, Work
from faster_device.server.alarms import notifications
from faster_device.server.alarms.episodes import MACHINE_KINDS, Ending
from faster_device.server.links.boxes import FAULT_WORDS
from faster_device.server.store import audit, service_log
from faster_device.server.store.audit import Actor
from faster_device.server.store.tables import alarms

_SECOND = timedelta(seconds=1)

IS_LIVE = alarms.c.ended_at_s.is_(None)
IS_OPEN = alarms.c.resolved_at_s.is_(None)


FINDING_WORDS = {
    InspectionResult.AS_REPORTED: "As reported",
    InspectionResult.DIFFERENT: "A different fault",
    InspectionResult.FALSE_ALARM: "False alarm",
}
ACTION_WORDS = {
    ActionTaken.PARTS_REPLACED: "Wear parts replaced",
    ActionTaken.OTHER_WORK: "Other work",
    ActionTaken.NOTHING: "Nothing",
}
ENDING_WORDS = {
    Ending.CLEARED: "Back to normal",
    Ending.PARTS_REPLACED: "Wear parts were replaced",
    Ending.NOT_REPEATED: "The repeat did not confirm it",
    Ending.WITHDRAWN: "Its cause was withdrawn",
}
_KIND_WORDS = {
    AlarmKind.SERVICE_NOW: "Service now",
    AlarmKind.UNFAMILIAR: "Unfamiliar sound",
    AlarmKind.SILENT_BOX: "Silent box",
    AlarmKind.BOX_FAULT: "Box fault",
    AlarmKind.OVERDUE_ROUTE: "Overdue route",
}
_ADVICE = {
    AlarmKind.SERVICE_NOW: "The machine was heard in state 4. Inspect its wear parts.",
    AlarmKind.UNFAMILIAR: (
        "The machine keeps sounding unlike anything its model has heard. Inspect it."
    ),
    AlarmKind.SILENT_BOX: (
        "This unattended box has stopped reporting. Check its power and its signal."
    ),
    AlarmKind.OVERDUE_ROUTE: "Machines on this route are past their interval. Walk the route.",
}


@dataclass(frozen=True)
class Alarm:
    id: int
    kind: AlarmKind
    subject: str
    """A machine's or a box's id, or a route's name."""
    detail: str
    """The fault, for a box fault."""
    recording_id: str | None
    since: datetime
    raised_at: datetime
    ended_at: datetime | None
    ending: Ending | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    comment: str | None
    resolved_at: datetime | None
    resolved_by: str | None
    finding: InspectionResult | None
    action: ActionTaken | None
    note: str | None

    @property
    def machine(self) -> str | None:
        return self.subject if self.kind in MACHINE_KINDS else None

    @property
    def words(self) -> str:
        return _KIND_WORDS[self.kind]

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.kind) or f"{FAULT_WORDS[Fault(self.detail)]}."

    @property
    def stage(self) -> str:
        return "resolved" if self.resolved_at else "acknowledged" if self.acknowledged_at else "new"


def fetch(
    connection: Connection, *conditions: ColumnElement[bool], count: int | None = None
) -> list[Alarm]:
    """Newest first."""
    query = select(alarms).where(*conditions).order_by(alarms.c.id.desc()).limit(count)
    return [_alarm(row) for row in connection.execute(query)]


def find(connection: Connection, id_: int) -> Alarm | None:
    return next(iter(fetch(connection, alarms.c.id == id_)), None)


def about(machine: str, *kinds: AlarmKind) -> ColumnElement[bool]:
    return (alarms.c.subject == machine) & alarms.c.kind.in_(kinds or MACHINE_KINDS)


def last_end(
    connection: Connection, machine: str, kind: AlarmKind, endings: Collection[Ending]
) -> datetime | None:
    query = select(func.max(alarms.c.ended_at_s)).where(about(machine, kind))
    return read_time(connection.scalar(query.where(alarms.c.ending.in_(endings))))


def found_wrong(
    connection: Connection, *conditions: ColumnElement[bool]
) -> list[tuple[Alarm, Period]]:
    """Each alarm that proved false or had another cause, and the time that the finding covers."""
    was_wrong = alarms.c.finding.in_([InspectionResult.DIFFERENT, InspectionResult.FALSE_ALARM])
    return [
        (each, Period(each.since, min(filter(None, [each.ended_at, each.resolved_at])) + _SECOND))
        for each in fetch(connection, was_wrong, *conditions)
    ]


def count_open(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(alarms).where(IS_OPEN)) or 0


def pressing(
    connection: Connection, *conditions: ColumnElement[bool]
) -> dict[str, list[AlarmKind]]:
    """By machine, the kinds that are unresolved and still going on."""
    query = select(alarms.c.subject, alarms.c.kind).where(IS_OPEN, IS_LIVE, *conditions)
    found = defaultdict(list)
    for machine, kind in connection.execute(query.where(alarms.c.kind.in_(MACHINE_KINDS))):
        found[machine].append(AlarmKind(kind))
    return found


def raise_alarm(connection: Connection, by: Actor, since: datetime, **columns: str) -> Alarm:
    row = {"detail": "", "since_s": write_time(since), "raised_at_s": by.at_s, **columns}
    alarm = _alarm(connection.execute(insert(alarms).values(row).returning(alarms)).one())
    _record(connection, alarm, by, "Raised")
    return alarm


def end(connection: Connection, alarm: Alarm, ending: Ending, at: datetime, by: Actor) -> None:
    """An alarm about a machine's real sound still waits for staff to say what they found."""
    change(connection, alarm, ended_at_s=write_time(at), ending=ending.value)
    _record(connection, alarm, by, "Ended", ENDING_WORDS[ending])
    was_mistaken = ending in (Ending.NOT_REPEATED, Ending.WITHDRAWN)
    if was_mistaken:
        notifications.cancel(connection, alarm.id)
    needs_no_finding = not alarm.machine or (was_mistaken and not alarm.acknowledged_at)
    if needs_no_finding and not alarm.resolved_at:
        change(connection, alarm, resolved_at_s=by.at_s, resolved_by=by.name)


def resume(connection: Connection, alarm: Alarm, by: Actor) -> Alarm:
    """What staff found stays found, but an alarm that resolved itself is open again."""
    reopened = {} if alarm.finding else {"resolved_at_s": None, "resolved_by": None}
    _record(connection, alarm, by, "Resumed", "What ended it was undone")
    return change(connection, alarm, ended_at_s=None, ending=None, **reopened)


def change(connection: Connection, alarm: Alarm, **columns: object) -> Alarm:
    changed = update(alarms).where(alarms.c.id == alarm.id).values(columns)
    return _alarm(connection.execute(changed.returning(alarms)).one())


def acknowledge(connection: Connection, alarm: Alarm, comment: str, by: Actor) -> None:
    if alarm.stage != "new":
        raise FasterError(f"This alarm is already {alarm.stage}", "Its history is below.")
    change(connection, alarm, acknowledged_at_s=by.at_s, acknowledged_by=by.name, comment=comment)
    _record(connection, alarm, by, "Acknowledged", comment)


def resolve(
    connection: Connection,
    alarm: Alarm,
    finding: InspectionResult,
    action: ActionTaken,
    note: str,
    done_at: datetime | None,
    by: Actor,
) -> None:
    """Work on a machine also goes into the service log."""
    if alarm.stage != "acknowledged":
        raise FasterError(f"This alarm is {alarm.stage}", "Only an acknowledged one is resolved.")
    if finding is InspectionResult.DIFFERENT and not note:
        raise FasterError("The details are empty", "Say what the fault was.")
    resolution = {"finding": finding.value, "action": action.value, "note": note}
    change(connection, alarm, resolved_at_s=by.at_s, resolved_by=by.name, **resolution)
    why = f"{FINDING_WORDS[finding]}. Done: {ACTION_WORDS[action].lower()}. {note}".strip()
    _record(connection, alarm, by, "Resolved", why)
    if not alarm.machine:
        return
    audit.note_change(connection, alarm.machine)
    when = done_at or service_log.just_now(connection, alarm.machine, by)
    entry = ServiceEntry(new_id(), alarm.machine, when, Work.OTHER, note=note or None)
    if action is ActionTaken.OTHER_WORK:
        service_log.add(connection, entry, by)
    elif action is ActionTaken.PARTS_REPLACED and (
        done_at or alarm.ending is not Ending.PARTS_REPLACED
    ):
        worn = {
            InspectionResult.FALSE_ALARM: False,
            InspectionResult.AS_REPORTED: alarm.kind is AlarmKind.SERVICE_NOW or None,
        }
        entry = replace(entry, work=Work.PARTS_REPLACED, found_worn=worn.get(finding))
        service_log.add(connection, entry, by)


def _record(connection: Connection, alarm: Alarm, by: Actor, verb: str, why: str = "") -> None:
    what = f"{verb} alarm {alarm.id} ({alarm.words}: {alarm.subject})"
    audit.record(connection, by, what, why, alarm.machine)


def _alarm(row: Row[Any]) -> Alarm:
    return Alarm(
        row.id,
        AlarmKind(row.kind),
        row.subject,
        row.detail,
        row.recording_id,
        datetime.fromtimestamp(row.since_s, UTC),
        datetime.fromtimestamp(row.raised_at_s, UTC),
        read_time(row.ended_at_s),
        row.ending and Ending(row.ending),
        read_time(row.acknowledged_at_s),
        row.acknowledged_by,
        row.comment,
        read_time(row.resolved_at_s),
        row.resolved_by,
        row.finding and InspectionResult(row.finding),
        row.action and ActionTaken(row.action),
        row.note,
    )
