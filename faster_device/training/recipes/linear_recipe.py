"""The auto recipe's network is one linear layer that gives wear and a score for each kind.

Per-kind scores (linear discriminants) tell unordered faults apart. A regression on the state
carries over to damage that was never heard. The scores here add the evidence of both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.familiarity.examples import Example
from faster_device.analysis.familiarity.variation import (
    RIPPLES,
    microphone_covariance,
    variation_of,
)
from faster_device.analysis.features.spectrum import SpectrumSettings
from faster_device.analysis.judging.network import Layer
from faster_device.training.recipes.fitted import FittedNetwork

_TINY = 1e-9


@dataclass(frozen=True)
class LinearRecipe:
    settings: SpectrumSettings
    shrinkage_db2: float = 2.0
    """This variance is added to every input, so that no small difference is leant on."""
    kind_weight: float = 0.3
    wear_weight: float = 1.0

    def __str__(self) -> str:
        return (
            f"{self.settings.band_count} spectrum bands and knocking, and a linear "
            f"layer (shrinkage {self.shrinkage_db2:g}, weights {self.kind_weight:g} for kind and "
            f"{self.wear_weight:g} for wear)"
        )

    def fit(self, examples: Sequence[Example], rng: np.random.Generator) -> FittedNetwork:
        variation = variation_of(examples)
        middle = variation.centres.mean(axis=0)
        centres = variation.centres - middle
        states = np.array([float(state) for state, _ in variation.kinds])
        steps = states - states.mean()
        noise = variation.within + self.shrinkage_db2 * np.eye(len(middle))

        # Steps of wear are small, so they are kept clear of finer ripples as well.
        finer = microphone_covariance(self.settings, range(RIPPLES + 1, 2 * RIPPLES + 1))
        along = np.linalg.solve(noise + finer + variation.between, centres.T @ steps)
        # Regression pulls every answer towards the middle. This puts the states back in place.
        along *= (steps @ steps) / max(float(centres @ along @ steps), _TINY)
        by_wear = np.outer(along, centres @ along) / max(float(along @ noise @ along), _TINY)
        scores = self.kind_weight * np.linalg.solve(noise, centres.T) + self.wear_weight * by_wear

        weights = np.column_stack([along, scores])
        biases = np.append(states.mean(), -0.5 * np.vecdot(centres, scores.T))
        return FittedNetwork(
            self.settings, [Layer(weights, biases - middle @ weights)], str(self), []
        )
