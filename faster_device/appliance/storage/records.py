"""What the box knows of its recordings and readings."""

from dataclasses import dataclass
from datetime import datetime

from faster_device.appliance.sending.parcels import Delivery
from faster_device.records.reading import STRONG_DEVIATION, Mark, Outcome, Reading, State, Verdict

NOT_KEPT = "Sound not kept"


@dataclass(frozen=True)
class StoredRecording:
    id: str
    machine: str
    counter: int
    file: str | None
    """Relative to the data folder, so that the folder can move. None if no sound is kept."""
    recorded_at: datetime | None
    marks: frozenset[Mark]
    label: State | None = None
    is_void: bool = False
    """Cancelled, undone or too short: it says nothing of its machine."""
    is_exported: bool = False
    is_evidence: bool = False
    """An alarm or a baseline rests on it."""
    planned_s: int | None = None
    """How long it was meant to last, if this store saw it begin."""

    @property
    def is_wanted(self) -> bool:
        return self.label is not None or self.is_evidence


@dataclass(frozen=True)
class Result:
    """A reading as the LCD shows it. The notes and the problem are 16 characters at most."""

    reading: Reading
    delivery: Delivery
    notes: tuple[str, ...] = ()
    sending_problem: str | None = None
    is_void: bool = False


def may_raise_alarm(verdict: Verdict) -> bool:
    return verdict.state is State.SERVICE_NOW or verdict.outcome is Outcome.UNFAMILIAR


def deserves_repeat(verdict: Verdict) -> bool:
    is_strong = (verdict.deviation or 0) >= STRONG_DEVIATION
    return may_raise_alarm(verdict) and (verdict.state is not None or is_strong)
