"""A box's own order outranks any clock that contradicts it.

Each reading and service entry from a box links to the one that the box made before it for that
machine. The links form a sequence that stays true when a card is replaced, cloned or restored,
as a counter would not. A time that does not fit the sequence is not believed, and its event takes
a place between its neighbours.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from faster_device.records.reading import Reading
from faster_device.records.times import CLOCK_TOLERANCE, TimeSource
from faster_device.records.types import Event, time_of

LINK_LENGTH = 10

_SECOND = timedelta(seconds=1)
_NEVER = datetime.max.replace(tzinfo=UTC)
_WORST_SERVER_LAG = timedelta(days=1)


@dataclass(frozen=True)
class Place:
    """An event's place says where it falls among the machine's other events."""

    at: datetime | None
    """It is None for an entry that has neither a time nor an event before it."""
    time: datetime | None
    """It is the event's own time, if that is believed."""


def link_to(id_: str) -> str:
    """A link is the start of a recording's or an entry's id, which keeps a request short."""
    return id_[:LINK_LENGTH]


def plausible_time(event: Event, now: datetime | None) -> datetime | None:
    """A time from the future would pass for the newest, so it is not believed until it comes.

    The server's own clock may be behind. But a time that was days ahead when it arrived is never
    believed, unless NTP gave it.
    """
    when = time_of(event)
    if when is None or (now and when > now + CLOCK_TOLERANCE):
        return None
    was_far_ahead = event.received_at and when > event.received_at + _WORST_SERVER_LAG
    return None if was_far_ahead and event.time_source is not TimeSource.NTP else when


def places(events: Iterable[Event], now: datetime | None, latest: datetime) -> dict[str, Place]:
    """The result has the place of each of one machine's events, by its id.

    Doubt never makes a machine look better: an undated reading goes as late as it can have been
    made, which is `latest` if nothing else bounds it, and an undated entry as early.
    """
    found = {}
    for sequence in _sequences(events):
        times = _believed_times(sequence, now)
        limits, limit = [], latest + _SECOND
        for event, when in zip(reversed(sequence), reversed(times), strict=True):
            limit = when or min(limit - _SECOND, event.received_at or _NEVER)
            limits.append(limit)
        previous = None
        for event, when, limit in zip(sequence, times, reversed(limits), strict=True):
            at = limit if when or isinstance(event, Reading) else None
            if previous and (at is None or at <= previous):
                at = previous + _SECOND
            found[event.id], previous = Place(at, when), at
    return found


def _sequences(events: Iterable[Event]) -> Iterator[list[Event]]:
    """A missing event breaks a sequence in two, and so does a second one with the same link."""
    unplaced = {event.id: event for event in sorted(events, key=lambda event: event.id)}
    successors = {(each.device, each.follows): each for each in unplaced.values() if each.follows}

    def successor(event: Event) -> Event | None:
        own_id = event.recording_id if isinstance(event, Reading) else event.id
        return successors.get((event.device, link_to(own_id)))

    linked_ids = {each.id for each in map(successor, unplaced.values()) if each}
    for first in sorted(unplaced.values(), key=lambda event: event.id in linked_ids):
        sequence, event = [], unplaced.pop(first.id, None)
        while event:
            sequence.append(event)
            event = (following := successor(event)) and unplaced.pop(following.id, None)
        if sequence:
            yield sequence


def _believed_times(sequence: Sequence[Event], now: datetime | None) -> list[datetime | None]:
    """The best source's times are believed first, and of each source as many as fit the order."""
    times = [plausible_time(event, now) for event in sequence]
    if (known := list(filter(None, times))) == sorted(known):
        return times
    # A box of release 0.1.0 does not name its source, which was the server for most.
    sources = [event.time_source or TimeSource.DASHBOARD for event in sequence]
    believed: dict[int, datetime] = {}
    for source in sorted(set(sources), reverse=True):
        fixed = sorted(believed)
        bounds = [datetime.min.replace(tzinfo=UTC), *(believed[index] for index in fixed), _NEVER]
        fitting = {}
        for index, when in enumerate(times):
            gap = bisect_right(fixed, index)
            if when and sources[index] is source and bounds[gap] <= when <= bounds[gap + 1]:
                fitting[index] = when
        believed |= _longest_rising(fitting)
    return [believed.get(index) for index in range(len(times))]


def _longest_rising(times: dict[int, datetime]) -> dict[int, datetime]:
    """The result is the longest subsequence that never goes back in time.

    Of two as long it has the later times, because a reading that is dated too early can hide
    behind a service.
    """
    starts: list[int] = []  # For each length, the latest start of a subsequence that long.
    following: dict[int, int | None] = {}
    for index in reversed(times):
        length = bisect_right(starts, _NEVER - times[index], key=lambda i: _NEVER - times[i])
        following[index] = starts[length - 1] if length else None
        starts[length : length + 1] = [index]
    kept, start = {}, starts[-1] if starts else None
    while start is not None:
        kept[start], start = times[start], following[start]
    return kept
