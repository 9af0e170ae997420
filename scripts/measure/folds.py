"""Public recordings are dealt round four folds, the same way for FASTER and its rivals."""

from dataclasses import replace

import numpy as np
from disturbances import DATA

from faster_device.formats.tables.labels import read_labels

FOLDS = 4


def labels_of(name, unit):
    labels = read_labels(DATA / name / "labels.csv")
    return labels if unit == "group" else [replace(label, group=None) for label in labels]


def splits(labels, seed=None):
    """Each state's sorted file or group names are dealt, after shuffling if there is a seed."""

    def name(label):
        return label.group or label.path.name

    rng, fold_of = np.random.default_rng(seed), {}
    for state in sorted({label.state for label in labels}):
        names = sorted({name(label) for label in labels if label.state is state})
        for place, each in enumerate(names if seed is None else rng.permutation(names)):
            fold_of.setdefault(each, place % FOLDS)
    return [
        (
            [label for label in labels if fold_of[name(label)] != fold],
            [label for label in labels if fold_of[name(label)] == fold],
        )
        for fold in range(FOLDS)
    ]
