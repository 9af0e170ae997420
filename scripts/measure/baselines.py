"""Other ways to do the same jobs, for the benchmark to run beside ours."""

import sys

import numpy as np
import pywt
import soundfile

WINDOW_S, SHIFT_S, RATE_HZ = 45, 15, 4800


def literal(path):
    """The paper step by step: window, normalise, decimate, transform."""
    return [_band_powers(window, 6) for window in _literal_windows(path)]


def best_simple(path):
    """Resample the whole file once, then transform each window."""
    import soxr

    sound, rate_hz = soundfile.read(path, dtype="float32")
    decimated = soxr.resample(sound, rate_hz, RATE_HZ)
    return [_band_powers(window / window.std(), 6) for window in _windows(decimated, RATE_HZ)]


def log_mel(path):
    """librosa's mel spectrogram with its defaults, and a linear model."""
    import librosa

    sound, rate_hz = soundfile.read(path, dtype="float32")
    levels_db = librosa.power_to_db(librosa.feature.melspectrogram(y=sound, sr=rate_hz))
    return levels_db.mean(axis=1) @ np.ones((len(levels_db), 4))


def tune(labels):
    """One genetic search, with one SciPy fit for each new genome and no test of the winner.

    It gets the exact Jacobian, and 30 evaluations a fit, about what early stopping leaves ours.
    """
    from scipy.optimize import least_squares

    from faster_device.training.recipes import genetic
    from faster_device.training.recipes import levenberg_marquardt as lm

    windows = [(label, each) for label in labels for each in _literal_windows(label.path)]
    targets = np.array([label.state - 2.5 for label, _ in windows])
    is_held = np.array([label in labels[::5] for label, _ in windows])
    inputs, errors = {}, {}

    def error(genome):
        levels, *hidden = genome
        if levels not in inputs:
            powers_db = np.log10([_band_powers(window, levels) for _, window in windows])
            inputs[levels] = (powers_db - powers_db.mean(axis=0)) / powers_db.std(axis=0)
        learning, held = (lm.Points(inputs[levels][at], targets[at]) for at in (~is_held, is_held))
        like = lm.initial_layers([levels + 1, *hidden, 1], np.random.default_rng(0))
        found = least_squares(
            lambda guess: learning.residuals(lm.unflatten(guess, like)),
            lm.flatten(like),
            lambda guess: lm.jacobian(lm.unflatten(guess, like), learning.inputs),
            method="lm",
            max_nfev=30,
        )
        return held.error(lm.unflatten(found.x, like))

    def cached(genomes):
        errors.update({genome: error(genome) for genome in set(genomes) - set(errors)})
        return [errors[genome] for genome in genomes]

    genetic.evolve([range(4, 11), genetic.WIDTHS, genetic.WIDTHS], cached, 0, lambda: None)
    return errors


def _literal_windows(path):
    from scipy.signal import decimate

    sound, rate_hz = soundfile.read(path)
    for window in _windows(sound, rate_hz):
        yield decimate(window / np.abs(window).max(), rate_hz // RATE_HZ).copy()


def _windows(sound, rate_hz):
    for start in range(0, len(sound) - WINDOW_S * rate_hz + 1, SHIFT_S * rate_hz):
        yield sound[start : start + WINDOW_S * rate_hz]


def _band_powers(window, levels):
    return [np.mean(band**2) for band in pywt.wavedec(window, "db2", level=levels)]


if __name__ == "__main__":
    print(len(literal(sys.argv[1])))
