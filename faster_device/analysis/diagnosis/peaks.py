"""A spectrum is read by how far each cell stands above its surroundings and its healthy self."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faster_device.analysis.features.common import Floats
from faster_device.analysis.features.fine_spectra import CELL_SHARE, CELLS_HZ

SPEED_DRIFT = 0.025
"""Slip and the mains move a fixed-speed machine's lines by up to this share."""

_FLOOR_CELLS = 96
_FLOOR_STEP = 16
_LOWEST_HZ = 2.0


class Spectrum:
    """This is a fine spectrum or one band's envelope spectrum, with the healthy one if known."""

    def __init__(self, levels_db: Floats, resolution_hz: float, healthy_db: Floats | None) -> None:
        self.levels_db, self.resolution_hz, self.healthy_db = levels_db, resolution_hz, healthy_db
        self.hz = CELLS_HZ[: len(levels_db)]
        self.floor_db = floor_of(levels_db)
        self.prominence_db = levels_db - self.floor_db
        # The lowest cells hold what is left of an offset, or of a slow change of level.
        self.prominence_db[self.hz < max(_LOWEST_HZ, 3 * resolution_hz)] = 0

    def prominence_at(self, hz: Floats) -> Floats:
        return np.interp(hz, self.hz, self.prominence_db, right=0)

    def width_hz(self, hz: Floats | float) -> Floats:
        """Two lines closer than this cannot be told apart."""
        width_hz: Floats = np.maximum(self.resolution_hz, 1.5 * CELL_SHARE * np.asarray(hz))
        return width_hz

    def strongest_near(self, hz: float) -> int:
        """The result is the cell of a line expected at this frequency."""
        first, last = np.searchsorted(self.hz, hz + self.width_hz(hz) * np.array([-1, 1]))
        first = min(first, len(self.hz) - 1)
        return int(first + self.levels_db[first : max(last, first + 1)].argmax())

    def peaks(self, least_db: float) -> list[int]:
        """The result is the cells of the lines that stand this far out, strongest first."""
        reach_hz = 3 * self.width_hz(self.hz)
        is_peak = self.levels_db >= _highest_within(self.levels_db, reach_hz)
        is_peak[1:] &= ~is_peak[:-1]
        cells = np.flatnonzero(is_peak & (self.prominence_db >= least_db))
        return sorted(cells.tolist(), key=lambda cell: -self.prominence_db[cell])

    @cached_property
    def rise_db(self) -> Floats:
        """The rise is over the healthy sound at any nearby speed, and NaN where that is unknown."""
        rise_db = np.full(len(self.hz), np.nan)
        if self.healthy_db is not None:
            healthy_db = self.healthy_db[: len(self.hz)]
            reach_hz = np.maximum(SPEED_DRIFT * self.hz[: len(healthy_db)], self.resolution_hz)
            highest_db = _highest_within(healthy_db, reach_hz)
            rise_db[: len(healthy_db)] = self.levels_db[: len(healthy_db)] - highest_db
        return rise_db


def floor_of(levels_db: Floats) -> Floats:
    """The floor is a running median, which lines hardly move."""
    padded = np.pad(levels_db, _FLOOR_CELLS // 2, mode="reflect")
    windows = np.sort(sliding_window_view(padded, _FLOOR_CELLS)[::_FLOOR_STEP])
    centres = np.arange(len(windows)) * _FLOOR_STEP
    return np.interp(np.arange(len(levels_db)), centres, windows[:, _FLOOR_CELLS // 2])


def _highest_within(levels_db: Floats, reach_hz: Floats) -> Floats:
    hz = CELLS_HZ[: len(levels_db)]
    bounds = np.column_stack(
        [np.searchsorted(hz, hz - reach_hz), np.searchsorted(hz, hz + reach_hz, side="right")]
    )
    return np.maximum.reduceat(np.append(levels_db, -np.inf), bounds.ravel())[::2]
