"""The paper's features: the power in each band of a discrete wavelet transform."""

from typing import Self

import numpy as np
import pywt
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from faster_device.analysis.audio import Samples
from faster_device.formats.validation import Record

Floats = NDArray[np.float64]

FEATURE_VERSION = 1
"""Raised whenever the same sound would give other features, since models depend on them."""

_FLOOR_POWER = 1e-12
_MOST_WINDOW_FRAMES = 15_000_000
_MOST_OVERLAPPING_WINDOWS = 100


class FeatureSettings(Record):
    """The paper's L, d, Fs and dwt_lvl. Its "Daubechies 4-tap" is db2."""

    window_s: float = Field(45.0, ge=0.1, le=3600)
    shift_s: float = Field(default_factory=lambda given: given["window_s"] / 3, ge=0.01, le=3600)
    rate_hz: int = Field(4800, ge=100, le=96_000)
    levels: int = Field(6, ge=1, le=16)
    wavelet: str = "db2"

    @property
    def window_frames(self) -> int:
        return round(self.window_s * self.rate_hz)

    @property
    def band_edges_hz(self) -> tuple[float, ...]:
        """From 0 to the Nyquist frequency: the approximation, then the details upward."""
        return (0.0, *(self.rate_hz / 2**halvings for halvings in range(self.levels + 1, 0, -1)))

    @field_validator("wavelet")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in pywt.wavelist(kind="discrete"):
            raise ValueError("should be a discrete wavelet's name, such as db2, haar or sym4")
        return name

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        deepest = pywt.dwt_max_level(self.window_frames, self.wavelet)
        if self.levels > deepest:
            raise ValueError(
                f"a {self.window_s:g} s window at {self.rate_hz} Hz allows at most {deepest} levels"
            )
        if self.window_frames > _MOST_WINDOW_FRAMES:
            raise ValueError(f"a window should hold at most {_MOST_WINDOW_FRAMES:,} samples")
        if self.shift_s * _MOST_OVERLAPPING_WINDOWS < self.window_s:
            raise ValueError("the shift should be at least a hundredth of the window")
        return self


def band_powers(window: Samples, settings: FeatureSettings) -> Floats | None:
    """Mean squared coefficient per band, lowest first, of the window scaled to unit power.

    Channels add by power, so that a dead or inverted one does no harm. None if the window is flat.
    """
    powers = np.zeros(settings.levels + 1)
    total_power = 0.0
    for channel in window.T:
        centred = channel - channel.mean()
        total_power += _power(centred)
        bands = pywt.wavedec(centred, settings.wavelet, level=settings.levels)
        powers += [_power(coefficients) for coefficients in bands]
    return powers / total_power if total_power > _FLOOR_POWER else None


def in_decibels(powers: Floats) -> Floats:
    """The network's inputs. Raw powers span decades, which saturates its neurons."""
    return 10 * np.log10(np.maximum(powers, _FLOOR_POWER))


def _power(values: Samples) -> float:
    # einsum, because a dot product this long would wake BLAS threads for no gain.
    return float(np.einsum("i,i->", values, values)) / len(values)
