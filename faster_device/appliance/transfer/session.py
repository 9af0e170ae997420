"""Every transfer begins and ends here, whether from the menu or from a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from faster_device.appliance.card.box import Box
from faster_device.appliance.panel.reports import TransferReport
from faster_device.appliance.transfer.common import blaming_the_stick
from faster_device.appliance.transfer.key_removal import remove_keys
from faster_device.errors import StorageError
from faster_device.formats.stick.layout import Stick
from faster_device.hardware.usb_stick import StickDriver


class NoStickError(StorageError):
    brief = "No USB stick"

    def __init__(self) -> None:
        super().__init__("No USB stick is plugged in", "Plug one in, or name a folder.")


@contextmanager
def transfer_session(
    box: Box, driver: StickDriver, folder: Path | None = None
) -> Iterator[tuple[Stick, TransferReport]]:
    """The block works on the stick, or on the folder that stands for it, and fills in the report.

    If it ends without an error, the stick is safe to remove. Only then do the recordings that it
    copied count as exported, which lets the box prune them.
    """
    with mounted_for(box, driver, folder) as mount_point:
        if (root := folder or mount_point) is None:
            raise NoStickError
        stick = Stick.at(root)
        with blaming_the_stick(stick):
            report = TransferReport(is_off_card=driver.is_off_card(_nearest_existing(stick.folder)))
        try:
            yield stick, report
        finally:
            remove_keys(box, root, report, is_whole_stick=root == mount_point)
        with blaming_the_stick(stick):
            driver.flush(_nearest_existing(stick.folder))
    if report.is_off_card:
        box.store.update(*report.copied_ids, is_exported=True)
    elif report.copied_ids:
        text = (
            f"{stick.folder} is on the box's own card or in its memory, so these recordings do "
            "not count as exported. To let the box prune them, export to a USB stick."
        )
        report.add("Not on a stick:", "still unexported", text)


@contextmanager
def mounted_for(box: Box, driver: StickDriver, path: Path | None) -> Iterator[Path | None]:
    """The stick is mounted for the block, unless the path shows that it is not meant."""
    stick_dir = box.settings.running.stick_dir.resolve()
    is_meant = path is None or path.resolve().is_relative_to(stick_dir)
    with driver.mounted() if is_meant else nullcontext() as mount_point:
        yield mount_point


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
