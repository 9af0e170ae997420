"""This module reads the two buttons, each wired between its pin and ground.

Levels are polled and debounced here, because edge detection differs between kernels.
"""

from enum import Enum

from faster_device.errors import HardwareError
from faster_device.formats.settings.schema import ButtonSettings
from faster_device.hardware.gpio import Gpio

POLL_INTERVAL_S = 0.02
STEADY_S = 0.012
"""It is under one poll, so that two equal samples in a row settle a level."""
HOLD_S = 0.8
STUCK_S = 10.0


class Press(Enum):
    NEXT = "next"
    OK = "ok"
    HOLD_NEXT = "hold next"


class _Contact:
    """This debounces one button. It acts as it closes, so the screen answers at once."""

    def __init__(self, on_close: Press, on_hold: Press | None) -> None:
        self.name = on_close.name
        self._on_close = on_close
        self._on_hold = on_hold
        # Closed to begin with, so that a button stuck at start does nothing.
        self._is_closed = self._sampled_closed = True
        self._sampled_since_s: float | None = None
        self._hold_at_s: float | None = None

    def sample(self, is_closed: bool, now_s: float) -> Press | None:
        if is_closed != self._sampled_closed or self._sampled_since_s is None:
            self._sampled_closed, self._sampled_since_s = is_closed, now_s
        elif is_closed != self._is_closed and now_s - self._sampled_since_s >= STEADY_S:
            self._is_closed = is_closed
            self._hold_at_s = now_s + HOLD_S if is_closed else None
            return self._on_close if is_closed else None
        elif is_closed and self._hold_at_s is not None and now_s >= self._hold_at_s:
            self._hold_at_s = None
            return self._on_hold
        return None

    def is_stuck(self, now_s: float) -> bool:
        since_s = self._sampled_since_s
        return self._sampled_closed and since_s is not None and now_s - since_s >= STUCK_S


class Buttons:
    def __init__(self, gpio: Gpio, settings: ButtonSettings) -> None:
        self._gpio = gpio
        self._contacts = {
            settings.next_pin: _Contact(Press.NEXT, Press.HOLD_NEXT),
            settings.ok_pin: _Contact(Press.OK, None),
        }
        try:
            gpio.setmode(gpio.BCM)
            for pin in self._contacts:
                gpio.setup(pin, gpio.IN, pull_up_down=gpio.PUD_UP)
        except Exception as error:  # lgpio's own error derives from nothing narrower.
            raise HardwareError(
                f"The button pins cannot be claimed: {error}",
                "Stop any other program that uses them, and add the user to the group gpio.",
                brief="No GPIO",
            ) from error

    def poll(self, now_s: float) -> list[Press]:
        return [
            press
            for pin, contact in self._contacts.items()
            if (press := contact.sample(not self._gpio.input(pin), now_s))
        ]

    def stuck(self, now_s: float) -> list[str]:
        """This names the buttons that have been down for longer than anyone holds one."""
        return [contact.name for contact in self._contacts.values() if contact.is_stuck(now_s)]

    def close(self) -> None:
        for pin in self._contacts:
            self._gpio.cleanup(pin)
