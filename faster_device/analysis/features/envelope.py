"""The envelope is how loudness moves in time, which a spectrum of steady levels cannot show.

Time is counted in ticks of a quarter of a second, or of half a window if that is shorter.
"""

import math
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.audio.reader import Samples
from faster_device.analysis.features.common import (
    Floats,
    Windowing,
    in_decibels,
    lower_quartile,
    median,
)

TICK_COLUMNS = 5
STOPPED_DROP_DB = 8.0
"""This far below its running level, the machine counts as stopped."""

_BLOCK_S = 0.01
_MOST_BLOCKS_PER_TICK = 25
# Long enough to hold a knock that comes once a second.
_STRETCH_S = 1.25
_LEAST_STRETCHES_FOR_KNOCKING = 8


@dataclass(frozen=True)
class Envelope:
    windowing: Windowing

    @property
    def tick_frames(self) -> int:
        blocks = self.windowing.window_frames // self._block_frames // 2
        return self._block_frames * min(blocks, _MOST_BLOCKS_PER_TICK)

    @property
    def ticks_per_stretch(self) -> int:
        return round(_STRETCH_S * self.windowing.rate_hz / self.tick_frames)

    @property
    def _block_frames(self) -> int:
        return max(2, round(_BLOCK_S * self.windowing.rate_hz))

    def ticks(self, sound: Samples) -> Floats:
        """This gives a row for each whole tick: its power, then its loudest and its middle 10 ms.

        Those two are given for the sound and for its slope, which favours high pitches.
        """
        count, per_tick = sound.shape[1] // self.tick_frames, self.tick_frames // self._block_frames
        shape = len(sound), count, per_tick, self._block_frames
        blocks = sound[:, : count * self.tick_frames].reshape(shape)
        squares = np.vecdot(blocks, blocks)
        ends = blocks[..., 0] ** 2 + blocks[..., -1] ** 2
        slopes = 2 * (squares - np.vecdot(blocks[..., 1:], blocks[..., :-1])) - ends
        # What is left of a drifting offset is not sound.
        sums = blocks @ np.ones(self._block_frames, np.float32)
        offsets = sums.mean(axis=-1, keepdims=True) / self._block_frames
        squares -= offsets * (2 * sums - self._block_frames * offsets)
        both = np.sort(np.stack([squares, slopes]).mean(axis=1)) / self._block_frames
        return np.column_stack([both[0].mean(axis=1), *both[..., -1], *both[..., per_tick // 2]])

    def in_windows(self, by_tick: Floats, starts_s: Floats) -> Floats:
        """This gives a column of each window's ticks."""
        count = self.windowing.window_frames // self.tick_frames
        return _runs(by_tick, starts_s * self.windowing.rate_hz / self.tick_frames, count)

    def in_stretches(self, by_tick: Floats) -> Floats:
        """This gives a column of each stretch's ticks."""
        length = min(self.ticks_per_stretch, len(by_tick))
        return _runs(by_tick, np.arange(len(by_tick) // length, dtype=float) * length, length)

    def knocking_db(self, ticks: Floats, starts_s: Floats, levels_db: Floats) -> Floats:
        """Knocking is how far peaks stand out in nearly every stretch in and round each window.

        A passing knock raises one stretch. The machine's own knocking raises them all.
        """
        stretches = self.in_stretches(in_decibels(ticks))
        peaks_db = stretches[..., 1:3].max(axis=0) - median(stretches[..., 3:])
        per_window = self.windowing.window_s / _STRETCH_S
        count = max(math.floor(per_window), _LEAST_STRETCHES_FOR_KNOCKING)
        firsts = starts_s / _STRETCH_S + (per_window - count) / 2
        # A standstill nearby has no knocks, and must not hide those of the running machine.
        quietest_db = _runs(stretches[..., 0].min(axis=0), firsts, count)
        runs = quietest_db >= np.minimum(levels_db - STOPPED_DROP_DB, quietest_db.max(axis=0))
        nearby_db = np.where(runs[..., None], _runs(peaks_db, firsts, count), np.inf)
        knocking_db = np.empty(nearby_db.shape[1:])
        for running in set(counts := runs.sum(axis=0)):
            alike = counts == running
            knocking_db[alike] = lower_quartile(np.sort(nearby_db[:, alike], axis=0)[:running])
        return knocking_db


def _runs(rows: Floats, firsts: Floats, count: int) -> Floats:
    """This takes `count` rows from each of `firsts`, moved inward at the two ends."""
    count = min(count, len(rows))
    inside = np.rint(firsts).astype(int).clip(0, len(rows) - count)
    runs: Floats = rows[np.arange(count)[:, None] + inside]
    return runs
