"""What the box knows of its recordings and readings."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from faster_device.reading import Mark, Reading


@dataclass(frozen=True)
class StoredRecording:
    id: str
    machine: str
    counter: int
    file: str
    """Relative to the data folder, so that the folder can move."""
    recorded_at: datetime | None
    marks: frozenset[Mark]


class Delivery(StrEnum):
    """Worst first: a reading counts as sent only when every destination has it."""

    REFUSED = "refused"
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    NOWHERE = "nowhere"


@dataclass(frozen=True)
class Result:
    """A reading as the LCD shows it. The two problems are 16 characters at most."""

    reading: Reading
    delivery: Delivery
    measuring_problem: str | None = None
    sending_problem: str | None = None


@dataclass(frozen=True)
class Parcel:
    """A reading on its way to one destination."""

    reading: Reading
    age_s: float | None
    """Known if it was recorded since this boot."""
    is_age_surer: bool
    """Its time rests on the mobile network's clock, which operators do get wrong."""
    earlier_analyses: int
    strikes: int


@dataclass(frozen=True)
class Receipt:
    """What a destination's answer means."""

    status: Delivery
    problem: str | None = None
    server_time_s: int | None = None
    is_strike: bool = False
    """The answer may mean that this reading will never be taken."""
