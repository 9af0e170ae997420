"""Every message that the box has made, and its delivery to each destination.

Safe to use from any thread.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from pydantic import TypeAdapter

from faster_device.appliance.sending.destinations import Dashboard, Sms, destinations_in
from faster_device.appliance.sending.episodes import USUAL, Occasion, closes_episode, opens_episode
from faster_device.appliance.sending.parcels import Delivery, Parcel, Receipt
from faster_device.appliance.storage.clock import BoxClock
from faster_device.appliance.storage.database import Database
from faster_device.formats.rows import read_time, write_time
from faster_device.formats.settings.schema import Settings
from faster_device.formats.wire import protocol
from faster_device.formats.wire.messages import Message
from faster_device.formats.wire.payloads import MESSAGE_TYPES, kind_of
from faster_device.records.reading import Reading
from faster_device.records.types import Correction, ServiceEntry, time_of, with_time

_FAILURES_PER_TURN = 3
_TURN = f"failures / {_FAILURES_PER_TURN}"
_PAGE = 1000
# SQLite uses a partial index only for queries that repeat its condition.
_PENDING, _REFUSED = f"status = '{Delivery.SENDING}'", f"status = '{Delivery.REFUSED}'"
_SCHEMA = (
    """TABLE IF NOT EXISTS outbox (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        body TEXT NOT NULL,
        boot_id TEXT,
        started_s REAL,
        recorded_at_s INTEGER
    )""",
    "INDEX IF NOT EXISTS outbox_by_boot ON outbox (boot_id, recorded_at_s)",
    """TABLE IF NOT EXISTS outbox_deliveries (
        number INTEGER NOT NULL REFERENCES outbox,
        destination TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'sending',
        problem TEXT,
        failures INTEGER NOT NULL DEFAULT 0,
        strikes INTEGER NOT NULL DEFAULT 0,
        unanswered INTEGER NOT NULL DEFAULT 0,
        stamp_s INTEGER,
        PRIMARY KEY (number, destination)
    ) WITHOUT ROWID""",
    f"""INDEX IF NOT EXISTS outbox_queue ON outbox_deliveries (destination, {_TURN}, number)
        WHERE {_PENDING}""",
    f"INDEX IF NOT EXISTS outbox_pending ON outbox_deliveries (number, destination) "
    f"WHERE {_PENDING}",
    f"INDEX IF NOT EXISTS outbox_refused ON outbox_deliveries (number, destination) "
    f"WHERE {_REFUSED}",
    """UNIQUE INDEX IF NOT EXISTS outbox_stamps ON outbox_deliveries (destination, stamp_s)
        WHERE stamp_s IS NOT NULL""",
    "TABLE IF NOT EXISTS outbox_episodes (machine TEXT PRIMARY KEY, reading_id TEXT NOT NULL)",
)
_THIS_DELIVERY = "number = :number AND destination = :destination"
_NOT_SENT = {"verdict": {"message"}}
_JSON: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(t) for kind, t in MESSAGE_TYPES.items()}


class Outbox:
    def __init__(self, database: Database, clock: BoxClock, settings: Settings) -> None:
        self.destinations = destinations_in(settings)
        self.holds: dict[str, str] = {}
        """By destination, why everything for it has to wait."""
        self._database = database
        self._clock = clock
        self._settings = settings
        self._names = [each.name for each in self.destinations]
        # What was queued for a destination that is gone counts for nothing until it is back.
        self._is_current = f"+destination IN ({', '.join('?' * len(self._names))})"
        self._dashboard = next((d.name for d in self.destinations if isinstance(d, Dashboard)), "")
        with database.transaction() as connection:
            for statement in _SCHEMA:
                connection.execute(f"CREATE {statement}")

    def add(
        self,
        connection: sqlite3.Connection,
        message: Message,
        boot_id: str | None = None,
        started_s: float | None = None,
        occasion: Occasion = USUAL,
    ) -> None:
        """Queue a message inside the caller's transaction. A known id changes nothing.

        `boot_id` and `started_s` say when it happened, so that it can be dated later.
        """
        kind, when = kind_of(message), time_of(message) or self._clock.date(boot_id, started_s)
        body = (
            _JSON[kind]
            .dump_json(with_time(message, None, None), exclude=_NOT_SENT, exclude_defaults=True)
            .decode()
        )
        added = connection.execute(
            "INSERT OR IGNORE INTO outbox VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (message.id, kind, body, boot_id, started_s, write_time(when)),
        )
        if not added.rowcount:
            return
        is_replayed = occasion.is_replayed
        is_alarm = self._follow_episode(connection, message, occasion) and not is_replayed
        connection.executemany(
            "INSERT INTO outbox_deliveries (number, destination, failures) VALUES (?, ?, ?)",
            [
                (added.lastrowid, each.name, _FAILURES_PER_TURN if is_replayed else 0)
                for each in self.destinations
                if (is_alarm if isinstance(each, Sms) else each.wants(message))
                and (each.name == self._dashboard or not is_replayed)
            ],
        )
        if isinstance(message, Correction):
            self._withdraw(connection, message.target_id)

    def delivery_of(self, message_id: str) -> tuple[Delivery, str | None]:
        """The worst of its destinations, and the problem there."""
        rows = self._database.query(
            "SELECT destination, status, problem FROM outbox JOIN outbox_deliveries USING (number) "
            f"WHERE id = ? AND {self._is_current}",
            message_id,
            *self._names,
        )
        found = {}
        for destination, status, problem in rows:
            if status == Delivery.SENDING and (problem := self.holds.get(destination, problem)):
                status = Delivery.WAITING
            found[status] = problem
        return next(
            ((each, found[each]) for each in Delivery if each in found), (Delivery.NOWHERE, None)
        )

    def knows(self, message_id: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM outbox WHERE id = ?", message_id))

    def unsent_count(self) -> int:
        return self._count(_PENDING)

    def refused_count(self) -> int:
        return self._count(_REFUSED)

    def signed_lines(self) -> Iterator[str]:
        """Every message as a request, for a stick. None has an age, as it may be read any day."""
        key, last = self._settings.device_key, 0
        page = f"SELECT * FROM outbox WHERE number > ? ORDER BY number LIMIT {_PAGE}"
        while key and (rows := self._database.query(page, last)):
            for message in filter(None, map(_message, rows)):
                yield protocol.write_message(
                    message, self._settings.device, key, protocol.new_nonce()
                )
            last = rows[-1]["number"]

    def requeue(self) -> None:
        """Give a new dashboard the history, after any news, and what was refused another try."""
        with self._database.transaction() as connection:
            if self._dashboard:
                connection.execute(
                    "INSERT OR IGNORE INTO outbox_deliveries (number, destination, failures) "
                    "SELECT number, ?, ? FROM outbox",
                    (self._dashboard, _FAILURES_PER_TURN),
                )
            connection.execute(
                f"UPDATE outbox_deliveries SET {_PENDING} WHERE {_REFUSED} AND NOT unanswered"
            )

    def next_for(self, destination: str) -> Parcel | None:
        """The oldest, except that one which keeps failing lets the others pass."""
        while rows := self._database.query(
            "SELECT * FROM outbox_deliveries JOIN outbox USING (number) "
            f"WHERE destination = ? AND {_PENDING} ORDER BY {_TURN}, number LIMIT 1",
            destination,
        ):
            if message := _message(rows[0]):
                return self._parcel(rows[0], message)
            with self._database.transaction() as connection:
                connection.execute(
                    f"UPDATE outbox_deliveries SET {_REFUSED}, problem = 'Unreadable' "
                    f"WHERE {_THIS_DELIVERY}",
                    dict(rows[0]),
                )
        return None

    def begin_try(self, parcel: Parcel) -> Parcel:
        """Note that it may arrive, and fix its stamp: its own time or else that of sending."""
        stamp_s = write_time(parcel.stamp or time_of(parcel.message) or self._clock.utc_now())
        with self._database.transaction() as connection:
            taken = "SELECT 1 FROM outbox_deliveries WHERE destination = ? AND stamp_s = ?"
            while (
                stamp_s is not None
                and parcel.stamp is None
                and connection.execute(taken, (parcel.destination, stamp_s)).fetchone()
            ):
                stamp_s += 1
            connection.execute(
                "UPDATE outbox_deliveries SET stamp_s = :stamp_s, unanswered = unanswered + 1 "
                f"WHERE {_THIS_DELIVERY}",
                vars(parcel) | {"stamp_s": stamp_s},
            )
        return replace(parcel, stamp=read_time(stamp_s))

    def settle(self, parcel: Parcel, receipt: Receipt) -> None:
        status = Delivery.SENDING if receipt.status is Delivery.WAITING else receipt.status
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE outbox_deliveries SET status = :status, problem = :problem, "
                "failures = failures + (:problem IS NOT NULL), strikes = strikes + :is_strike, "
                f"unanswered = iif(:is_answer, :unanswered, unanswered) WHERE {_THIS_DELIVERY}",
                vars(parcel) | asdict(receipt) | {"status": status},
            )

    def _parcel(self, row: sqlite3.Row, message: Message) -> Parcel:
        is_this_boot = row["boot_id"] == self._clock.boot_id and row["started_s"] is not None
        return Parcel(
            row["number"],
            row["destination"],
            message,
            age_s=self._clock.monotonic() - row["started_s"] if is_this_boot else None,
            is_age_surer=is_this_boot and self._clock.is_doubtful,
            stamp=read_time(row["stamp_s"]),
            strikes=row["strikes"],
            unanswered=row["unanswered"],
        )

    def _count(self, condition: str) -> int:
        [[count]] = self._database.query(
            "SELECT count(DISTINCT number) FROM outbox_deliveries "
            f"WHERE {condition} AND {self._is_current}",
            *self._names,
        )
        return int(count)

    def _follow_episode(
        self, connection: sqlite3.Connection, message: Message, occasion: Occasion
    ) -> bool:
        """True if the message opens one."""
        if not isinstance(message, Reading | ServiceEntry):
            return False
        if opens_episode(message, occasion):
            opening = "INSERT OR IGNORE INTO outbox_episodes VALUES (?, ?)"
            return connection.execute(opening, (message.machine, message.id)).rowcount > 0
        if closes_episode(message, occasion):
            closing = "DELETE FROM outbox_episodes WHERE machine = ? RETURNING reading_id"
            for [reading_id] in connection.execute(closing, (message.machine,)).fetchall():
                self._drop_unsent(connection, reading_id, "destination LIKE 'sms %'")
        return False

    def _withdraw(self, connection: sqlite3.Connection, message_id: str) -> None:
        """Only the dashboard understands a correction, so the others had best not hear at all."""
        connection.execute("DELETE FROM outbox_episodes WHERE reading_id = ?", (message_id,))
        self._drop_unsent(connection, message_id, "destination NOT LIKE 'dashboard %'")

    def _drop_unsent(self, connection: sqlite3.Connection, message_id: str, where: str) -> None:
        connection.execute(
            "DELETE FROM outbox_deliveries WHERE number = (SELECT number FROM outbox WHERE id = ?) "
            f"AND status != '{Delivery.SENT}' AND {where}",
            (message_id,),
        )


def _message(row: sqlite3.Row) -> Message | None:
    """None if the card has garbled it, which SQLite does not notice."""
    try:
        message = _JSON[row["kind"]].validate_json(row["body"])
        return with_time(message, read_time(row["recorded_at_s"]), None)
    except (KeyError, ValueError):
        return None
