"""This is `faster run` as its own process, with only the pins and the I2C bus replaced.

Lines on standard input press buttons, and each LCD frame is printed as JSON.
"""

import json
import sys
import threading
from pathlib import Path

from faster_device.cli import main
from faster_device.simulator.bench import Bench


def press_buttons():
    for line in sys.stdin:
        bench.press(*line.split())


def print_frames():
    for frame in bench.frames(timeout_s=600):
        print(json.dumps(frame), flush=True)


bench = Bench()
sys.modules["RPi.GPIO"] = bench.pins
config = Path(sys.argv[1])
wired = config.with_name("wired.toml")
wired.write_text(f"{config.read_text()}\n[display]\ni2c_bus = {bench.lcd.bus}\n")
for work in (press_buttons, print_frames):
    threading.Thread(target=work, daemon=True).start()
main(["run", "--config", str(wired)])
