"""The modem's power key. One and the same pulse switches it on or off."""

from collections.abc import Callable

from faster_device.formats.settings import ModemSettings
from faster_device.hardware.gpio import Gpio
from faster_device.hardware.modem.channel import ModemError


class PowerKey:
    def __init__(self, gpio: Gpio, pin: int, settings: ModemSettings) -> None:
        self._gpio = gpio
        self._pin = pin
        self._pulse_level = int(settings.power_pulse_level == "high")
        self._pulse_s = settings.power_pulse_s

    def pulse(self, wait: Callable[[float], None]) -> None:
        try:
            self._gpio.setmode(self._gpio.BCM)
            self._gpio.setup(self._pin, self._gpio.OUT, initial=self._pulse_level)
        except Exception as error:  # lgpio's own error derives from nothing narrower.
            raise ModemError(
                f"The modem is silent, and its power pin cannot be claimed: {error}",
                "Check modem.power_pin, and that nothing else uses that pin.",
                brief="Power pin busy",
            ) from error
        try:
            wait(self._pulse_s)
        finally:
            self._gpio.output(self._pin, 1 - self._pulse_level)
            self._gpio.cleanup(self._pin)
