"""Whether a stretch of sound can be judged at all."""

import math
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.audio import Samples
from faster_device.reading import Outcome

SILENT_DBFS = -80.0
MOST_CLIPPED_SHARE = 0.02

_FULL_SCALE = 0.98
# A float file may exceed 1 by design, and a lossy codec overshoots clipped peaks a little.
_HIGHEST_OVERSHOOT = 1.5
_MOST_FLAT_SHARE = 0.07
_LOWEST_FLAT_SPAN = 2**-7
_MOST_SILENT_SHARE = 0.25
_FLOOR_DBFS = -200.0
# Flat tops are counted on a sample of the frame; the step is prime so as not to follow a tone.
_FLAT_STEP = 37


@dataclass(frozen=True)
class FrameQuality:
    level_dbfs: float
    clipped_share: float
    power: float
    """The mean over the channels."""


def assess(frame: Samples) -> FrameQuality | None:
    """The loudest channel's level and the worst one's clipping; None if a sample is not finite."""
    powers, clipped_share = [0.0], 0.0
    for channel in np.ascontiguousarray(frame.T):
        low, high = float(channel.min()), float(channel.max())
        if not math.isfinite(high - low):
            return None
        if high == low:
            continue  # A dead channel may rest anywhere, full scale included.
        # Beside a large offset, single precision would lose the sound.
        centred = channel if low < 0 < high else channel - np.float32(low)
        with np.errstate(over="ignore"):
            mean_square = float(centred @ centred) / len(centred)
        if not math.isfinite(mean_square):
            return None
        powers.append(mean_square - (float(np.einsum("i->", centred)) / len(centred)) ** 2)
        clipped_share = max(clipped_share, _clipped_share(channel, low, high))
    level_dbfs = 10 * math.log10(max(powers)) if max(powers) > 0 else _FLOOR_DBFS
    return FrameQuality(level_dbfs, clipped_share, sum(powers) / frame.shape[1])


def fault_in(frames: list[FrameQuality]) -> Outcome | None:
    """Why a window made of these frames cannot be judged, if it cannot."""
    silent_count = sum(frame.level_dbfs < SILENT_DBFS for frame in frames)
    if silent_count > _MOST_SILENT_SHARE * len(frames):
        return Outcome.SILENT
    if sum(frame.clipped_share for frame in frames) > MOST_CLIPPED_SHARE * len(frames):
        return Outcome.CLIPPED
    return None


def _clipped_share(channel: Samples, low: float, high: float) -> float:
    if _FULL_SCALE <= max(high, -low) <= _HIGHEST_OVERSHOOT:
        return int(np.count_nonzero(np.abs(channel) >= _FULL_SCALE)) / len(channel)
    if high - low < _LOWEST_FLAT_SPAN:
        return 0.0  # So few levels that the extremes repeat by themselves.
    # Clipping ahead of a volume control leaves flat tops below full scale.
    sample = channel[:-1:_FLAT_STEP]
    repeated = sample[sample == channel[1::_FLAT_STEP]]
    flat_share = int(np.count_nonzero((repeated == high) | (repeated == low))) / len(sample)
    return flat_share if flat_share > _MOST_FLAT_SHARE else 0.0
