"""A machine's timeline is loaded whole or, so that work does not grow with history, in part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from faster_device.appliance.storage.clock import BoxClock
from faster_device.appliance.storage.database import CardDatabase
from faster_device.appliance.storage.record_table import RecordTable, StoredRecord, about_id
from faster_device.records.order import link_to
from faster_device.records.reading import Reading
from faster_device.records.timeline import PlacedReading, Timeline
from faster_device.records.times import TimeSource
from faster_device.records.types import Event, Record, ServiceEntry, time_of, with_time

_FIRST_WINDOW = 8
_WIDENING = 4
_LONG_AGO = datetime(2001, 1, 1, tzinfo=UTC)

_WINDOW_START = """
SELECT position FROM records WHERE machine = ? AND kind = 'reading' AND position IS NOT NULL
ORDER BY position DESC LIMIT 1 OFFSET ?
"""
_OWN_READINGS = "records WHERE machine = ?1 AND kind = 'reading' AND position > ?2"
_MOVED_HERE = """
SELECT target.about_id FROM records AS move JOIN records AS target ON target.id = move.about_id
WHERE move.machine = ?1 AND move.kind = 'correction'
"""
_WHOLE = f"SELECT about_id FROM records WHERE machine = ?1 UNION {_MOVED_HERE}"
_WINDOW = f"""
SELECT about_id FROM {_OWN_READINGS}
UNION SELECT id FROM records WHERE machine = ?1 AND kind IN ('service', 'resolution')
UNION {_MOVED_HERE} AND target.position > ?2
"""
_OTHERS_SINCE = f"""
UNION SELECT about_id FROM records WHERE machine = ?1 AND NOT is_own
AND recorded_at_s >= (SELECT min(recorded_at_s) FROM {_OWN_READINGS})
"""


@dataclass(frozen=True)
class Window:
    """A window has a machine's whole service log, and the box's newest recordings of it."""

    timeline: Timeline
    own_events: Sequence[StoredRecord]
    """They are the box's recordings and entries of the machine, void ones too, in its order."""

    @property
    def own_readings(self) -> list[PlacedReading]:
        """They are those that stand, in the order in which they were recorded."""
        placed = {each.reading.id: each for each in self.timeline.readings}
        return [placed[each.record.id] for each in self.own_events if each.record.id in placed]


class Timelines:
    def __init__(
        self,
        database: CardDatabase,
        table: RecordTable,
        clock: BoxClock,
        zone_of: Callable[[str], tzinfo],
    ) -> None:
        self._database = database
        self._table = table
        self._clock = clock
        self._zone_of = zone_of

    def whole(self, machine: str) -> Timeline:
        return self._timeline(machine, [each.record for each in self._table.about(_WHOLE, machine)])

    def recent(self, machine: str, count: int = 1) -> Window:
        """The window has that many of the box's standing readings, or else all of them."""
        for window in self.widening(machine, max(count, _FIRST_WINDOW)):
            if len(window.own_readings) >= count:
                break
        return window

    def widening(
        self, machine: str, count: int = _FIRST_WINDOW, *, with_other_boxes: bool = False
    ) -> Iterator[Window]:
        """Each window reaches further back, and the last to the box's first recording."""
        sql, starts = _WINDOW + _OTHERS_SINCE * with_other_boxes, True
        while starts:
            rows = self._database.query(_WINDOW_START, machine, count)
            starts, count = bool(rows), count * _WIDENING
            stored = self._table.about(sql, machine, rows[0]["position"] if rows else -1)
            records = {each.record.id: each.record for each in stored}
            present = self._timeline(machine, list(records.values())).places
            for each in stored if with_other_boxes else ():
                # With no time to go by, another's event could pass for the newest for ever.
                if not each.is_own and (place := present.get(each.record.id)) and not place.time:
                    del records[each.record.id]
            own = [each for each in stored if each.position is not None]
            own = sorted((each for each in own if each.record.id in present), key=_card_order)
            records |= {event.id: event for event in _linked(own)}
            yield Window(self._timeline(machine, list(records.values())), own)

    def link_before(self, machine: str, position: int) -> str | None:
        """The link is to the box's last recording or entry before the recording at `position`."""
        for window in self.widening(machine):
            if earlier := [each for each in window.own_events if (each.position or 0) < position]:
                return link_to(about_id(earlier[-1].record))
        return None

    def _timeline(self, machine: str, records: Sequence[Record]) -> Timeline:
        return Timeline(machine, records, self._zone_of(machine), self._clock.utc_now())


def _card_order(stored: StoredRecord) -> tuple[int, bool]:
    return stored.position or 0, not isinstance(stored.record, Reading)


def _linked(own_events: Sequence[StoredRecord]) -> Iterator[Event]:
    """The card knows its order even where links are missing: before the window, or from 0.1.0.

    Without them an undated reading would pass for the newest for ever, and hide a later alarm.
    """
    link = None
    for stored in own_events:
        event = stored.record
        assert isinstance(event, Event), "only events have a position"
        if link is None and isinstance(event, ServiceEntry) and not event.happened_at:
            yield with_time(event, _LONG_AGO, TimeSource.HAND)
        elif stored.boot_id or not time_of(event):
            yield replace(event, follows=link)
        link = link_to(about_id(event))
