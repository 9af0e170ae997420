"""Every simulated machine gives endless sound, and is heard through the same microphone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from faster_device.analysis.audio.reader import Samples
from faster_device.analysis.features.common import Floats

MICROPHONE_CORNER_HZ = 20
MAINS_HZ = 50


class SoundSource(ABC):
    own_rate_hz: int

    @abstractmethod
    def blocks(self, rate_hz: int) -> Iterator[Samples]:
        """This yields endless mono sound, about a second at a time."""

    def sound(self, duration_s: float, rate_hz: int) -> Samples:
        blocks, frames = self.blocks(rate_hz), round(duration_s * rate_hz)
        pieces: list[Samples] = []
        while sum(map(len, pieces)) < frames:
            pieces.append(next(blocks))
        return np.concatenate(pieces)[:frames]

    def write(self, path: Path, duration_s: float, rate_hz: int | None = None) -> None:
        rate_hz = rate_hz or self.own_rate_hz
        soundfile.write(path, self.sound(duration_s, rate_hz), rate_hz, "PCM_16")


def shaped_noise(shape: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """This yields seconds of unit-power noise, cross-faded against clicks.

    The shape is its amplitude at every half a hertz, up to the Nyquist frequency.
    """
    rate_hz = len(shape) - 1
    fade = np.sin(np.pi * (np.arange(2 * rate_hz) + 0.5) / (2 * rate_hz))
    shape = shape / np.sqrt(np.mean(shape**2))
    tail = None
    while True:
        piece = fade * np.fft.irfft(shape * np.fft.rfft(rng.normal(size=2 * rate_hz)))
        if tail is not None:
            yield tail + piece[:rate_hz]
        tail = piece[rate_hz:]


def microphone_gain(frequencies_hz: Floats) -> Floats:
    """This is the gain of a third-order high-pass."""
    ratio = (frequencies_hz / MICROPHONE_CORNER_HZ) ** 3
    gain: Floats = ratio / np.sqrt(1 + ratio**2)
    return gain


def decibels(gain_db: float) -> float:
    return float(10 ** (gain_db / 20))
