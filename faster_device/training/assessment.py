"""A recipe is measured by repeating all of it, searches and early stops too, without each fold."""

from collections.abc import Sequence

import numpy as np

from faster_device.analysis.familiarity.examples import (
    Example,
    Split,
    folds,
    kinds_of,
    states_in_several,
    unit_of,
)
from faster_device.analysis.familiarity.limits import learn_familiarity
from faster_device.analysis.judging.accuracy import Accuracy, score
from faster_device.analysis.judging.model import Model, stored_layers
from faster_device.analysis.judging.network import forward
from faster_device.analysis.judging.verdicts import decide
from faster_device.analysis.judging.voting import count_votes
from faster_device.training.data.dataset import Dataset
from faster_device.training.recipes.auto_recipe import Candidate
from faster_device.training.recipes.fitted import FittedNetwork
from faster_device.training.results import Curve, HeldOut, untested_states

FOLDS = 4

_CURVE_POINTS = 4


def outer_folds(examples: Sequence[Example], rng: np.random.Generator) -> list[Split]:
    """There are no folds unless two states can each be both learnt and tested."""
    unit = unit_of(examples)
    testable = states_in_several((example.state, unit(example)) for example in examples)
    return folds(examples, FOLDS, rng) if len(testable) > 1 else []


def model_of(dataset: Dataset, examples: Sequence[Example], fitted: FittedNetwork) -> Model:
    return Model(
        recipe="auto",
        kinds=kinds_of(examples),
        features=fitted.settings,
        layers=stored_layers(fitted.network),
        familiarity=learn_familiarity(dataset.view(examples, fitted.settings)),
    )


def try_out(
    dataset: Dataset, model: Model, fold: int, examples: Sequence[Example]
) -> list[HeldOut]:
    return [
        HeldOut(
            dataset.labels[example.id],
            fold,
            decide(model, example.without_fine_spectra),
            forward(model.network, example.inputs)[:, 0].tolist(),
        )
        for example in dataset.view(examples, model.features)
    ]


def tested_only(held_out: Sequence[HeldOut]) -> list[HeldOut]:
    """Verdicts on states that the judging model had never heard test nothing, and are dropped."""
    untested = untested_states(held_out)
    tested = [each for each in held_out if each.label.state not in untested]
    return tested if len({each.label.state for each in tested}) > 1 else []


def accuracy_of(dataset: Dataset, held_out: Sequence[HeldOut]) -> Accuracy | None:
    if not held_out:
        return None
    unit = unit_of(dataset.testable)
    unit_by_label = {dataset.labels[example.id]: unit(example) for example in dataset.examples}
    answers = [
        (each.label.state, each.verdict.state, unit_by_label[each.label]) for each in held_out
    ]
    return Accuracy(
        **score(answers).model_dump(),
        held_out_by=dataset.held_out_by,
        groups=len({name for *_, name in answers}),
    )


def learning_curve(usual: Candidate, splits: Sequence[Split], rng: np.random.Generator) -> Curve:
    """This shows if more recordings would help. It chooses nothing, so it may use outer folds."""
    counts, rights = np.zeros((2, _CURVE_POINTS))
    for learning, held_out in splits:
        quarters = [quarter for _, quarter in folds(learning, _CURVE_POINTS, rng)]
        for index in range(_CURVE_POINTS):
            part = [example for quarter in quarters[: index + 1] for example in quarter]
            network, kinds = usual.fit(part, rng).network, kinds_of(part)
            counts[index] += len(part) / len(splits)
            rights[index] += sum(
                count_votes(forward(network, each.inputs), kinds).state is each.state
                for each in held_out
            )
    percents = 100 * rights / sum(len(held_out) for _, held_out in splits)
    return Curve(
        "Learning curve of the usual choice",
        "Recordings learnt",
        "Held-out recordings right, %",
        counts.round(1).tolist(),
        {"Right": percents.tolist()},
    )
