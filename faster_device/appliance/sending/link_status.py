"""These types say how the box and its link are doing, for heartbeats, the LCD and the doctor."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from faster_device.appliance.parcels import Delivery
from faster_device.errors import StorageError
from faster_device.files import write_atomically
from faster_device.formats.wire.messages import Fault
from faster_device.records.times import TimeSource


@dataclass(frozen=True)
class Health:
    """The rest of the box tells this to the sender."""

    free_mb: int
    faults: frozenset[Fault] = frozenset()
    schedule_s: int | None = None


@dataclass(frozen=True)
class LinkStatus:
    """Each text fits a line of the LCD."""

    unsent: int | None = None
    """It is None if the box sends nowhere."""
    refused: int = 0
    signal_dbm: int | None = None
    network: str = "No network"
    address: str | None = None
    """It is the Pi's own, on Wi-Fi or Ethernet."""
    problem: str | None = None
    modem_fault: str | None = None
    time_source: TimeSource | None = None
    test: Delivery | None = None
    test_problem: str | None = None


class ReportFile:
    """This file lets `faster doctor` see a running service's parts without touching them."""

    _JSON = TypeAdapter(tuple[LinkStatus, Health])

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "health.json"
        self._written: tuple[LinkStatus, Health] | None = None

    def write(self, status: LinkStatus, health: Health) -> None:
        """Only news is written, to spare the card. Signal and free space never stand still."""
        gist = (replace(status, signal_dbm=None), replace(health, free_mb=0))
        if gist != self._written:
            with suppress(StorageError):  # A full card must not stop the sending.
                write_atomically(self._path, self._JSON.dump_json((status, health)))
                self._written = gist

    def read(self) -> tuple[LinkStatus, Health] | None:
        with suppress(OSError, ValueError):
            return self._JSON.validate_json(self._path.read_bytes())
        return None
