"""One table holds every record that the box knows, its own and others'. None is ever removed.

A record changes only when a better copy of it comes, or when the box learns its time.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from faster_device.appliance.storage.database import CardDatabase
from faster_device.formats.rows import read_time, write_time
from faster_device.formats.wire.payloads import MESSAGE_TYPES, kind_of
from faster_device.records.reading import Reading
from faster_device.records.times import TimeSource
from faster_device.records.types import Correction, Label, Record, time_of, with_time

_JSON: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(t) for kind, t in MESSAGE_TYPES.items()}
# A correction is about a reading, which in turn is about a recording.
SELECT_ABOUT = """
WITH subjects (id) AS ({})
SELECT * FROM records WHERE about_id IN (
    SELECT id FROM subjects UNION SELECT id FROM records WHERE about_id IN subjects
) ORDER BY number
"""


@dataclass(frozen=True)
class StoredRecord:
    """This is a record together with what only this box knows of it."""

    record: Record
    is_own: bool = True
    position: int | None = None
    """It is the counter of an own reading's recording, or of the last one before an own entry."""
    boot_id: str | None = None
    started_s: float | None = None
    """This and `boot_id` say when it happened, so that it can be dated later."""
    notes: tuple[str, ...] = ()
    servers_line: str | None = None
    """It is the server's signed copy, to be handed back as it came."""


class RecordTable:
    def __init__(self, database: CardDatabase, device: str) -> None:
        self._database = database
        self._device = device

    def add(self, stored: StoredRecord) -> int:
        """The result is the record's number, by which its deliveries know it."""
        return self._database.insert("records", **write_row(stored))

    def improve(self, stored: StoredRecord) -> None:
        self._database.update("records", stored.record.id, **write_row(stored))

    def get(self, id_: str) -> StoredRecord | None:
        return next(self.where("id = ?", id_), None)

    def every(self) -> Iterator[StoredRecord]:
        return self.where("TRUE")

    def where(self, condition: str, *parameters: object) -> Iterator[StoredRecord]:
        sql = f"SELECT * FROM records WHERE {condition} ORDER BY number"
        return map(self._read, self._database.stream(sql, *parameters))

    def about(self, subjects_sql: str, *parameters: object) -> list[StoredRecord]:
        """The query gives ids of recordings or entries, and the result has all their records."""
        return list(
            map(self._read, self._database.query(SELECT_ABOUT.format(subjects_sql), *parameters))
        )

    def highest_counter(self, kind: str) -> int:
        sql = "SELECT max(counter) FROM records WHERE is_own AND kind = ?"
        return self._database.query(sql, kind)[0][0] or 0

    def _read(self, row: sqlite3.Row) -> StoredRecord:
        with self._database.finding_nonsense():
            stored = read_row(row)
        record = stored.record
        if stored.is_own and record.received_at is None and record.device != self._device:
            # It will be sent under today's id, whatever the box was called when it was made.
            return replace(stored, record=replace(record, device=self._device))  # type: ignore[arg-type]
        return stored


def about_id(record: Record) -> str:
    if isinstance(record, Reading | Label):
        return record.recording_id
    return record.target_id if isinstance(record, Correction) else record.id


def machine_of(record: Record) -> str | None:
    return record.moved_to if isinstance(record, Correction) else record.machine


def write_row(stored: StoredRecord) -> dict[str, Any]:
    """The time has columns of its own, where the clock can fill it in."""
    record, kind = stored.record, kind_of(stored.record)
    body = _JSON[kind].dump_json(with_time(record, None, None), exclude_defaults=True)
    columns = vars(stored) | {
        "id": record.id,
        "kind": kind,
        "about_id": about_id(record),
        "machine": machine_of(record),
        "counter": getattr(record, "counter", None),
        "body": body.decode(),
        "recorded_at_s": write_time(time_of(record)),
        "time_source": getattr(record, "time_source", None),
        "notes": "\n".join(stored.notes),
    }
    del columns["record"]
    return columns


def read_row(row: sqlite3.Row | Mapping[str, Any]) -> StoredRecord:
    record = _JSON[row["kind"]].validate_json(row["body"])
    source = row["time_source"] and TimeSource(row["time_source"])
    return StoredRecord(
        with_time(record, read_time(row["recorded_at_s"]), source),
        bool(row["is_own"]),
        row["position"],
        row["boot_id"],
        row["started_s"],
        tuple(row["notes"].splitlines()),
        row["servers_line"],
    )
