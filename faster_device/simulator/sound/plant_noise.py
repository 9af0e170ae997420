"""This module invents what else is heard in a plant, on a scale where the mill is about 1."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from faster_device.analysis.features.common import Floats

_NEIGHBOUR_RUNS_SHARE = 0.7
_PASSING_SHARE = 0.15


def plant_noise(rng: np.random.Generator, rate_hz: int) -> Iterator[Floats]:
    """This yields seconds of a neighbouring fan, with now and then a voice, a knock or a siren."""
    shaft_hz = 16.4 * (1 + rng.normal(0, 0.01))
    fan_level = (rng.random() < _NEIGHBOUR_RUNS_SHARE) * 0.3 * 10 ** (rng.normal(0, 3) / 20)
    within_s = np.arange(rate_hz, dtype=np.float64) / rate_hz
    for second in count():
        turns = shaft_hz * (second + within_s)
        sound = fan_level * sum(np.sin(2 * np.pi * order * turns) for order in (2, 6, 12))
        if rng.random() < _PASSING_SHARE:
            event = (voice, knock, siren)[rng.integers(3)](within_s, rng)
            sound = sound + event * rng.uniform(1, 3) / event.std()
        yield np.asarray(sound)


def voice(times_s: Floats, rng: np.random.Generator) -> Floats:
    turns = rng.uniform(100, 220) * (times_s + 0.01 * np.sin(2 * np.pi * 2 * times_s))
    harmonics = sum(np.sin(2 * np.pi * order * turns) / order for order in range(1, 13))
    return np.asarray(harmonics * np.sin(3 * np.pi * times_s) ** 2)


def knock(times_s: Floats, rng: np.random.Generator) -> Floats:
    ringing_hz = rng.uniform(60, 1500)
    return np.sin(2 * np.pi * ringing_hz * times_s) * np.exp(-times_s / 0.3)


def siren(times_s: Floats, rng: np.random.Generator) -> Floats:
    return np.sin(2 * np.pi * (rng.uniform(500, 900) * times_s + 150 * times_s**2))
