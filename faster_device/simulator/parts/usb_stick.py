"""A folder stands for the USB stick."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FolderStick:
    """It counts as a drive of its own, though it lies on the same disk as the simulated card."""

    plugged_in: Callable[[], Path | None]

    def mounted(self) -> AbstractContextManager[Path | None]:
        return nullcontext(self.plugged_in())

    def flush(self, folder: Path) -> None:
        """Each file has been synced already, and the rest of the host's disk is not ours."""

    def is_off_card(self, folder: Path) -> bool:
        return True
