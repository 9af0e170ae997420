"""This module holds what both recipes' features have in common."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from faster_device.analysis.audio.reader import Samples
from faster_device.records.validation import StrictModel

Floats = NDArray[np.float64]

FEATURE_VERSION = 1
"""It rises whenever the same sound would give other features, since models depend on them."""

FLOOR_POWER = 1e-16

BandMeter = Callable[[Samples, int], Floats]
"""A meter gives each band's power, from a window (channels by frames) and its start.

For training it appends extras, which each kind of settings describes.
"""

_MOST_WINDOW_FRAMES = 15_000_000
_MOST_OVERLAPPING_WINDOWS = 100


class Windowing(StrictModel):
    """These are the paper's L, d and Fs."""

    window_s: float = Field(45.0, ge=0.1, le=3600)
    shift_s: float = Field(default_factory=lambda given: given["window_s"] / 3, ge=0.01, le=3600)
    rate_hz: int = Field(4800, ge=100, le=96_000)

    @property
    def window_frames(self) -> int:
        return round(self.window_s * self.rate_hz)

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if self.window_frames > _MOST_WINDOW_FRAMES:
            raise ValueError(f"a window should hold at most {_MOST_WINDOW_FRAMES:,} samples")
        if self.shift_s * _MOST_OVERLAPPING_WINDOWS < self.window_s:
            raise ValueError("the shift should be at least a hundredth of the window")
        return self


def in_decibels(powers: Floats) -> Floats:
    return 10 * np.log10(np.maximum(powers, FLOOR_POWER))


def roughly(centre_hz: float) -> float:
    """A band's centre says no more than two digits."""
    return float(f"{centre_hz:.2g}")


def lower_quartile(values: Floats) -> Floats:
    """Noise only adds power, so this holds until noise fills three quarters of the rows."""
    return quantile(values, 0.25)


def median(values: Floats) -> Floats:
    return quantile(values, 0.5)


def quantile(values: Floats, share: float) -> Floats:
    """It runs down the first axis. `np.quantile` takes ten times as long on arrays this small."""
    ordered = np.sort(values, axis=0)
    place = share * (len(values) - 1)
    below = int(place)
    above = min(below + 1, len(values) - 1)
    result: Floats = ordered[below] + (place - below) * (ordered[above] - ordered[below])
    return result
