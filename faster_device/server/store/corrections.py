"""Voiding and moving readings and service entries. What was sent is never changed or erased."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping, insert, select, update

from faster_device.errors import FasterError
from faster_device.records.reading import new_id
from faster_device.server.store import audit, history
from faster_device.server.store.audit import Actor
from faster_device.server.store.database import Database
from faster_device.server.store.standing import Columns, deciding, settle
from faster_device.server.store.tables import corrections, readings, services


def correct(database: Database, target_id: str, moved_to: str | None, why: str, by: Actor) -> None:
    """Staff void a reading or an entry, or put it with a machine, which also restores it."""
    with database.reading() as connection:
        target = _reading(connection, target_id) or _entry(connection, target_id)
    if target is None:
        raise FasterError("There is no such reading or entry", "Reload the page.")
    with database.writing(target["device"] or "") as connection:
        add_by_staff(connection, target_id, moved_to, why, by)


def add_by_staff(
    connection: Connection, target_id: str, moved_to: str | None, why: str, by: Actor
) -> None:
    if not why:
        raise FasterError("The reason is empty", "Say why, for the audit log.")
    row = {"id": new_id(), "target_id": target_id, "moved_to": moved_to, "device": None}
    connection.execute(
        insert(corrections).values(**row, counter=0, who=by.name, reason=why, at_s=by.at_s)
    )
    apply(connection, row | {"reason": why}, by)


def apply(connection: Connection, correction: Columns, by: Actor) -> None:
    """Log a stored correction, and act on it if its target has arrived."""
    id_, moved_to = correction["target_id"], correction["moved_to"]
    reading, entry = _reading(connection, id_), _entry(connection, id_)
    target = reading or entry
    if target and correction["device"] not in (None, target["device"]):
        return  # A box's key writes only that box's own.
    name = f"{'the service entry' if entry else 'the reading' if reading else 'the record'} {id_}"
    machine = target["machine"] if target else moved_to
    if moved_to is None:
        what = f"Voided {name}"
    else:
        what = (
            f"Restored {name}" if target and moved_to == machine else f"Moved {name} to {moved_to}"
        )
    audit.record(connection, by, what, correction["reason"], machine)
    if reading:
        settle_reading(connection, id_)
    elif entry:
        settle_entry(connection, id_)


def settle_reading(connection: Connection, reading_id: str) -> None:
    """Decide afresh for every reading of this one's recording."""
    analyses = analyses_with(connection, reading_id)
    settled = settle(analyses, made_to(connection, [each["id"] for each in analyses]))
    for id_, columns in settled.items():
        connection.execute(update(readings).where(readings.c.id == id_).values(dict(columns)))
    audit.note_change(connection, *{each["machine"] for each in (*analyses, *settled.values())})


def settle_entry(connection: Connection, entry_id: str) -> None:
    [entry] = connection.execute(select(services).where(services.c.id == entry_id)).mappings()
    correction = deciding(made_to(connection, [entry_id]), entry["device"])
    machine = (correction and correction["moved_to"]) or entry["sent_machine"]
    is_void = correction is not None and correction["moved_to"] is None
    change = update(services).where(services.c.id == entry_id)
    connection.execute(change.values(machine=machine, is_void=is_void))
    audit.note_change(connection, *{machine, entry["machine"]})


def analyses_with(connection: Connection, reading_id: str) -> Sequence[RowMapping]:
    """The same box's readings of the same recording, this one included."""
    this = connection.execute(select(readings).where(readings.c.id == reading_id)).one()
    alike = history.of_recording(this.recording_id), readings.c.device == this.device
    query = select(readings).where(*alike)
    return connection.execute(query.order_by(readings.c.arrival)).mappings().all()


def made_to(connection: Connection, ids: Sequence[str]) -> Sequence[RowMapping]:
    query = select(corrections).where(corrections.c.target_id.in_(ids))
    return connection.execute(query.order_by(corrections.c.arrival)).mappings().all()


def _reading(connection: Connection, id_: str) -> RowMapping | None:
    return connection.execute(select(readings).where(readings.c.id == id_)).mappings().first()


def _entry(connection: Connection, id_: str) -> RowMapping | None:
    return connection.execute(select(services).where(services.c.id == id_)).mappings().first()
