import csv

import numpy as np

from faster_device.analysis.features.extractor import FeatureExtractor
from faster_device.analysis.judging.analyser import judge


def tone(frequency_hz, duration_s, rate_hz, amplitude=0.1):
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    return (amplitude * np.sin(2 * np.pi * frequency_hz * times_s))[:, None].astype(np.float32)


def profile_of(sound, rate_hz, settings):
    extractor = FeatureExtractor(settings, rate_hz, sound.shape[1], for_training=True)
    extractor.feed(sound.astype(np.float32))
    return extractor.finish()


def verdict_of(model, sound, rate_hz, block_frames=None):
    step = block_frames or max(1, len(sound))
    blocks = (
        sound[start : start + step].astype(np.float32) for start in range(0, len(sound), step)
    )
    return judge(model, blocks, rate_hz, sound.shape[1])


def write_table(path, rows, header=("file", "state", "group")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def rows_of(labels):
    return [(label.path, label.state.value, label.group) for label in labels]


def fold_of(labels, fold):
    """Every fourth recording of each state by name is held out: (the rest, those)."""
    held = []
    for state in {label.state for label in labels}:
        of_state = sorted((each for each in labels if each.state is state), key=lambda x: x.path)
        held += of_state[fold::4]
    return [label for label in labels if label not in held], held


def knocks(like, rate_hz, per_s):
    """Ringing impacts, as loud as `like` and as long."""
    times_s = np.arange(len(like))[:, None] / rate_hz
    train = np.sin(2 * np.pi * 900 * times_s) * np.exp(-((times_s + 0.4) % (1 / per_s)) / 0.01)
    return (train * like.std() / train.std()).astype(np.float32)
