"""Which recordings that were given as healthy lie far from the rest.

A baseline calls whatever it has learnt healthy. One recording of a fault, or of something else
altogether, would make that sound healthy from then on.
"""

from collections.abc import Sequence

import numpy as np

from faster_device.analysis.examples import Example, kinds_of
from faster_device.analysis.familiarity import learn_familiarity
from faster_device.analysis.features import median
from faster_device.analysis.model import Model
from faster_device.analysis.verdicts import decide
from faster_device.reading import Outcome

_PEERS = 4
"""A recording that has this many others like it is a way of running, such as a second speed."""
_ISOLATED_TIMES_TYPICAL = 1.5
_FOLDS = 5
_FAR_DEVIATION = 1.3
"""A baseline of only a few recordings puts some healthy ones just past its limit of 1."""


def far_from_the_rest(examples: Sequence[Example]) -> list[Example]:
    """A recording is far if a baseline of the rest finds it clearly unfamiliar, or stopped."""
    # Two recordings of one fault would vouch for each other, so isolated ones teach nothing yet.
    teachers = _not_isolated(examples)
    suspects = []
    for fold in range(_FOLDS):
        held_out = examples[fold::_FOLDS]
        suspects += _strangers(held_out, [each for each in teachers if each not in held_out])
    # Each baseline above heard only part of the rest. A suspect must be far from all of it.
    while suspects:
        far = _strangers(suspects, [each for each in examples if each not in suspects])
        if len(far) == len(suspects):
            break
        suspects = far
    return [each for each in examples if each in suspects]


def _not_isolated(examples: Sequence[Example]) -> list[Example]:
    """Isolation is the distance that a recording has to go to find a few peers."""
    spectra_db = np.array([median(each.inputs) for each in examples])
    peers = min(_PEERS, len(examples) // 2)
    isolations_db = np.array(
        [np.partition(np.linalg.norm(spectra_db - own, axis=1), peers)[peers] for own in spectra_db]
    )
    is_near = isolations_db <= _ISOLATED_TIMES_TYPICAL * np.median(isolations_db)
    return [each for each, near in zip(examples, is_near, strict=True) if near]


def _strangers(tried: Sequence[Example], rest: Sequence[Example]) -> list[Example]:
    if not tried or len(rest) < 2:
        return []
    baseline = Model(
        recipe="auto",
        kinds=kinds_of(rest),
        features=rest[0].settings,
        familiarity=learn_familiarity(rest),
    )
    verdicts = [decide(baseline, each.hearing) for each in tried]
    return [
        each
        for each, verdict in zip(tried, verdicts, strict=True)
        if verdict.outcome is Outcome.STOPPED or (verdict.deviation or 0) >= _FAR_DEVIATION
    ]
