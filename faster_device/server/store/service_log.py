"""The one service log, fed by boxes and by staff, and the notes kept beside it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from faster_device.errors import FasterError
from faster_device.formats.rows import read_time, write_time
from faster_device.records.reading import new_id
from faster_device.records.types import ServiceEntry, Work
from faster_device.server.store import audit, corrections, history
from faster_device.server.store.audit import Actor
from faster_device.server.store.tables import notes, services

WORK_WORDS = {
    Work.PARTS_REPLACED: "Wear parts replaced",
    Work.OTHER: "Other work",
    Work.OUT_OF_SERVICE: "Out of service",
    Work.BACK_IN_SERVICE: "Back in service",
    Work.NEW_MICROPHONE: "New microphone",
}

_EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class StoredEntry:
    entry: ServiceEntry
    who: str
    is_void: bool


def log_of(connection: Connection, machine: str | None = None) -> list[StoredEntry]:
    """Newest first, after those with no time. Voided entries are included."""
    query = select(services).order_by(services.c.happened_at_s.desc().nulls_first(), services.c.id)
    if machine:
        query = query.where(services.c.machine == machine)
    return [_logged(row) for row in connection.execute(query)]


def find(connection: Connection, entry_id: str) -> StoredEntry | None:
    row = connection.execute(select(services).where(services.c.id == entry_id)).first()
    return _logged(row) if row else None


def standing(log: Iterable[StoredEntry]) -> list[ServiceEntry]:
    return [each.entry for each in log if not each.is_void]


def add(connection: Connection, entry: ServiceEntry, by: Actor, why: str = "") -> None:
    """An entry by staff."""
    connection.execute(insert(services), entry_row(entry, by))
    audit.record(connection, by, logged(entry), why or entry.note or "", entry.machine)
    audit.note_change(connection, entry.machine)


def redate(connection: Connection, id_: str, when: datetime, why: str, by: Actor) -> None:
    """As on a box: the entry is voided, and another takes its place."""
    if not (old := find(connection, id_)) or old.is_void:
        raise FasterError("This entry has been undone", "Restore it first.")
    corrections.add_by_staff(connection, id_, None, why, by)
    add(connection, replace(old.entry, id=new_id(), happened_at=when, device=None), by, why)


def just_now(connection: Connection, machine: str, by: Actor) -> datetime:
    """Work logged now follows every reading so far, even from a box whose clock is ahead."""
    newest = history.first(connection, history.dated(machine))
    return max(by.at, newest.at + timedelta(seconds=1)) if newest else by.at


def checked_time(when: datetime, now: datetime) -> datetime:
    if not _EARLIEST <= when <= now:
        raise FasterError(
            "That time is in the future, or too long ago", "Log work once it has been done."
        )
    return when


def logged(entry: ServiceEntry) -> str:
    when = entry.happened_at
    time = f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if when else "an unknown time"
    return f"Logged “{WORK_WORDS[entry.work]}” at {time}"


def entry_row(entry: ServiceEntry, by: Actor) -> dict[str, Any]:
    return {
        "id": entry.id,
        "sent_machine": entry.machine,
        "machine": entry.machine,
        "happened_at_s": write_time(entry.happened_at),
        "work": entry.work.value,
        "found_worn": entry.found_worn,
        "device": entry.device,
        "note": entry.note,
        "who": by.name,
        "received_at_s": by.at_s,
        "is_void": False,
    }


def add_note(connection: Connection, machine: str, text: str, by: Actor) -> None:
    if not text:
        raise FasterError("The note is empty", "Type something first.")
    connection.execute(insert(notes).values(machine=machine, at_s=by.at_s, who=by.name, text=text))
    audit.record(connection, by, "Added a note", text, machine)


def notes_of(connection: Connection, machine: str) -> list[Row[Any]]:
    query = select(notes).where(notes.c.machine == machine).order_by(notes.c.id.desc())
    return list(connection.execute(query))


def _logged(row: Row[Any]) -> StoredEntry:
    when, work = read_time(row.happened_at_s), Work(row.work)
    entry = ServiceEntry(row.id, row.machine, when, work, row.found_worn, row.device, row.note)
    return StoredEntry(entry, row.who, row.is_void)
