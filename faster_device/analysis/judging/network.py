"""The forward pass goes through tanh hidden layers, if any, to a linear output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.features.common import Floats


@dataclass(frozen=True)
class Layer:
    weights: Floats
    """It has a row for each input and a column for each neuron."""
    biases: Floats


def activations(layers: Sequence[Layer], inputs: Floats) -> list[Floats]:
    """This gives the inputs, then each layer's outputs, with one row per example."""
    outputs = [inputs]
    for layer in layers:
        sums = outputs[-1] @ layer.weights + layer.biases
        outputs.append(sums if layer is layers[-1] else np.tanh(sums))
    return outputs


def forward(layers: Sequence[Layer], inputs: Floats) -> Floats:
    """Wear is in the first column. Any others score the kinds, as logarithms of their odds."""
    return activations(layers, inputs)[-1]
