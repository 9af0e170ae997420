"""This module lowers the sample rate without aliasing, by matrix products that BLAS makes fast."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from faster_device.analysis.audio.reader import Samples

USABLE_SHARE = 0.45
"""The filter leaves this share of the new rate within 1 dB."""

# A Kaiser-windowed sinc that passes 0.4 of the new rate, and is 66 dB down from 0.6 of it.
_HALF_SPAN_OUTPUTS = 10.5
_KAISER_BETA = 6.5
_OUTPUTS_PER_PRODUCT = 16
# Every usual pair of rates is exact within this. An odd one is off by under 0.1%.
_MOST_PHASES = 640


class Decimator:
    """This takes frames by channels, and gives channels by frames, free of any DC offset."""

    def __init__(self, from_hz: int, to_hz: int, channels: int) -> None:
        self.ratio = Fraction(from_hz, to_hz).limit_denominator(_MOST_PHASES)
        self._lead, self._row_inputs, self._products = _design(self.ratio)
        self._pending: Samples = np.zeros((channels, self._lead), np.float32)
        self._offset: Samples | None = None
        self._inputs = self._outputs = 0

    def convert(self, frames: Samples, *, last: bool = False) -> Samples:
        if self._offset is None and len(frames):
            # An offset left in would ring through the filter as a step at each end.
            self._offset = frames.mean(axis=0, dtype=np.float64).astype(np.float32)[:, None]
        channels, kept = self._pending.shape
        end = kept + len(frames)
        reach = self._row_inputs + 2 * self._lead
        sound = np.empty((channels, end + reach if last else end), np.float32)
        sound[:, :kept], sound[:, end:] = self._pending, 0
        if self._offset is not None:
            np.subtract(frames.T, self._offset, out=sound[:, kept:end])
        if self.ratio == 1:
            return sound[:, :end]

        rows = max(0, (sound.shape[1] - reach) // self._row_inputs + 1)
        self._pending = sound[:, rows * self._row_inputs : end].copy()
        self._inputs += len(frames)
        wanted = math.ceil(self._inputs / self.ratio) - self._outputs
        decimated = self._filter(sound, rows)[:, :wanted]
        self._outputs += decimated.shape[1]
        return decimated

    def _filter(self, sound: Samples, rows: int) -> Samples:
        width = _OUTPUTS_PER_PRODUCT
        outputs = np.empty((len(sound), rows, width * len(self._products)), np.float32)
        strides = (sound.strides[0], self._row_inputs * sound.itemsize, sound.itemsize)
        table = as_strided(sound, (len(sound), rows, self._row_inputs + 2 * self._lead), strides)
        for index, (first, taps) in enumerate(self._products):
            columns = outputs[:, :, index * width : (index + 1) * width]
            np.matmul(table[:, :, first : first + len(taps)], taps, out=columns)
        return outputs.reshape(len(sound), -1)


@lru_cache(maxsize=8)
def _design(ratio: Fraction) -> tuple[int, int, list[tuple[int, Samples]]]:
    """This gives the filter's lead, the inputs in a row, and each product's first input and taps.

    The sound is laid out in rows that all start on the same phase. A row is longer than any
    product reads, because BLAS cannot take rows that overlap.
    """
    if ratio == 1:
        return 0, 0, []
    lead = math.ceil(_HALF_SPAN_OUTPUTS * ratio)
    period = math.lcm(ratio.denominator, _OUTPUTS_PER_PRODUCT)
    row_outputs = period * math.ceil((_OUTPUTS_PER_PRODUCT + (2 * lead + 1) / ratio) / period)
    products = []
    for outputs in np.arange(row_outputs).reshape(-1, _OUTPUTS_PER_PRODUCT):
        first, last = (math.floor(int(output) * ratio) for output in outputs[[0, -1]])
        inputs = np.arange(first, last + 2 * lead + 1) - lead
        distance = inputs[:, None] / float(ratio) - outputs
        inside = 1 - (distance / _HALF_SPAN_OUTPUTS) ** 2
        taps = np.sinc(distance) * np.i0(_KAISER_BETA * np.sqrt(np.abs(inside))) * (inside > 0)
        products.append((first, (taps / taps.sum(axis=0)).astype(np.float32)))
    return lead, int(row_outputs * ratio), products
