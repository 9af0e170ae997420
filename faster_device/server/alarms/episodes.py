"""When an alarm's episode opens and ends, as docs/dashboard.md states it. Pure.

An episode is harder to end than to open, which is what keeps alarms from flapping.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from faster_device.formats.wire.protocol import HEARTBEAT_INTERVAL_S
from faster_device.records.reading import STRONG_DEVIATION, State
from faster_device.records.types import AlarmKind

REPEAT_WITHIN = timedelta(minutes=15)
FAULT_FREE_S = 6 * 3600
"""How long heartbeats must be free of a fault for its episode to end."""

_CALM_READINGS = 3


MACHINE_KINDS = (AlarmKind.SERVICE_NOW, AlarmKind.UNFAMILIAR)


class Ending(StrEnum):
    CLEARED = "cleared"
    PARTS_REPLACED = "parts_replaced"
    NOT_REPEATED = "not_repeated"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Heard:
    """A standing reading of a machine in service. With no state, it was unfamiliar."""

    recording_id: str
    at: datetime
    state: int | None
    deviation: float | None = None
    may_open: bool = True
    may_end: bool = True
    """Not if it was cut short, or if its time is unknown."""

    def is_alarming(self, kind: AlarmKind) -> bool:
        return self.state == (State.SERVICE_NOW if kind is AlarmKind.SERVICE_NOW else None)


def opening(kind: AlarmKind, heard: Sequence[Heard]) -> Heard | None:
    """The reading that opens an episode, among this cycle's since the last one. Oldest first."""
    if kind is AlarmKind.SERVICE_NOW:
        cause = None
        for each in reversed(heard):
            if _is_calm(kind, each):
                break
            if each.may_open and each.is_alarming(kind):
                cause = each
        return cause
    recent = [each for each in heard if each.may_end or each.is_alarming(kind)][-4:]
    odd = [each for each in recent if each.may_open and each.is_alarming(kind)]
    strong = [each for each in recent[-2:] if (each.deviation or 0) >= STRONG_DEVIATION]
    is_persistent = len(odd) >= 3 or (len(strong) == 2 and odd[-2:] == strong)
    return odd[0] if is_persistent and odd[-1] is recent[-1] else None


def ending(
    kind: AlarmKind,
    heard: Sequence[Heard],
    replaced_at: datetime | None,
    resolved_at: datetime | None,
) -> tuple[Ending, datetime] | None:
    """`heard` starts with the episode's cause; `replaced_at` is the first replacement after it."""
    cause, *later = (each for each in heard if not replaced_at or each.at < replaced_at)
    if (
        kind is AlarmKind.SERVICE_NOW
        and later
        and later[0].at - cause.at <= REPEAT_WITHIN
        and _is_calm(kind, later[0])
    ):
        return Ending.NOT_REPEATED, later[0].at
    # Once staff have dealt with a state 4, state 3 will do, for the real thing may yet come.
    dealt_with = [
        h.at for h in heard if resolved_at and h.at <= resolved_at and h.is_alarming(kind)
    ]
    calm = 0
    for each in later:
        is_dealt_with = resolved_at is not None and each.at > max(dealt_with, default=cause.at)
        if _is_calm(kind, each, State.WORN if is_dealt_with else State.EARLY_WEAR):
            calm += 1
        elif each.may_end or each.is_alarming(kind):
            calm = 0
        if calm == _CALM_READINGS:
            return Ending.CLEARED, each.at
    return (Ending.PARTS_REPLACED, replaced_at) if replaced_at else None


def _is_calm(kind: AlarmKind, heard: Heard, worst: State = State.EARLY_WEAR) -> bool:
    if not heard.may_end or heard.state is None:
        return False
    return kind is AlarmKind.UNFAMILIAR or heard.state <= worst


def longest_silence(schedule_s: int) -> timedelta:
    """Of an unattended box, which sends a reading or a heartbeat, whichever falls due first."""
    return timedelta(seconds=3 * max(min(schedule_s, HEARTBEAT_INTERVAL_S), 1200))
