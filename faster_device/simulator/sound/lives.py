"""This module invents how a simulated mill's plates wear from day to day."""

import numpy as np

from faster_device.analysis.features.common import Floats

SHORTEST_LIFE_DAYS = 35
LONGEST_LIFE_DAYS = 90

_WEAR_IN_A_LIFE = 2.5
_HARDNESS_DEVIATION = 0.4
_HARDNESS_MEMORY_DAYS = 7
_KNOCKS_A_DAY = 0.02


def uneven_wear(rng: np.random.Generator, life_days: int, days: int) -> Floats:
    """This gives the wear on days 0 to `days`, from 1 to reach 3.5 (state 4) at `life_days`.

    Plates may wear faster or slower as they age, the coal's hardness changes from week to week,
    and now and then tramp metal does several days' harm at once.
    """
    count = max(days, life_days)
    ageing = np.diff(np.arange(count + 1) ** rng.uniform(0.8, 1.5))
    kept = np.exp(-1 / _HARDNESS_MEMORY_DAYS)
    hardness = [rng.normal()]
    for change in rng.normal(0, np.sqrt(1 - kept**2), count - 1):
        hardness.append(kept * hardness[-1] + change)
    knocks = (rng.random(count) < _KNOCKS_A_DAY) * rng.uniform(2, 5, count)
    daily = ageing * (np.exp(_HARDNESS_DEVIATION * np.array(hardness)) + knocks)
    worn = np.concatenate([[0], np.cumsum(daily)])
    wears: Floats = np.minimum(1 + _WEAR_IN_A_LIFE * worn / worn[life_days], 4)
    return wears[: days + 1]
