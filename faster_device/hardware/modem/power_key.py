"""One and the same pulse of the modem's power key switches it on or off."""

import threading
from collections.abc import Callable

from faster_device.formats.settings.schema import ModemSettings
from faster_device.hardware.gpio import Gpio
from faster_device.hardware.modem.channel import ModemError


class PowerKey:
    def __init__(self, gpio: Gpio, pin: int, settings: ModemSettings) -> None:
        self.pin = pin
        self._gpio = gpio
        self._pulsing = threading.Lock()
        self._is_retired = False
        self._pulse_level = int(settings.power_pulse_level == "high")
        self._pulse_s = settings.power_pulse_s

    def pulse(self, wait: Callable[[float], None]) -> None:
        with self._pulsing:
            if not self._is_retired:
                self._pulse(wait)

    def retire(self) -> None:
        """This bars more pulses and waits for one under way: a key left held restarts the modem."""
        self._is_retired = True
        with self._pulsing:
            pass

    def _pulse(self, wait: Callable[[float], None]) -> None:
        try:
            self._gpio.setmode(self._gpio.BCM)
            self._gpio.setup(self.pin, self._gpio.OUT, initial=self._pulse_level)
        except Exception as error:  # lgpio's own error derives from nothing narrower.
            raise ModemError(
                f"The modem's power pin cannot be claimed: {error}",
                "Check modem.power_pin, and that nothing else uses that pin.",
                brief="Power pin busy",
            ) from error
        try:
            wait(self._pulse_s)
        finally:
            self._gpio.output(self.pin, 1 - self._pulse_level)
            self._gpio.cleanup(self.pin)
