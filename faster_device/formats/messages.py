"""What a box tells the dashboard besides readings. protocol.py puts them on the wire."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from faster_device.reading import Reading


class Work(StrEnum):
    """What a line of the service log records. Only replacing wear parts starts a cycle."""

    PARTS_REPLACED = "parts_replaced"
    OUT_OF_SERVICE = "out_of_service"
    BACK_IN_SERVICE = "back_in_service"
    NEW_MICROPHONE = "new_microphone"
    OTHER = "other"


class Fault(StrEnum):
    """Something wrong with a box, for as long as it lasts."""

    MICROPHONE = "microphone"
    DISPLAY = "display"
    BUTTON = "button"
    MODEM = "modem"
    UNDER_VOLTAGE = "under_voltage"
    CARD_NEARLY_FULL = "card_nearly_full"
    STORE_SET_ASIDE = "store_set_aside"
    MODEL = "model"
    SETTINGS = "settings"


@dataclass(frozen=True)
class ServiceEntry:
    """A line of the one service log, made on a box or in the dashboard."""

    id: str
    machine: str
    happened_at: datetime | None
    work: Work
    found_worn: bool | None = None
    """Whether the replaced parts were worn out; None if nobody said."""
    device: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Correction:
    """Undoes a reading or a service entry, or moves a reading. The original is kept."""

    id: str
    device: str
    target_id: str
    counter: int
    """Of one box's corrections to one target, the highest stands."""
    moved_to: str | None = None
    """The right machine; None voids the target."""


@dataclass(frozen=True)
class Heartbeat:
    """A box's health. A repeated id is a replay, and no sign of life."""

    id: str
    device: str
    version: str
    uptime_s: int
    free_mb: int
    unsent: int
    signal_dbm: int | None = None
    schedule_s: int | None = None
    """How often an unattended box measures; None for one that is carried round."""
    faults: frozenset[Fault] = frozenset()


Message = Reading | ServiceEntry | Correction | Heartbeat


def time_of(message: Message) -> datetime | None:
    if isinstance(message, Reading):
        return message.recorded_at
    return message.happened_at if isinstance(message, ServiceEntry) else None


def with_time(message: Message, when: datetime | None) -> Message:
    if isinstance(message, Reading):
        return replace(message, recorded_at=when)
    return replace(message, happened_at=when) if isinstance(message, ServiceEntry) else message
