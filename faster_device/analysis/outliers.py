"""This module finds the recordings that were given as healthy but lie far from the rest.

A baseline calls whatever it has learnt healthy. One recording of a fault, or of something else
altogether, would make that sound healthy from then on.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from faster_device.analysis.familiarity.examples import Example, kinds_of
from faster_device.analysis.familiarity.limits import learn_familiarity
from faster_device.analysis.features.common import Floats, median
from faster_device.analysis.judging.model import Model
from faster_device.analysis.judging.verdicts import decide
from faster_device.records.reading import Outcome

_FEWEST_IN_A_MODE = 5
"""This many recordings that are alike are a way of running, such as a second speed."""
_FOLDS = 5
_TINY_DB = 1e-6
_ISOLATION_OF_A_TEACHER = 1.5
_FAR_DEVIATION = 2.0
"""A baseline of only a few recordings puts some healthy ones well past its limit of 1."""
_ISOLATION_OF_A_LONER = 2.5
_FAR_DEVIATION_OF_A_LONER = 0.8
"""Learning a recording near the limit would widen the limit, and let worse wear through."""


def far_from_the_rest(examples: Sequence[Example]) -> list[Example]:
    """A recording is far if a baseline of the rest finds it clearly unfamiliar, or stopped."""
    isolations = dict(zip(examples, _isolations(examples).tolist(), strict=True))
    limits = {
        each: _FAR_DEVIATION_OF_A_LONER if isolation > _ISOLATION_OF_A_LONER else _FAR_DEVIATION
        for each, isolation in isolations.items()
    }
    # Two recordings of one fault would vouch for each other, so isolated ones teach nothing yet.
    teachers = [each for each in examples if isolations[each] <= _ISOLATION_OF_A_TEACHER]
    suspects: set[Example] = set()
    for fold in range(_FOLDS):
        held_out = set(examples[fold::_FOLDS])
        suspects |= _far_from([each for each in teachers if each not in held_out], held_out, limits)
    # Each baseline above heard only part of the rest. A suspect must be far from all of it.
    while suspects:
        far = _far_from([each for each in examples if each not in suspects], suspects, limits)
        if far == suspects:
            break
        suspects = far
    return [each for each in examples if each in suspects]


def _isolations(examples: Sequence[Example]) -> Floats:
    """Isolation is how far a recording has to go for company, with 1 for a typical one."""
    spectra_db = np.array([median(each.inputs) for each in examples])

    def distances_db(index: int) -> Floats:
        distances: Floats = np.linalg.norm(spectra_db - spectra_db[index], axis=1)
        return distances

    peers = min(_FEWEST_IN_A_MODE - 1, (len(examples) - 1) // 2)
    reaches_db = np.array(
        [np.partition(distances_db(i), peers)[peers] for i in range(len(examples))]
    )
    typical_db = np.median(reaches_db)
    if len(examples) % 2 == 0 and len(examples) < 2 * _FEWEST_IN_A_MODE:
        # Two small halves would each be company enough, so only the closer-knit one counts.
        half = np.argsort(distances_db(int(reaches_db.argmin())))[: peers + 1]
        to_half_db = np.min([distances_db(index) for index in half], axis=0)
        reaches_db = np.maximum(reaches_db, to_half_db)
        typical_db = reaches_db[half].max()
    isolations: Floats = reaches_db / max(typical_db, _TINY_DB)
    return isolations


def _far_from(
    rest: Sequence[Example], tried: set[Example], limits: Mapping[Example, float]
) -> set[Example]:
    if not tried or len(rest) < 2:
        return set()
    baseline = Model(
        recipe="auto",
        kinds=kinds_of(rest),
        features=rest[0].settings,
        familiarity=learn_familiarity(rest),
    )
    verdicts = {each: decide(baseline, each.without_fine_spectra) for each in tried}
    return {
        each
        for each, verdict in verdicts.items()
        if verdict.outcome is Outcome.STOPPED or (verdict.deviation or 0) >= limits[each]
    }
