"""The menu's jobs with a USB stick."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from faster_device.appliance.interruption import Interruption
from faster_device.appliance.panel import pages
from faster_device.appliance.panel.signals import (
    Action,
    Command,
    Copying,
    Import,
    Page,
    Post,
    Restore,
    TakeModel,
)
from faster_device.appliance.storage.box import Box
from faster_device.appliance.transfer.backup import back_up, restore
from faster_device.appliance.transfer.common import Report, WhichBoxError, write_lines
from faster_device.appliance.transfer.exporting import export
from faster_device.appliance.transfer.importing import import_from, take_model
from faster_device.errors import StorageError
from faster_device.formats.stick import Stick

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StickJobs:
    box: Box
    find_stick: Callable[[], Path | None]
    serial_number: bytes | None

    def perform(self, action: Action, stop: Interruption, post: Post) -> Page:
        def on_copy(progress: Copying) -> bool:
            post(progress)
            return not stop.is_set()

        if (root := self.find_stick()) is None:
            return pages.notice("No USB stick", "Plug one in")
        box, stick = self.box, Stick.at(root)
        try:
            match action:
                case Import(device):
                    report = import_from(box, stick, device)
                case Restore(device):
                    report = restore(box, stick, self.serial_number, on_copy, device)
                case TakeModel():
                    take_model(box, action, report := Report("Imported 1"))
                case Command.BACK_UP:
                    report = back_up(box, stick, self.serial_number, on_copy)
                case _:
                    report = export(box, stick, on_copy)
        except WhichBoxError as error:
            return pages.which_box(error.devices, Import if isinstance(action, Import) else Restore)
        for line in report.lines:
            log.log(logging.ERROR if line.is_problem else logging.INFO, "%s", line.text)
        _leave_word(stick.problems(box.device), report, box.clock.utc_now())
        return pages.transferred(report)


def _leave_word(path: Path, report: Report, now: datetime | None) -> None:
    """The LCD has no room for a row or a key, and whoever mends the file has the stick."""
    if report.problems:
        title = f"The last problems, on {now:%F %R} UTC:" if now else "The last problems:"
        texts = (title, *(line.text for line in report.problems))
        with suppress(StorageError):  # The stick may be the problem.
            write_lines(path, (f"{text}\r\n" for text in texts))
