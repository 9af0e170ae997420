"""What analysis says of a recording, and what is stored and sent."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum

SLUG_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,31}$"
SLUG_RULE = "up to 32 lower-case letters, digits, - or _, such as mill-a"
ID_PATTERN = r"^[0-9a-f]{24}$"


class State(IntEnum):
    HEALTHY = 1
    EARLY_WEAR = 2
    WORN = 3
    SERVICE_NOW = 4

    @property
    def words(self) -> str:
        return _words(self.name)


class Outcome(StrEnum):
    OK = "ok"
    UNFAMILIAR = "unfamiliar"
    STOPPED = "stopped"
    SILENT = "silent"
    CLIPPED = "clipped"
    TOO_SHORT = "too_short"
    ERROR = "error"
    NO_MODEL = "no_model"

    @property
    def words(self) -> str:
        return _words(self.name)


class Mark(StrEnum):
    """Something that qualifies a reading, shown wherever the reading is."""

    SIMULATED = "simulated"
    CUT_SHORT = "cut_short"

    @property
    def words(self) -> str:
        return _words(self.name)


@dataclass(frozen=True)
class Verdict:
    """An outcome, with a state only if the outcome is `ok`."""

    outcome: Outcome
    state: State | None = None
    condition: str | None = None
    wear: float | None = None
    confidence: float | None = None
    deviation: float | None = None
    message: str | None = None

    def __post_init__(self) -> None:
        if (self.outcome is Outcome.OK) != (self.state is not None):
            raise ValueError("a verdict has a state exactly when its outcome is ok")

    @property
    def headline(self) -> str:
        """The same words on the LCD, the command line and the dashboard."""
        if self.state is None:
            return self.outcome.words
        return f"{self.state.value} {self.state.words}"


@dataclass(frozen=True)
class Reading:
    """A verdict with its origin.

    A recording's first reading shares its id. Analysing it again makes a new id.
    """

    id: str
    recording_id: str
    device: str
    machine: str
    counter: int
    recorded_at: datetime | None
    model_id: str | None
    verdict: Verdict
    marks: frozenset[Mark] = frozenset()


def new_id() -> str:
    """96 random bits, in hex because FAT and Windows ignore case in file names."""
    return secrets.token_hex(12)


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
