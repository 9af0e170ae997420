"""These are recorders' low-cut filters. Each takes (sound, rate_hz, rng), as disturbances do."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from disturbances import read
from scipy import signal

_FULL_SCALE = 32768


def _recursive(design, corner_hz, run=signal.sosfilt):
    def apply(sound, rate_hz, rng):
        sections = design(corner_hz, "highpass", fs=rate_hz, output="sos")
        return _in_16_bits(run(sections, sound, axis=0))

    return apply


def _by_gain(gain_at):
    def apply(sound, rate_hz, rng):
        gains = gain_at(np.fft.rfftfreq(len(sound), 1 / rate_hz))[:, None]
        return _in_16_bits(np.fft.irfft(np.fft.rfft(sound, axis=0) * gains, len(sound), axis=0))

    return apply


def _butterworth(order, corner_hz, run=signal.sosfilt):
    return _recursive(partial(signal.butter, order), corner_hz, run)


def _in_16_bits(sound):
    return np.rint(sound * _FULL_SCALE) / _FULL_SCALE


FILTERS = {
    "1st order, 35 Hz": _butterworth(1, 35),
    "1st order, 250 Hz": _butterworth(1, 250),
    "2nd order, 100 Hz": _butterworth(2, 100),
    "3rd order, 60 Hz": _butterworth(3, 60),
    "4th order, 150 Hz": _butterworth(4, 150),
    "4th order, 250 Hz": _butterworth(4, 250),
    "4th order twice, 250 Hz": _butterworth(4, 250, signal.sosfiltfilt),
    # FASTER knows only Butterworth filters, so the rest test shapes that it does not expect.
    "Chebyshev, 180 Hz": _recursive(partial(signal.cheby1, 4, 1), 180),
    "Elliptic, 220 Hz": _recursive(partial(signal.ellip, 4, 0.5, 40), 220),
    "Bessel, 120 Hz": _recursive(partial(signal.bessel, 4, norm="mag"), 120),
    "Brick wall, 250 Hz": _by_gain(lambda hz: 1.0 * (hz >= 250)),
    "Shelf of 15 dB, 140 Hz": _by_gain(lambda hz: 10 ** (-15 / 20 / (1 + (hz / 140) ** 4))),
}


def filtered_copy(label, filter_name):
    """This gives the label of a filtered copy of a recording, which is written once."""
    folder = Path(os.environ["FASTER_CACHE"]) / filter_name / label.path.parent.name
    path = folder / f"{label.path.stem}.wav"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        sound, rate_hz = read(label.path)
        soundfile.write(path, FILTERS[filter_name](sound, rate_hz, None), rate_hz, "FLOAT")
    return replace(label, path=path)
