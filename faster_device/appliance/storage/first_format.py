"""Release 0.1.0 kept a table for each kind of record, in its store and in its backups."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from faster_device.appliance.storage.database import CardDatabase
from faster_device.appliance.storage.record_table import StoredRecord, write_row
from faster_device.formats.rows import read_reading, read_time
from faster_device.records.reading import State
from faster_device.records.types import (
    Correction,
    Label,
    LabelField,
    LabelOrigin,
    ServiceEntry,
    Work,
)

TABLES = ("recordings", "readings", "service_entries", "corrections")

Columns = Mapping[str, Any]

# Export marks also counted copies that were in /tmp, or that never reached the stick. The next
# export to each stick finds the real ones again.
_FINISH_MIGRATION = """
INSERT INTO deliveries
    SELECT records.number, destination, status, problem, failures, strikes, unanswered, stamp_s
    FROM outbox_deliveries JOIN outbox USING (number) JOIN records USING (id);
DROP TABLE outbox_deliveries;
DROP TABLE outbox_episodes;
DROP TABLE outbox;
DROP TABLE corrections;
DROP TABLE service_entries;
DROP TABLE readings;
DROP INDEX recordings_by_machine;
ALTER TABLE recordings DROP COLUMN label;
ALTER TABLE recordings RENAME COLUMN is_void TO is_discarded;
ALTER TABLE recordings ADD COLUMN time_source INTEGER;
ALTER TABLE recordings ADD COLUMN recorder TEXT;
UPDATE recordings
SET is_exported = FALSE, is_discarded = is_discarded AND id NOT IN (SELECT about_id FROM records)
"""


class FirstFormatReader:
    """It turns rows into records, and must be given the tables in the order of `TABLES`.

    Those labels had no counter. The card's own are given a higher one than a backup's.
    """

    def __init__(self, label_counter: int = 1) -> None:
        self._label_counter = label_counter
        self._recordings: dict[str, Columns] = {}

    def records_in(self, table: str, row: Columns) -> Iterator[StoredRecord]:
        if table == "recordings":
            self._recordings[row["id"]] = row
        elif table == "readings":
            yield from self._reading(row, self._recordings[row["recording_id"]])
        elif table == "service_entries":
            # Another's entry came from a stick's table, and only its owner can void it.
            if row["boot_id"] or not row["is_void"]:
                yield self._entry(row)
        else:
            fields = ("id", "device", "target_id", "counter", "moved_to")
            yield StoredRecord(Correction(*(row[name] for name in fields)))

    def _reading(self, row: Columns, recording: Columns) -> Iterator[StoredRecord]:
        reading = read_reading({**row, "recorded_at_s": recording["recorded_at_s"]})
        moment = {name: recording[name] for name in ("boot_id", "started_s")}
        notes = tuple(row["notes"].splitlines())
        yield StoredRecord(reading, position=recording["counter"], notes=notes, **moment)
        if recording["label"] and reading.id == reading.recording_id:
            value, counter = str(State(recording["label"]).value), self._label_counter
            # The same label gets the same id, however often it is restored.
            id_ = hashlib.sha256(f"{reading.id} {value} {counter}".encode()).hexdigest()[:24]
            said = (LabelField.STATE, value, LabelOrigin.BOX, counter)
            yield StoredRecord(Label(id_, reading.device, recording["machine"], reading.id, *said))

    def _entry(self, row: Columns) -> StoredRecord:
        entry = ServiceEntry(
            row["id"],
            row["machine"],
            read_time(row["recorded_at_s"]),
            Work(row["work"]),
            None if row["found_worn"] is None else bool(row["found_worn"]),
            row["device"],
            row["note"],
        )
        is_own, position = row["boot_id"] is not None, None
        # A dated entry may be for an earlier day, so its place among the recordings says nothing.
        if is_own and entry.happened_at is None:
            position = self._recordings.get(row["last_recording_id"], {}).get("counter", 0)
        return StoredRecord(entry, is_own, position, row["boot_id"], row["started_s"])


def migrate(database: CardDatabase) -> None:
    """The caller has made the new tables, in a transaction that is still open."""
    reader = FirstFormatReader(label_counter=2)
    with database.finding_nonsense():
        for table in TABLES:
            for row in database.stream(f"SELECT * FROM {table} ORDER BY counter"):
                for stored in reader.records_in(table, dict(row)):
                    database.insert("records", **write_row(stored))
    database.run_script(_FINISH_MIGRATION)
