"""The shaft's true speed is found from its harmonics, near the speed on the nameplate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.diagnosis.peaks import Spectrum
from faster_device.analysis.features.common import Floats
from faster_device.analysis.features.fine_spectra import CELL_SHARE
from faster_device.records.machine_facts import Mechanics

NAMEPLATE_ERROR = 0.045
SEARCH_STEP = 0.0004
SLIP = 0.02
"""A bearing's balls slip, and its load angle varies, so its lines may be this share off."""
HARMONICS = 10

_ENVELOPE_HARMONICS = 2
_LEAST_ERROR = CELL_SHARE / 3


@dataclass(frozen=True)
class Shaft:
    hz: float
    error: float
    """The speed may be this share off. If the shaft is not heard, it is the nameplate's."""

    @property
    def is_heard(self) -> bool:
        return self.error < NAMEPLATE_ERROR


def find_shaft(fine: Spectrum, envelopes: Sequence[Spectrum], mechanics: Mechanics) -> Shaft | None:
    if not mechanics.rpm:
        return None
    speeds_hz = mechanics.rpm / 60 * (1 + np.arange(-NAMEPLATE_ERROR, NAMEPLATE_ERROR, SEARCH_STEP))
    # A low harmonic counts most, since a high one is more often met by some other line.
    weights = {n: 1 / n for n in range(1, HARMONICS + 1) if not _may_be_a_race(n, mechanics)}
    for count in filter(None, (mechanics.blades, mechanics.teeth)):
        weights |= {count: 1, 2 * count: 1 / 2}
    evidence = [(fine, weights)]
    if envelopes:
        low = {n: 1 / n for n in range(1, _ENVELOPE_HARMONICS + 1)}
        clearest = max(envelopes, key=lambda e: _score_db(e, speeds_hz, low, mechanics).max())
        evidence.append((clearest, low))
    scores_db = np.sum([_score_db(each, speeds_hz, w, mechanics) for each, w in evidence], axis=0)
    best_hz = float(speeds_hz[scores_db.argmax()])
    estimates = [
        estimate
        for spectrum, orders in evidence
        for order in orders
        if (estimate := _estimate(spectrum, best_hz, order, mechanics))
    ]
    if scores_db.max() < fine.chance_db or not estimates:
        return Shaft(mechanics.rpm / 60, NAMEPLATE_ERROR)
    return _agreed(estimates)


def _estimate(spectrum: Spectrum, near_hz: float, order: int, mechanics: Mechanics) -> Shaft | None:
    """The further a line stands out of the noise, the more exact is its frequency."""
    cell = spectrum.strongest_near(order * near_hz)
    hz, prominence_db = spectrum.centre_hz(cell), spectrum.prominence_db[cell]
    is_hum = mechanics.mains_hz and spectrum.is_multiple(hz, mechanics.mains_hz)
    is_far = abs(hz - order * near_hz) > spectrum.width_hz(hz)
    if is_hum or is_far or prominence_db < spectrum.chance_db:
        return None
    error = spectrum.resolution_hz * 10 ** (-prominence_db / 20) / hz
    return Shaft(hz / order, max(float(error), _LEAST_ERROR))


def _agreed(estimates: Sequence[Shaft]) -> Shaft:
    """The result is a weighted mean, in which a line far from the median hardly counts."""
    speeds_hz = np.array([each.hz for each in estimates])
    weights = np.array([each.error for each in estimates]) ** -2.0
    order = speeds_hz.argsort()
    middle_hz = speeds_hz[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
    weights /= 1 + weights * (speeds_hz / middle_hz - 1) ** 2
    hz = float(np.average(speeds_hz, weights=weights))
    return Shaft(hz, float(np.clip(2 / np.sqrt(weights.sum()), _LEAST_ERROR, SLIP)))


def _may_be_a_race(order: int, mechanics: Mechanics) -> bool:
    races = (mechanics.bearing_orders or ())[:2]
    return any(abs(round(order / race) * race / order - 1) < SLIP for race in races)


def _score_db(
    spectrum: Spectrum, speeds_hz: Floats, weights: dict[int, float], mechanics: Mechanics
) -> Floats:
    lines_hz = np.outer(speeds_hz, list(weights))
    above_db = (spectrum.prominence_at(lines_hz) - spectrum.chance_db / 2).clip(0)
    if mechanics.mains_hz:
        above_db[spectrum.is_multiple(lines_hz, mechanics.mains_hz)] = 0
    scores_db: Floats = above_db @ np.array(list(weights.values()))
    return scores_db
