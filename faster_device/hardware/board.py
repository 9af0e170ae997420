"""This module reads what the Pi tells of itself."""

from contextlib import suppress
from pathlib import Path


def is_under_voltage(sys_root: Path = Path("/sys")) -> bool:
    """This reads the kernel's rpi_volt sensor. The Zero range has none, and always passes."""
    for sensor in sys_root.glob("class/hwmon/*"):
        with suppress(OSError):
            if (sensor / "name").read_text().strip() == "rpi_volt":
                return (sensor / "in0_lcrit_alarm").read_text().strip() == "1"
    return False


def serial_number(sys_root: Path = Path("/sys")) -> bytes | None:
    """It belongs to the board, so it outlives the card."""
    with suppress(OSError):
        return (sys_root / "firmware/devicetree/base/serial-number").read_bytes().strip(b"\0")
    return None
