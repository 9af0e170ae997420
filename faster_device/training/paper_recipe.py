"""The paper's recipe: a small network regressed on the state, from wavelet band powers."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from faster_device.analysis.network import Layer
from faster_device.training.dataset import Example
from faster_device.training.levenberg_marquardt import Points, descend, fit, initial_layers
from faster_device.training.splits import validation_split

STARTS = 5
"""Levenberg-Marquardt finds a local minimum, so it is started several times."""

_MID_STATE = 2.5
_LEAST_SPREAD_DB = 0.01


def fit_network(
    examples: Sequence[Example], hidden_widths: Sequence[int], rng: np.random.Generator
) -> list[Layer]:
    """A network from band levels in dB to wear."""
    inputs_db = np.vstack([example.inputs_db for example in examples])
    centre_db = inputs_db.mean(axis=0)
    spread_db = np.maximum(inputs_db.std(axis=0), _LEAST_SPREAD_DB)

    def points(chosen: Sequence[Example]) -> Points:
        return Points(
            (np.vstack([example.inputs_db for example in chosen]) - centre_db) / spread_db,
            np.concatenate([np.full(len(e.inputs_db), e.state - _MID_STATE) for e in chosen]),
        )

    learning, held_out = validation_split(examples, rng)
    # With one recording a state there is nothing to hold out; the trainer says so.
    training, validation = points(learning), points(held_out or learning)
    widths = [inputs_db.shape[1], *hidden_widths, 1]
    fits = [fit(initial_layers(widths, rng), training, validation) for _ in range(STARTS)]
    best = min(fits, key=lambda candidate: candidate.validation_error)

    # Recordings are scarce, so the validation share is learnt too, for as many steps as
    # early stopping allowed.
    layers = [best.layers, *islice(descend(best.layers, points(examples)), best.steps_run)][-1]

    # The scaling goes into the first and last layers, so the model is a plain forward pass.
    first, *middle, last = layers
    weights = first.weights / spread_db[:, None]
    return [
        Layer(weights, first.biases - centre_db @ weights),
        *middle,
        Layer(last.weights, last.biases + _MID_STATE),
    ]
