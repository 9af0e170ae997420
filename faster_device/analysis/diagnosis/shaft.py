"""The shaft's true speed is found from its harmonics, near the speed on the nameplate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.diagnosis.peaks import Spectrum
from faster_device.analysis.features.activity import Mask
from faster_device.analysis.features.common import Floats
from faster_device.records.machine_facts import Mechanics

NAMEPLATE_ERROR = 0.045
SEARCH_STEP = 0.0004

_HARMONICS = 10
_ENVELOPE_HARMONICS = 3
_NOISE_DB = 6.0
_MOST_CREDIT_DB = 20.0
_LEAST_SCORE_DB = 10.0


@dataclass(frozen=True)
class Shaft:
    hz: float
    is_heard: bool
    """If it is not, the speed is the nameplate's."""


def find_shaft(fine: Spectrum, envelopes: Sequence[Spectrum], mechanics: Mechanics) -> Shaft | None:
    if not mechanics.rpm:
        return None
    speeds_hz = mechanics.rpm / 60 * (1 + np.arange(-NAMEPLATE_ERROR, NAMEPLATE_ERROR, SEARCH_STEP))
    passing = [n * count for count in (mechanics.blades, mechanics.teeth) if count for n in (1, 2)]
    orders = np.array(sorted({*range(1, _HARMONICS + 1), *passing}))
    scores_db = _credit_db(fine, np.outer(speeds_hz, orders), mechanics.mains_hz)
    if envelopes:
        lines_hz = np.outer(speeds_hz, orders[:_ENVELOPE_HARMONICS])
        scores_db += np.max([_credit_db(e, lines_hz, mechanics.mains_hz) for e in envelopes], 0)
    if scores_db.max() < _LEAST_SCORE_DB:
        return Shaft(mechanics.rpm / 60, is_heard=False)
    return Shaft(float(speeds_hz[scores_db.argmax()]), is_heard=True)


def _credit_db(spectrum: Spectrum, lines_hz: Floats, mains_hz: float | None) -> Floats:
    """No one line can outvote several, since it may belong to something else."""
    above_db = (spectrum.prominence_at(lines_hz) - _NOISE_DB).clip(0)
    if mains_hz:
        above_db[is_harmonic(spectrum, lines_hz, mains_hz)] = 0
    credit_db: Floats = (_MOST_CREDIT_DB * np.tanh(above_db / _MOST_CREDIT_DB)).sum(axis=1)
    return credit_db


def is_harmonic(spectrum: Spectrum, hz: Floats | float, of_hz: float) -> Mask:
    """This says whether the spectrum cannot tell a line from a multiple of another frequency."""
    nearest_hz = np.maximum(1, np.rint(hz / of_hz)) * of_hz
    return np.abs(hz - nearest_hz) < spectrum.width_hz(hz)
