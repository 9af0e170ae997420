"""What the menu hears (events) and what it asks for (actions)."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from faster_device.appliance.records import Result, StoredRecording
from faster_device.hardware.buttons import Press
from faster_device.reading import Outcome


@dataclass(frozen=True)
class Progress:
    remaining_s: int
    level_dbfs: float
    fault: Outcome | None


@dataclass(frozen=True)
class Status:
    """The facts behind the home and status screens."""

    device: str
    machine: str
    model_id: str | None
    model_problem: str | None
    unsent: int | None
    """None if no destination is set up."""
    recordings_that_fit: int
    signal_dbm: int | None
    now: datetime | None
    version: str


@dataclass(frozen=True)
class Finished:
    result: Result


@dataclass(frozen=True)
class Refreshed:
    """Newer news of a result, such as that it was sent."""

    result: Result


@dataclass(frozen=True)
class Failed:
    problem: str


@dataclass(frozen=True)
class RecordingsListed:
    recordings: tuple[StoredRecording, ...]


@dataclass(frozen=True)
class ResultsListed:
    results: tuple[Result, ...]


class Signal(Enum):
    CANCELLED = auto()
    IDLE = auto()
    """Nobody has pressed a button for a while."""


Event = (
    Press
    | Progress
    | Status
    | Finished
    | Refreshed
    | Failed
    | RecordingsListed
    | ResultsListed
    | Signal
)


class Command(Enum):
    MEASURE = auto()
    CANCEL = auto()
    LIST_RECORDINGS = auto()
    LIST_RESULTS = auto()
    POWER_OFF = auto()


@dataclass(frozen=True)
class Analyse:
    recording: StoredRecording


Action = Command | Analyse
