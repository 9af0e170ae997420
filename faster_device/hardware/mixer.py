"""This module fixes a microphone's gain through ALSA's amixer.

It is done before each recording: ALSA saves its mixer only at a clean shutdown, and a microphone
that is plugged in again starts from its own defaults.
"""

import re
import subprocess
from collections.abc import Callable, Sequence

from faster_device.errors import HardwareError

Amixer = Callable[[Sequence[str]], str]

_CONTROL = re.compile(r"^(numid=\d+),iface=MIXER,name='(.*)'", re.MULTILINE)
_TIMEOUT_S = 3


def run_amixer(arguments: Sequence[str]) -> str:
    return subprocess.check_output(
        ["amixer", *arguments], timeout=_TIMEOUT_S, text=True, errors="replace"
    )


def fix_gain(amixer: Amixer, card: int, gain_percent: int) -> None:
    """This switches automatic gain off, unmutes and sets the volume, where the card has these."""
    values = {
        r"Auto(matic)? Gain|\bAGC\b": "off",
        r"Capture Switch$": "on",
        r"Capture Volume$": f"{gain_percent}%",
    }
    try:
        for control, name in _CONTROL.findall(amixer(["-c", str(card), "controls"])):
            if value := next((values[each] for each in values if re.search(each, name)), None):
                amixer(["-c", str(card), "cset", control, value])
    except (OSError, subprocess.SubprocessError) as error:
        raise HardwareError(
            f"The microphone's gain cannot be fixed: {error}",
            "Install alsa-utils, and add the user to the group audio.",
        ) from error
