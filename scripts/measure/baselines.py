"""Two other ways to get the paper's features from a file, for the benchmark to run beside ours."""

import sys

import numpy as np
import pywt
import soundfile

WINDOW_S, SHIFT_S, RATE_HZ = 45, 15, 4800


def literal(path):
    """The paper step by step: window, normalise, decimate, transform."""
    from scipy.signal import decimate

    sound, rate_hz = soundfile.read(path)
    return [
        _band_powers(decimate(window / np.abs(window).max(), rate_hz // RATE_HZ))
        for window in _windows(sound, rate_hz)
    ]


def best_simple(path):
    """Resample the whole file once, then transform each window."""
    import soxr

    sound, rate_hz = soundfile.read(path, dtype="float32")
    decimated = soxr.resample(sound, rate_hz, RATE_HZ)
    return [_band_powers(window / window.std()) for window in _windows(decimated, RATE_HZ)]


def _windows(sound, rate_hz):
    for start in range(0, len(sound) - WINDOW_S * rate_hz + 1, SHIFT_S * rate_hz):
        yield sound[start : start + WINDOW_S * rate_hz]


def _band_powers(window):
    return [np.mean(band**2) for band in pywt.wavedec(window, "db2", level=6)]


if __name__ == "__main__":
    print(len(literal(sys.argv[1])))
