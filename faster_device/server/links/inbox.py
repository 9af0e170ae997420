"""Storing what boxes send, once each, whether it comes by network or by stick."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, timedelta

from sqlalchemy import Connection, Table, bindparam, exists, or_, update
from sqlalchemy.dialects import postgresql, sqlite

from faster_device.errors import ProtocolError
from faster_device.formats.rows import write_marks, write_time, write_verdict
from faster_device.formats.wire import protocol
from faster_device.formats.wire.messages import Heartbeat, Message
from faster_device.formats.wire.protocol import Disposition
from faster_device.records.reading import Reading
from faster_device.records.types import Correction, ServiceEntry
from faster_device.server.links import boxes
from faster_device.server.store import audit, corrections, service_log
from faster_device.server.store.audit import Actor
from faster_device.server.store.database import Database, Prepared
from faster_device.server.store.standing import Columns, settle
from faster_device.server.store.tables import changes, devices, heartbeats, readings, services
from faster_device.server.store.tables import corrections as correction_rows

UNSIGNED = "unsigned"
UNREADABLE = "unreadable"

_FURTHEST_AHEAD = timedelta(minutes=15)
_MESSAGES_A_COMMIT = 200  # Boxes on the network get their turn between commits.

_others = readings.alias("others")
_HAS_COMPANY = or_(
    exists().where(
        _others.c.recording_id == bindparam("own"), _others.c.id != _others.c.recording_id
    ),
    exists().where(correction_rows.c.target_id == bindparam("own")),
)


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        insert = sqlite.insert if database.is_sqlite else postgresql.insert
        self._inserts = {
            table: insert(table).on_conflict_do_nothing().returning(table.c.id)
            for table in (services, correction_rows, heartbeats)
        }
        values: dict[str, object] = {
            name: bindparam(name) for name in set(readings.c.keys()) - {"arrival"}
        }
        new_reading = insert(readings).values(values).on_conflict_do_nothing()
        self._insert_reading = Prepared(database, new_reading.returning(_HAS_COMPANY))
        change = insert(changes).values(machine=bindparam("machine")).inline()
        self._note_change = Prepared(database, change)
        heard = update(devices).where(devices.c.id == bindparam("box"))
        self._note_heard = Prepared(database, heard.values(heard_at_s=bindparam("at")))
        self._key = Prepared(database, boxes.KEY)

    def key_that_signed(self, request: protocol.Request) -> str | None:
        with closing(self._database.engine.raw_connection()) as connection:
            key: str | None = self._key.run(connection, {"id": request.device})
        return key if key and request.is_signed_with(key) else None

    def receive(self, box: str, message: Message) -> Disposition:
        """From the network. Only a new message is a sign of life: anyone can repeat an old one."""
        with self._database.writing(box) as connection:
            if not self._store(connection, box, message):
                return Disposition.DUPLICATE
            self._note_heard.run(connection.connection, {"box": box, "at": self._database.now_s()})
        return Disposition.STORED

    def import_lines(self, lines: Iterable[str], by: Actor) -> Counter[str]:
        """Signed requests from a stick. Counts them by disposition, UNSIGNED and UNREADABLE."""
        tally: Counter[str] = Counter()
        messages: dict[str, list[Message]] = defaultdict(list)
        for line in filter(None, map(str.strip, lines)):
            try:
                request = protocol.read_request(line)
                if self.key_that_signed(request):
                    messages[request.device].append(protocol.read_message(request, None))
                else:
                    tally[UNSIGNED] += 1
            except ProtocolError:
                tally[UNREADABLE] += 1
        for box, sent in messages.items():
            for start in range(0, len(sent), _MESSAGES_A_COMMIT):
                with self._database.writing(box) as connection:
                    if not start:
                        audit.record(connection, by, f"Imported a stick of the box {box}")
                    for message in sent[start : start + _MESSAGES_A_COMMIT]:
                        is_new = self._store(connection, box, message)
                        tally[Disposition.STORED if is_new else Disposition.DUPLICATE] += 1
        return tally

    def _store(self, connection: Connection, box: str, message: Message) -> bool:
        """Whether it was new. A known id changes nothing, except to fill in an unknown time."""
        by = Actor(f"(box {box})", self._database.now())
        match message:
            case Reading():
                return self._store_reading(connection, message, by)
            case ServiceEntry():
                return self._store_entry(connection, message, by)
            case Correction():
                return self._store_correction(connection, message, by)
            case Heartbeat():
                row = asdict(message) | {"faults": " ".join(sorted(message.faults))}
                if is_new := self._insert(connection, heartbeats, row | {"received_at_s": by.at_s}):
                    audit.note_change(connection)
                return is_new
        raise ProtocolError("The kind is not stored", "Update the server.")

    def _store_reading(self, connection: Connection, reading: Reading, by: Actor) -> bool:
        row = reading_row(reading, by.at)
        has_company = self._insert_reading.run(connection.connection, {**row, "own": reading.id})
        if is_new := has_company is not None:
            self._note_change.run(connection.connection, {"machine": reading.machine})
            is_unsettled = has_company or reading.id != reading.recording_id
        else:
            is_unsettled = _fill_in_time(connection, readings, "recorded_at_s", row)
        if is_unsettled:
            corrections.settle_reading(connection, reading.id)
        return is_new

    def _store_entry(self, connection: Connection, entry: ServiceEntry, by: Actor) -> bool:
        row = service_log.entry_row(entry, by)
        row["happened_at_s"] = _believed_s(entry.happened_at, by.at)
        if is_new := self._insert(connection, services, row):
            audit.record(connection, by, service_log.logged(entry), machine=entry.machine)
        if is_new or _fill_in_time(connection, services, "happened_at_s", row):
            corrections.settle_entry(connection, entry.id)
        return is_new

    def _store_correction(self, connection: Connection, correction: Correction, by: Actor) -> bool:
        row = asdict(correction) | {"who": by.name, "reason": "", "at_s": by.at_s}
        del row["received_at"]
        if is_new := self._insert(connection, correction_rows, row):
            corrections.apply(connection, row, by)
        return is_new

    def _insert(self, connection: Connection, table: Table, row: Columns) -> bool:
        return connection.execute(self._inserts[table], row).first() is not None


def reading_row(reading: Reading, received_at: datetime) -> Columns:
    """As it stands when nothing else is known of its recording."""
    row = {
        "id": reading.id,
        "recording_id": reading.recording_id,
        "device": reading.device,
        "sent_machine": reading.machine,
        "counter": reading.counter,
        "recorded_at_s": _believed_s(reading.recorded_at, received_at),
        "received_at_s": write_time(received_at),
        "model_id": reading.model_id,
        "marks": write_marks(reading.marks),
        **write_verdict(reading.verdict),
    }
    return {**row, **settle([row], [])[reading.id]}


def _believed_s(when: datetime | None, received_at: datetime) -> int | None:
    """A time from the future would pass for the newest until it came."""
    return write_time(when) if when and when <= received_at + _FURTHEST_AHEAD else None


def _fill_in_time(connection: Connection, table: Table, column: str, row: Columns) -> bool:
    if (time_s := row[column]) is None:
        return False
    undated = update(table).where(
        table.c.id == row["id"],
        table.c.device == row["device"],
        table.c[column].is_(None),
        # A time that was not believed on arrival does not become true when it is replayed.
        table.c.received_at_s >= time_s - _FURTHEST_AHEAD.total_seconds(),
    )
    return connection.execute(undated.values({column: time_s})).rowcount > 0
