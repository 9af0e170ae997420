"""The box adds to a machine's service log, and asks what the whole log comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from faster_device.appliance.storage.clock import BoxClock
from faster_device.appliance.storage.database import CardDatabase, placeholders
from faster_device.appliance.storage.outbox import Outbox
from faster_device.appliance.storage.record_table import RecordTable, StoredRecord
from faster_device.appliance.storage.store import RecordingStore
from faster_device.appliance.storage.timelines import Timelines
from faster_device.records.reading import new_id
from faster_device.records.times import Precision
from faster_device.records.types import ServiceEntry, Work

_MADE_BEFORE = """
SELECT reading.id FROM records AS entry, records AS reading
WHERE entry.id = ? AND reading.id IN ({}) AND iif(
    reading.boot_id = entry.boot_id,
    reading.started_s < entry.started_s,
    reading.number < entry.number
)
"""


@dataclass(frozen=True)
class LogWork:
    machine: str
    work: Work
    days_ago: int = 0
    found_worn: bool | None = None
    replaces_id: str | None = None


@dataclass(frozen=True)
class Logbook:
    database: CardDatabase
    table: RecordTable
    timelines: Timelines
    outbox: Outbox
    store: RecordingStore
    device: str
    clock: BoxClock

    def add(self, done: LogWork, note: str | None = None) -> None:
        """Work of an earlier day has no place in the box's order, for only its day is known."""
        ago, clock = timedelta(days=done.days_ago), self.clock
        with self.database.transaction():
            if done.replaces_id:
                self.void(done.replaces_id)
            now, position = clock.utc_now(), None if ago else self.store.last_counter()
            entry = ServiceEntry(
                new_id(),
                done.machine,
                now and now - ago,
                done.work,
                done.found_worn,
                self.device,
                note,
                Precision.DAY if ago else Precision.MOMENT,
                clock.source,
                None
                if position is None
                else self.timelines.link_before(done.machine, position + 1),
            )
            started_s = clock.monotonic() - ago.total_seconds()
            self.outbox.add(StoredRecord(entry, True, position, clock.boot_id, started_s))

    def void(self, entry_id: str) -> None:
        self.store.correct(entry_id, None)

    def machines(self) -> list[str]:
        """These machines have an entry."""
        sql = "SELECT DISTINCT machine FROM records WHERE kind = 'service' ORDER BY machine"
        return [row["machine"] for row in self.database.query(sql)]

    def last_parts(self, machine: str) -> StoredRecord | None:
        """The result is the last replacement of parts that stands, as it was logged."""
        log = self.timelines.recent(machine).timeline.entries
        parts = [each for each in log if each.work is Work.PARTS_REPLACED]
        # One that has no place counts as the last if it was logged last.
        ids = [each.id for each in parts if each is parts[-1] or each.happened_at is None]
        return next(reversed(list(self.table.where(f"id IN ({placeholders(ids)})", *ids))), None)

    def made_before(self, entry_id: str, recording_ids: Sequence[str]) -> set[str]:
        """An entry with no place goes by one boot's seconds, or else by when it was logged."""
        sql = _MADE_BEFORE.format(placeholders(recording_ids))
        return {row["id"] for row in self.database.query(sql, entry_id, *recording_ids)}

    def is_out_of_service(self, machine: str) -> bool:
        return any(each.end is None for each in self.timelines.recent(machine).timeline.outages)
