"""A check and a transfer each end in a report, which the LCD or a terminal shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from faster_device.appliance.panel.signals import TakeModel
from faster_device.errors import FasterError, StorageError
from faster_device.hardware.display import Frame


@dataclass(frozen=True)
class Check:
    part: str
    is_ok: bool
    brief: str
    """In `checks_in_service`, it fits a line of the LCD."""
    detail: str = ""
    """It is the remedy, if the part is not right."""


@dataclass(frozen=True)
class ReportLine:
    """A line tells one thing that a transfer did or could not do, on the LCD or a terminal."""

    frame: Frame
    text: str
    is_problem: bool = False
    offer: TakeModel | None = None
    is_to_do: bool = False
    """Nothing failed, but the operator has a step left to take and must not miss it."""


@dataclass
class TransferReport:
    headline: str = ""
    lines: list[ReportLine] = field(default_factory=list)
    changes: int = 0
    is_off_card: bool = True
    """It is false if the folder that stands for the stick is on the box's card or in memory."""
    copied_ids: list[str] = field(default_factory=list)
    """These recordings were written to the stick, or were found there byte for byte."""

    @property
    def problems(self) -> list[ReportLine]:
        return [line for line in self.lines if line.is_problem]

    def add(
        self, top: str, bottom: str, text: str, *, is_problem: bool = False, is_to_do: bool = False
    ) -> None:
        self.lines.append(ReportLine((top, bottom), text, is_problem, is_to_do=is_to_do))

    def changed(self, top: str, bottom: str, text: str) -> None:
        self.changes += 1
        self.add(top, bottom, text)

    @contextmanager
    def carrying_on(self, subject: str, brief: str | None = None) -> Iterator[None]:
        """One bad file must not hold up the others. A failing stick or card ends the transfer."""
        try:
            yield
        except StorageError:
            raise
        except FasterError as error:
            self.add(subject, brief or error.brief, str(error), is_problem=True)
