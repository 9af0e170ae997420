"""From a label table to a model with a measured accuracy."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from faster_device.analysis.model import Accuracy, AnyPath, Model, StoredLayer
from faster_device.analysis.network import forward
from faster_device.analysis.tally import Tally
from faster_device.analysis.wavelet import FeatureSettings
from faster_device.errors import TrainingError
from faster_device.formats.labels import Label, machines_in, read_labels
from faster_device.reading import SLUG_PATTERN, SLUG_RULE
from faster_device.training.dataset import Dataset, Example, Progress, load_dataset, no_progress
from faster_device.training.options import checked_options
from faster_device.training.paper_recipe import fit_network
from faster_device.training.splits import folds

FOLDS = 4

_PAPER = FeatureSettings()


@dataclass(frozen=True)
class Training:
    model: Model
    recordings: int
    windows: int
    notes: list[str]
    """What the engineer should know: recordings left out, states never heard."""


def train(
    labels: AnyPath,
    *,
    recipe: str = "paper",
    seed: int = 0,
    window_s: float = _PAPER.window_s,
    shift_s: float | None = None,
    rate_hz: int = _PAPER.rate_hz,
    levels: int = _PAPER.levels,
    layers: Sequence[int] = (5, 5),
    wavelet: str = _PAPER.wavelet,
    machine: str | None = None,
    mix_machines: bool = False,
    simulated: bool = False,
    progress: Progress = no_progress,
) -> Training:
    """Train a model. The same recordings, options and seed give the same model.

    `shift_s` defaults to a third of the window, as in the paper.
    """
    features = {
        "window_s": window_s,
        "shift_s": shift_s,
        "rate_hz": rate_hz,
        "levels": levels,
        "wavelet": wavelet,
    }
    options = checked_options(features, recipe=recipe, seed=seed, layers=layers, machine=machine)
    settings, layers, seed = options.features, options.layers, options.seed
    rows = read_labels(Path(labels))
    machine = _machine_of(rows, machine, mix_machines)
    dataset = load_dataset(rows, settings, progress)
    _check_states(dataset)

    examples = dataset.examples
    network = fit_network(examples, layers, np.random.default_rng([seed, 0]))
    model = Model(
        created_at=datetime.now(UTC).replace(microsecond=0),
        recipe=options.recipe,
        machine=machine,
        simulated=simulated,
        states=tuple(sorted({example.state for example in examples})),
        accuracy=_cross_validate(examples, layers, np.random.default_rng([seed, 1]), progress),
        features=settings,
        band_edges_hz=settings.band_edges_hz,
        lowest_sample_rate_hz=settings.rate_hz,
        layers=tuple(
            StoredLayer(weights=layer.weights.tolist(), biases=layer.biases.tolist())
            for layer in network
        ),
    )
    windows = sum(len(example.inputs_db) for example in examples)
    return Training(model, len(examples), windows, _notes(dataset, len(rows), model))


def _machine_of(rows: list[Label], chosen: str | None, mix_machines: bool) -> str | None:
    named = machines_in(rows, mix_machines=mix_machines)
    if chosen or len(named) != 1:
        return chosen
    if not re.fullmatch(SLUG_PATTERN, named[0]):
        raise TrainingError(
            f"{named[0]!r} is not a machine id", f"Pass --machine with {SLUG_RULE}."
        )
    return named[0]


def _check_states(dataset: Dataset) -> None:
    if len({example.state for example in dataset.examples}) > 1:
        return
    if dataset.left_out:
        label, verdict = dataset.left_out[0]
        raise TrainingError(
            f"Fewer than two states remain after leaving out {len(dataset.left_out)} "
            f"recordings, such as {label.path.name}",
            verdict.message or "",
        )
    raise TrainingError(
        f"Every recording is of state {dataset.examples[0].state.value}",
        "Add recordings of at least one more state.",
    )


def _cross_validate(
    examples: list[Example], layers: Sequence[int], rng: np.random.Generator, progress: Progress
) -> Accuracy | None:
    """Repeat the whole training, early stopping included, without each fold in turn."""
    groups_by_state = defaultdict(set)
    for example in examples:
        groups_by_state[example.state].add(example.group)
    if min(len(groups) for groups in groups_by_state.values()) < 2:
        return None
    right = 0
    splits = folds(examples, FOLDS, rng)
    for done, (learning, held_out) in enumerate(splits, start=1):
        network = fit_network(learning, layers, rng)
        for example in held_out:
            right += Tally(forward(network, example.inputs_db).tolist()).state is example.state
        progress("Measuring accuracy", done, len(splits))
    groups = len({example.group for example in examples})
    return Accuracy(right=right, recordings=len(examples), groups=groups)


def _notes(dataset: Dataset, rows: int, model: Model) -> list[str]:
    notes = [f"Left out {label.path}: {verdict.message}" for label, verdict in dataset.left_out]
    if copies := rows - len(dataset.examples) - len(dataset.left_out):
        notes.append(f"Recordings that repeat another's sound were used once: {copies}.")
    commonest = max(Counter(example.state for example in dataset.examples).values())
    if model.accuracy and model.accuracy.right <= commonest:
        notes.append(
            f"Do not use this model: always guessing the commonest state gets {commonest} right."
        )
    return notes + model.caveats
