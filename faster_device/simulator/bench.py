"""A whole box's simulated parts, as a person at the bench would handle them."""

import time
from collections.abc import Callable, Iterator

from faster_device.formats.settings import ButtonSettings
from faster_device.hardware.buttons import HOLD_S
from faster_device.hardware.display import Frame
from faster_device.simulator.capture import Sound
from faster_device.simulator.lcd import Lcd
from faster_device.simulator.modem import Modem, Surroundings
from faster_device.simulator.pins import Pins

_WATCH_INTERVAL_S = 0.01


class Bench:
    def __init__(self) -> None:
        self.pins = Pins()
        self.lcd = Lcd()
        quick = Surroundings(registration_s=0, bearer_s=0.1, request_s=0.3)
        self.modem = Modem(time.monotonic, quick)
        self.sound = Sound()
        """What the microphone will hear at the next measurement."""
        wiring = ButtonSettings()
        self.button_pins = {"next": wiring.next_pin, "ok": wiring.ok_pin}

    def press(self, *buttons: str) -> None:
        for button in buttons:
            self.pins.press(self.button_pins[button])

    def hold(self, button: str) -> None:
        self.pins.press(self.button_pins[button], held_s=HOLD_S + 0.1)

    def frames(self, timeout_s: float) -> Iterator[Frame]:
        """Each frame that the LCD settles on, until the caller has seen enough."""
        deadline_s, shown = time.monotonic() + timeout_s, None
        while time.monotonic() < deadline_s:
            if (frame := self.lcd.settled_frame()) != shown:
                yield (shown := frame)
            time.sleep(_WATCH_INTERVAL_S)
        raise TimeoutError(f"the LCD still shows {shown}")

    def wait_for(self, is_wanted: Callable[[Frame], bool], timeout_s: float = 60) -> Frame:
        return next(filter(is_wanted, self.frames(timeout_s)))
