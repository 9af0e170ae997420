"""This module tells whether a stretch of sound can be judged at all."""

import math
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.audio.clipping import clipped_share
from faster_device.analysis.audio.reader import Samples
from faster_device.errors import RecordingError
from faster_device.records.reading import Outcome

SILENT_DBFS = -80.0
MOST_CLIPPED_SHARE = 0.02

_MOST_SILENT_SHARE = 0.25
_FLOOR_DBFS = -200.0


@dataclass(frozen=True)
class FrameQuality:
    level_dbfs: float
    clipped_share: float
    power: float
    """This is the mean over the channels."""


def assess(frame: Samples, *, is_lossy: bool = False) -> FrameQuality | None:
    """This measures the loudest channel's level and the worst one's clipping.

    The result is None if a sample is not finite. `is_lossy` says that a lossy codec gave the sound.
    """
    powers, worst_share = [0.0], 0.0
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
        # The last bit of a dead channel has flat tops, and is not clipped.
        if powers[-1] > 10 ** (SILENT_DBFS / 10):
            worst_share = max(worst_share, clipped_share(channel, low, high, is_lossy=is_lossy))
    level_dbfs = 10 * math.log10(max(powers)) if max(powers) > 0 else _FLOOR_DBFS
    return FrameQuality(level_dbfs, worst_share, sum(powers) / frame.shape[1])


def assess_or_refuse(frame: Samples, at_s: float, *, is_lossy: bool) -> FrameQuality:
    if (quality := assess(frame, is_lossy=is_lossy)) is None:
        raise RecordingError(
            f"The sound has samples that are not finite numbers near {at_s:.0f} s",
            "Export it again as 16-bit WAV, or record again.",
        )
    return quality


def fault_in(frames: list[FrameQuality]) -> Outcome | None:
    """This says why a window made of these frames cannot be judged, if it cannot."""
    silent_count = sum(frame.level_dbfs < SILENT_DBFS for frame in frames)
    if silent_count > _MOST_SILENT_SHARE * len(frames):
        return Outcome.SILENT
    if sum(frame.clipped_share for frame in frames) > MOST_CLIPPED_SHARE * len(frames):
        return Outcome.CLIPPED
    return None
