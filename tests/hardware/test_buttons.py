import pytest

from faster_device.formats.settings.schema import ButtonSettings
from faster_device.hardware.buttons import POLL_INTERVAL_S, Buttons, Press
from faster_device.simulator.parts.pins import Pins

NEXT, OK = 17, 27


@pytest.mark.parametrize(
    ("pin", "contact", "expected"),
    [
        (OK, "...####...", [Press.OK]),
        (OK, "...#.#.####.#.#...", [Press.OK]),
        (OK, "...#...#...", []),
        (NEXT, "...###...###...", [Press.NEXT, Press.NEXT]),
        (NEXT, "..." + "#" * 200 + "...", [Press.NEXT, Press.HOLD_NEXT]),
        (NEXT, "...###" + "." * 200, [Press.NEXT]),
        (OK, "..." + "#" * 200 + "...", [Press.OK]),
        (NEXT, "#" * 200 + "...###", [Press.NEXT]),
    ],
    ids=[
        "clean",
        "bouncing",
        "spikes",
        "twice",
        "hold",
        "no late hold",
        "held ok",
        "stuck at start",
    ],
)
def test_levels_become_presses(pin, contact, expected):
    pins = Pins()
    buttons, presses = Buttons(pins, ButtonSettings()), []
    for poll, level in enumerate(contact):
        pins.set_contact(pin, closed=level == "#")
        presses += buttons.poll(poll * POLL_INTERVAL_S)
    assert presses == expected
