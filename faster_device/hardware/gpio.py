"""The drivers use this part of the RPi.GPIO API."""

from importlib import import_module
from typing import Protocol, cast

from faster_device.errors import HardwareError


class Gpio(Protocol):
    BCM: int
    IN: int
    OUT: int
    PUD_UP: int

    def setmode(self, mode: int, /) -> None: ...
    def setup(
        self, channel: int, direction: int, /, pull_up_down: int = ..., initial: int = ...
    ) -> None: ...
    def input(self, channel: int, /) -> int: ...
    def output(self, channel: int, level: int, /) -> None: ...
    def cleanup(self, channel: int, /) -> None: ...


def load_gpio() -> Gpio:
    try:
        return cast(Gpio, import_module("RPi.GPIO"))
    # Off a Pi the module raises RuntimeError; lgpio raises OSError in a read-only folder.
    except (ImportError, RuntimeError, OSError) as error:
        raise HardwareError(
            f"The buttons cannot be read: {error}",
            "On a Pi, install python3-rpi-lgpio and work in a writable folder; "
            "elsewhere, run `faster demo`.",
            brief="No GPIO",
        ) from error
