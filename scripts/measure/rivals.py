"""These are common ways to classify machine sound, in scikit-learn and librosa.

Each takes features from half-overlapping windows, and answers with the windows' majority.
"""

import warnings
from collections import Counter

import librosa
import numpy as np
import pywt
import soxr
from scipy.stats import kurtosis, skew
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

warnings.simplefilter("ignore", ConvergenceWarning)

RATE_HZ = 16_000


def log_mel(window):
    spectra = librosa.feature.melspectrogram(y=window, sr=RATE_HZ, n_fft=1024, n_mels=64)
    return librosa.power_to_db(spectra).mean(axis=1)


def mfcc(window):
    coefficients = librosa.feature.mfcc(y=window, sr=RATE_HZ, n_fft=1024, n_mels=64, n_mfcc=20)
    return np.append(coefficients.mean(axis=1), coefficients.std(axis=1))


def wavelet_statistics(window):
    return np.concatenate(
        [
            [
                np.log(band.var()),
                skew(band),
                kurtosis(band),
                np.mean(np.diff(np.sign(band)) != 0),
                *np.percentile(band, [5, 25, 75, 95]),
            ]
            for band in pywt.wavedec(window, "db4", level=6)
        ]
    )


RIVALS = {
    "MFCC, SVM": (mfcc, lambda seed: SVC(C=10)),
    "Log-mel, logistic": (log_mel, lambda seed: LogisticRegression(max_iter=1000)),
    "Wavelet statistics, MLP": (
        wavelet_statistics,
        lambda seed: MLPClassifier((20, 10), max_iter=300, random_state=seed),
    ),
}


def features(name, sound, rate_hz, window_s):
    """Each window gives a row, scaled to unit power first so that loudness does not count."""
    mono = soxr.resample(sound.mean(axis=1).astype(np.float32), rate_hz, RATE_HZ)
    length = round(window_s * RATE_HZ)
    windows = (mono[start:][:length] for start in range(0, len(mono) - length + 1, length // 2))
    return np.array([RIVALS[name][0]((each - each.mean()) / each.std()) for each in windows])


def learn(name, recordings, states, seed):
    """This gives a function from one recording's features to its state."""
    targets = np.repeat(states, [len(rows) for rows in recordings])
    model = make_pipeline(StandardScaler(), RIVALS[name][1](seed))
    model.fit(np.vstack(recordings), targets)
    return lambda rows: Counter(model.predict(rows)).most_common(1)[0][0]
