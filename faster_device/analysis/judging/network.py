"""The forward pass: tanh hidden layers, if any, and a linear output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.features.common import Floats


@dataclass(frozen=True)
class Layer:
    weights: Floats
    """Inputs by neurons."""
    biases: Floats


def activations(layers: Sequence[Layer], inputs: Floats) -> list[Floats]:
    """The inputs, then each layer's outputs, with one row per example."""
    outputs = [inputs]
    for layer in layers:
        sums = outputs[-1] @ layer.weights + layer.biases
        outputs.append(sums if layer is layers[-1] else np.tanh(sums))
    return outputs


def forward(layers: Sequence[Layer], inputs: Floats) -> Floats:
    """Wear in the first column. Any others score the kinds, as logarithms of their odds."""
    return activations(layers, inputs)[-1]
