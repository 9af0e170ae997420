"""This is `faster run` for service.py, with only the pins and the I2C bus replaced.

A line on standard input closes or opens a button. Each change of the LCD is printed with its time.
"""

import json
import sys
import threading
import time
from pathlib import Path

from faster_device.cli import main
from faster_device.simulator.parts.lcd import Lcd
from faster_device.simulator.parts.pins import Pins

I2C_WRITE_S = 0.0002
"""A write is an address and a byte, 20 bits in all, at the Pi's usual 100 kHz."""


class TimedLcd(Lcd):
    shown = None

    def write_port(self, value):
        time.sleep(I2C_WRITE_S)
        super().write_port(value)
        if (frame := self.frame) != self.shown:
            self.shown = frame
            print(json.dumps([time.monotonic(), *frame]), flush=True)


def work_buttons():
    for line in sys.stdin:
        pin, closed = map(int, line.split())
        pins.set_contact(pin, closed=bool(closed))


pins = sys.modules["RPi.GPIO"] = Pins()
config = Path(sys.argv[1])
config.write_text(f"{config.read_text()}\n[display]\ni2c_bus = {TimedLcd().bus}\n")
threading.Thread(target=work_buttons, daemon=True).start()
main(["run", "--config", str(config)])
