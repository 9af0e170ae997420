"""The paper's recipe on public recordings, each scored by a model that has not heard it."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import faster_device
from faster_device.formats.labels import read_labels, write_labels
from faster_device.reading import State

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("FASTER_DATA", ROOT.parent / "shared" / "data")).resolve()
FOLDS = 4
SEEDS = range(10, 15)
TESTS = [
    ("propellers", "file", 10),
    ("propellers", "group", 10),
    ("motors", "file", 2),
    ("bearing-faults", "file", 1),
    ("bearing-lives", "group", 0.5),
]


def deal(labels, unit):
    """Within each state, sort the file or group names and deal them round the folds."""

    def name(label):
        return label.group if unit == "group" else label.path.name

    names_by_state = defaultdict(set)
    for label in labels:
        names_by_state[label.state].add(name(label))
    fold_of = {}
    for state in sorted(names_by_state):
        for place, each in enumerate(sorted(names_by_state[state])):
            fold_of.setdefault(each, place % FOLDS)
    return [fold_of[name(label)] for label in labels]


def held_out_states(labels, unit, window_s, seed, folder):
    folds = deal(labels, unit)
    for fold in sorted(set(folds)):
        learning = [label for label, each in zip(labels, folds, strict=True) if each != fold]
        write_labels(folder / "labels.csv", learning)
        training = faster_device.train(
            folder / "labels.csv",
            recipe="paper",
            window_s=window_s,
            shift_s=window_s / 2,
            seed=seed,
        )
        for label, each in zip(labels, folds, strict=True):
            if each == fold:
                yield label.state, faster_device.classify(training.model, label.path).state


def main():
    if not DATA.is_dir():
        sys.exit("Set FASTER_DATA to the folder of recordings that docs/accuracy.md describes.")
    print("| Recordings | Held out by | Window | Right: mean (range) | Faulty called healthy |")
    print("| --- | --- | --- | --- | --- |")
    for name, unit, window_s in TESTS:
        labels = read_labels(DATA / name / "labels.csv")
        with TemporaryDirectory() as folder:
            runs = [
                list(held_out_states(labels, unit, window_s, seed, Path(folder))) for seed in SEEDS
            ]
        right = [mean(true is given for true, given in run) for run in runs]
        faulty = [given for run in runs for true, given in run if true is not State.HEALTHY]
        print(
            f"| {name} ({len(labels)}) | {unit} | {window_s} s "
            f"| {mean(right):.1%} ({min(right):.1%} to {max(right):.1%}) "
            f"| {mean(given is State.HEALTHY for given in faulty):.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
