"""The box's part of the service log: its own entries, and those that a stick brought."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta

from faster_device.appliance.panel.signals import LogWork
from faster_device.appliance.sending.outbox import Outbox
from faster_device.appliance.storage.clock import BoxClock
from faster_device.appliance.storage.database import Database, insert
from faster_device.appliance.storage.store import Store
from faster_device.formats.rows import read_time, write_time
from faster_device.records.reading import new_id
from faster_device.records.types import ServiceEntry, Work

_RECORDINGS_SINCE = """
SELECT sound.id FROM recordings AS sound, service_entries AS entry
WHERE entry.id = ? AND sound.id IN ({}) AND coalesce(
    sound.recorded_at_s >= entry.recorded_at_s,
    CASE WHEN sound.boot_id = entry.boot_id THEN sound.started_s >= entry.started_s END,
    sound.counter > (SELECT counter FROM recordings WHERE id = entry.last_recording_id),
    TRUE
)
"""


class Logbook:
    def __init__(
        self, database: Database, outbox: Outbox, store: Store, device: str, clock: BoxClock
    ) -> None:
        self._database = database
        self._outbox = outbox
        self._store = store
        self._device = device
        self._clock = clock

    def add(self, done: LogWork, note: str | None = None) -> None:
        ago = timedelta(days=done.days_ago)
        with self._database.transaction() as connection:
            if done.replaces_id:
                self._void(connection, done.replaces_id)
            now, started_s = self._clock.utc_now(), self._clock.monotonic() - ago.total_seconds()
            entry = ServiceEntry(
                new_id(),
                done.machine,
                now and now - ago,
                done.work,
                done.found_worn,
                self._device,
                note,
            )
            _insert(connection, entry, boot_id=self._clock.boot_id, started_s=started_s)
            self._outbox.add(connection, entry, self._clock.boot_id, started_s)

    def undo(self, entry_id: str) -> None:
        with self._database.transaction() as connection:
            self._void(connection, entry_id)

    def take_in(self, machine: str, entries: Sequence[ServiceEntry]) -> bool:
        """Follow a stick's log, except in this box's own entries. True if that changed anything.

        The log leaves out what was undone. Its entries are not sent on.
        """
        listed = {entry.id: entry for entry in entries if entry.happened_at}
        with self._database.transaction() as connection:
            changes_before = connection.total_changes
            for row in connection.execute("SELECT * FROM service_entries").fetchall():
                follows = row["boot_id"] is None and not row["is_void"]
                if follows and row["machine"] == machine and not _is(row, listed.get(row["id"])):
                    connection.execute("DELETE FROM service_entries WHERE id = ?", (row["id"],))
                else:
                    listed.pop(row["id"], None)
            for entry in listed.values():
                _insert(connection, entry)
            return connection.total_changes > changes_before

    def entries(self, machine: str) -> list[ServiceEntry]:
        """Those that stand, in the order of their logging."""
        return self._entries("machine = ? AND NOT is_void", machine)

    def own_entries(self) -> list[ServiceEntry]:
        return self._entries("boot_id IS NOT NULL AND NOT is_void")

    def undone_entries(self) -> list[ServiceEntry]:
        return self._entries("is_void")

    def last(self, machine: str, *works: Work) -> ServiceEntry | None:
        """By time; where one is unknown, by the order of logging."""
        last = None
        for entry in self.entries(machine):
            then, since = entry.happened_at, last and last.happened_at
            if entry.work in works and not (then and since and then < since):
                last = entry
        return last

    def is_out_of_service(self, machine: str) -> bool:
        last = self.last(machine, Work.OUT_OF_SERVICE, Work.BACK_IN_SERVICE)
        return last is not None and last.work is Work.OUT_OF_SERVICE

    def made_since(self, entry: ServiceEntry, recording_ids: Sequence[str]) -> set[str]:
        """By time, or by one boot's own count of seconds, or failing both by order."""
        sql = _RECORDINGS_SINCE.format(", ".join("?" * len(recording_ids)))
        return {row["id"] for row in self._database.query(sql, entry.id, *recording_ids)}

    def _void(self, connection: sqlite3.Connection, entry_id: str) -> None:
        connection.execute("UPDATE service_entries SET is_void = TRUE WHERE id = ?", (entry_id,))
        self._store.correct(connection, entry_id, None)

    def _entries(self, where: str, *parameters: object) -> list[ServiceEntry]:
        sql = f"SELECT * FROM service_entries WHERE {where} ORDER BY counter"
        return self._database.parsed(read_entry, sql, *parameters)


def read_entry(row: sqlite3.Row) -> ServiceEntry:
    return ServiceEntry(
        row["id"],
        row["machine"],
        read_time(row["recorded_at_s"]),
        Work(row["work"]),
        None if row["found_worn"] is None else bool(row["found_worn"]),
        row["device"],
        row["note"],
    )


def _is(row: sqlite3.Row, entry: ServiceEntry | None) -> bool:
    """In UTC, because the hour that summer time repeats equals no time in another zone."""
    when = entry and entry.happened_at
    return bool(
        entry and when and read_entry(row) == replace(entry, happened_at=when.astimezone(UTC))
    )


def _insert(connection: sqlite3.Connection, entry: ServiceEntry, **moment: object) -> None:
    last = connection.execute("SELECT id FROM recordings ORDER BY counter DESC LIMIT 1").fetchone()
    insert(
        connection,
        "service_entries",
        id=entry.id,
        machine=entry.machine,
        work=entry.work,
        found_worn=entry.found_worn,
        device=entry.device,
        note=entry.note,
        recorded_at_s=write_time(entry.happened_at),
        last_recording_id=last and last["id"],
        **moment,
    )
