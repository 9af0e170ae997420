"""Each function takes (sound, rate_hz, rng), and changes the sound as a plant might."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("FASTER_DATA", ROOT.parent / "shared" / "data")).resolve()
BURST_S = 2


def read(path):
    return soundfile.read(path, dtype="float32", always_2d=True)


def noise_paths():
    return sorted(path for path in (DATA / "noise").iterdir() if path.suffix != ".txt")


@cache
def _mono(path, rate_hz):
    sound, own_rate_hz = read(path)
    return soxr.resample(sound[:, :1], own_rate_hz, rate_hz)


def at_level(sound, like, gain_db=0):
    return sound * (like.std() / sound.std() * 10 ** (gain_db / 20))


def looped(path, like, rate_hz):
    """This gives another sound, as long and as loud as `like`."""
    return at_level(np.resize(_mono(path, rate_hz), (len(like), 1)), like)


def unchanged(sound, rate_hz, rng):
    return sound


def bursts(sound, rate_hz, rng):
    """Everyday noises of 2 s, 10 dB above the machine, cover a fifth of the recording."""
    length, noisy = BURST_S * rate_hz, sound.copy()
    slots = len(sound) // length
    slack = rng.integers(len(sound) - slots * length + 1)
    for slot in rng.choice(slots, max(1, round(len(sound) / 5 / length)), replace=False):
        clip = _mono(rng.choice(noise_paths()), rate_hz)
        clip = np.resize(clip, (max(len(clip), length), 1))
        # Clips are padded with silence, so take their loudest part.
        starts = range(0, len(clip) - length + 1, rate_hz // 4)
        start = max(starts, key=lambda each: clip[each : each + length].std())
        noisy[slack + slot * length :][:length] += at_level(clip[start:][:length], sound, 10)
    return noisy


def louder(gain_db):
    return lambda sound, rate_hz, rng: sound * 10 ** (gain_db / 20)


def faster(speed):
    return lambda sound, rate_hz, rng: soxr.resample(sound, rate_hz * speed, rate_hz)


def impacts(sound, rate_hz, rng):
    """Ringing tones or clicks come 1 to 5 a second, a little unevenly, as loud as the machine."""
    times_s = np.arange(rate_hz // 5) / rate_hz
    ringing = np.sin(2 * np.pi * np.exp(rng.uniform(np.log(150), np.log(4000))) * times_s)
    carrier = ringing if rng.random() < 0.5 else rng.normal(size=len(times_s))
    impact = carrier * np.exp(-times_s / rng.uniform(0.003, 0.03))
    period = rate_hz / rng.uniform(1, 5)
    train = np.zeros(len(sound) + rate_hz)
    for start in np.arange(rng.uniform(0.05, 1) * period, len(sound), period):
        train[int(start + rng.uniform(-0.03, 0.03) * period) :][: len(impact)] += impact
    return sound + at_level(train[: len(sound), None], sound)


def new_tone(sound, rate_hz, rng):
    frequency_hz = np.exp(rng.uniform(np.log(100), np.log(5000)))
    tone = np.sin(2 * np.pi * frequency_hz * np.arange(len(sound)) / rate_hz)
    return sound + at_level(tone[:, None], sound)


def _coloured_noise(frames, rng):
    """The noise is anywhere from white to brown."""
    spectrum = np.fft.rfft(rng.normal(size=frames))
    slope = (np.arange(len(spectrum)) + frames / 800) ** -rng.uniform(0, 1)
    return np.fft.irfft(spectrum * slope, frames)[:, None]


def steady_noise(gain_db):
    def add(sound, rate_hz, rng):
        return sound + at_level(_coloured_noise(len(sound), rng), sound, gain_db)

    return add


def stops_half_way(sound, rate_hz, rng):
    """What remains is a background 15 to 40 dB down."""
    background = at_level(_coloured_noise(len(sound), rng), sound, -rng.uniform(15, 40))
    return np.where(np.arange(len(sound))[:, None] < len(sound) / 2, sound, background)


def other_microphone(sound, rate_hz, rng):
    """The response tilts 3 dB either way at the ends, and ripples 3 dB from crest to trough."""
    frequencies_hz = np.maximum(np.fft.rfftfreq(len(sound), 1 / rate_hz), 20)
    pitch = np.log(frequencies_hz / 20) / np.log(rate_hz / 40)
    tilt_db = rng.choice([-3, 3]) * (2 * pitch - 1)
    ripple_db = 1.5 * np.sin(2 * np.pi * (rng.uniform(2, 8) * pitch + rng.random()))
    gains = 10 ** ((tilt_db + ripple_db) / 20)
    return np.fft.irfft(np.fft.rfft(sound, axis=0) * gains[:, None], len(sound), axis=0)
