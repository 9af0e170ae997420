"""A box sends two sorts of message: its records, and heartbeats that report its health."""

from dataclasses import dataclass
from enum import StrEnum

from faster_device.records.types import Record


class Fault(StrEnum):
    """A fault is something wrong with a box, for as long as it lasts."""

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
class Heartbeat:
    """A heartbeat reports a box's health. A repeated id is a replay, and no sign of life."""

    id: str
    device: str
    version: str
    uptime_s: int
    free_mb: int
    unsent: int
    signal_dbm: int | None = None
    schedule_s: int | None = None
    """An unattended box measures this often. It is None for one that is carried round."""
    faults: frozenset[Fault] = frozenset()


Message = Record | Heartbeat
