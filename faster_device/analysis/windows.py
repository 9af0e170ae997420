"""Blocks of sound in, one set of band powers per window out, in constant memory."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import soxr

from faster_device.analysis.audio import Samples
from faster_device.analysis.quality import FrameQuality, assess, fault_in
from faster_device.analysis.wavelet import FeatureSettings, Floats, band_powers
from faster_device.errors import RecordingError
from faster_device.reading import Outcome

LONGEST_RECORDING_S = 24 * 3600

_LONGEST_FRAME_S = 1.0
_FEWEST_FRAMES_PER_WINDOW = 8


@dataclass(frozen=True)
class Window:
    """Band powers, or the fault that prevents them."""

    powers: Floats | None
    fault: Outcome | None


class Decimator:
    """Anti-aliased change of rate, free of any DC offset."""

    def __init__(self, from_hz: int, to_hz: int, channels: int) -> None:
        # MQ rejects aliases by over 100 dB; QQ would not reject them at all.
        self._resampler = soxr.ResampleStream(from_hz, to_hz, channels, quality="MQ")
        self._offset: Samples | None = None

    def convert(self, frame: Samples, *, last: bool = False) -> Samples:
        # An offset left in would ring through the filter as a step at each end.
        if self._offset is None and len(frame):
            self._offset = frame.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = frame if self._offset is None else frame - self._offset
        decimated: Samples = self._resampler.resample_chunk(centred, last=last)
        return decimated


class WindowStream:
    """The one path from samples to features, for the microphone, files and training.

    Blocks are first cut into frames of a fixed length, so their size changes nothing.
    """

    def __init__(self, settings: FeatureSettings, rate_hz: int, channels: int) -> None:
        if rate_hz < settings.rate_hz:
            raise RecordingError(
                f"The sound is sampled at {rate_hz} Hz, below the {settings.rate_hz} Hz analysed",
                "Record at a higher rate, or train with a lower --rate.",
            )
        self._settings = settings
        self._rate_hz = rate_hz
        self._decimator = Decimator(rate_hz, settings.rate_hz, channels)
        frame_s = min(_LONGEST_FRAME_S, settings.window_s / _FEWEST_FRAMES_PER_WINDOW)
        self._frame_length = max(1, round(frame_s * rate_hz))
        self._partial_frame: Samples = np.empty((0, channels), np.float32)
        self._input_frames = 0
        self._qualities: deque[FrameQuality] = deque()
        self._first_quality_index = 0
        self._decimated: deque[Samples] = deque()
        self._decimated_start = 0
        self._decimated_end = 0
        self._window_index = 0

    @property
    def duration_s(self) -> float:
        return self._input_frames / self._rate_hz

    def feed(self, block: Samples) -> list[Window]:
        if len(self._partial_frame):
            block = np.concatenate([self._partial_frame, block])
        whole = len(block) - len(block) % self._frame_length
        self._partial_frame = block[whole:].copy()
        return [
            window
            for start in range(0, whole, self._frame_length)
            for window in self._take(block[start : start + self._frame_length])
        ]

    def finish(self) -> list[Window]:
        return list(self._take(self._partial_frame, last=True))

    def _take(self, frame: Samples, *, last: bool = False) -> Iterator[Window]:
        if len(frame):
            self._qualities.append(self._assess(frame))
        self._input_frames += len(frame)
        decimated = self._decimator.convert(np.ascontiguousarray(frame), last=last)
        self._decimated.append(decimated)
        self._decimated_end += len(decimated)
        while (start := self._next_start()) + self._settings.window_frames <= self._decimated_end:
            yield self._window_at(start)
            self._window_index += 1
        self._forget_before(start)

    def _assess(self, frame: Samples) -> FrameQuality:
        if self.duration_s >= LONGEST_RECORDING_S:
            raise RecordingError("The recording is over 24 hours long", "Cut it into parts.")
        if (quality := assess(frame)) is None:
            raise RecordingError(
                f"The sound has samples that are not finite numbers near {self.duration_s:.0f} s",
                "Export it again as 16-bit WAV, or record again.",
            )
        return quality

    def _next_start(self) -> int:
        return round(self._window_index * self._settings.shift_s * self._settings.rate_hz)

    def _quality_index(self, decimated_position: int) -> int:
        return decimated_position * self._rate_hz // (self._settings.rate_hz * self._frame_length)

    def _window_at(self, start: int) -> Window:
        length = self._settings.window_frames
        first, last = (
            self._quality_index(position) - self._first_quality_index
            for position in (start, start + length - 1)
        )
        if fault := fault_in(list(islice(self._qualities, first, last + 1))):
            return Window(None, fault)
        offset = start - self._decimated_start
        samples = np.concatenate(self._decimated)[offset : offset + length]
        powers = band_powers(samples, self._settings)
        return Window(powers, Outcome.SILENT if powers is None else None)

    def _forget_before(self, position: int) -> None:
        while self._decimated and self._decimated_start + len(self._decimated[0]) <= position:
            self._decimated_start += len(self._decimated.popleft())
        while self._qualities and self._first_quality_index < self._quality_index(position):
            self._qualities.popleft()
            self._first_quality_index += 1
