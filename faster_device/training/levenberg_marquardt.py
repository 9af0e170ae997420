"""Fitting the network by Levenberg-Marquardt, with an exact Jacobian and early stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from faster_device.analysis.features import Floats
from faster_device.analysis.network import Layer, activations, forward

MOST_STEPS = 200
PATIENCE_STEPS = 10

_FIRST_DAMPING = 1.0
_DAMPING_FACTOR = 10.0
_LEAST_DAMPING = 1e-9
_MOST_DAMPING = 1e10
_JACOBIAN_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Points:
    inputs: Floats
    targets: Floats

    def error(self, layers: Sequence[Layer]) -> float:
        """Mean squared error."""
        return float(np.mean((forward(layers, self.inputs)[:, 0] - self.targets) ** 2))


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    validation_error: float
    errors: list[tuple[float, float]]
    """In training and in validation, after each step."""


def initial_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """Weights small enough that standardised inputs do not saturate tanh."""
    return [
        Layer(rng.normal(0, inputs**-0.5, (inputs, neurons)), rng.normal(0, 0.5, neurons))
        for inputs, neurons in pairwise(widths)
    ]


def flatten(layers: Sequence[Layer]) -> Floats:
    return np.concatenate([np.append(layer.weights, layer.biases) for layer in layers])


def unflatten(parameters: Floats, like: Sequence[Layer]) -> list[Layer]:
    layers, start = [], 0
    for layer in like:
        middle = start + layer.weights.size
        end = middle + layer.biases.size
        weights = parameters[start:middle].reshape(layer.weights.shape)
        layers.append(Layer(weights, parameters[middle:end]))
        start = end
    return layers


def jacobian(layers: Sequence[Layer], inputs: Floats) -> Floats:
    """The output's derivative by each parameter, in `flatten`'s order, one row per point."""
    sensitivity = np.ones((len(inputs), 1))
    columns: list[Floats] = []
    for layer, below in zip(layers[::-1], activations(layers, inputs)[-2::-1], strict=True):
        by_weight = below[:, :, None] * sensitivity[:, None, :]
        columns[:0] = [by_weight.reshape(len(inputs), -1), sensitivity]
        if layer is not layers[0]:
            sensitivity = (sensitivity @ layer.weights.T) * (1 - below**2)
    return np.hstack(columns)


def descend(layers: list[Layer], points: Points) -> Iterator[list[Layer]]:
    """Yield ever better layers until no step lowers the error."""
    damping = _FIRST_DAMPING
    error = points.error(layers)
    while True:
        curvature, gradient = _normal_equations(layers, points)
        parameters = flatten(layers)
        while True:
            step = np.linalg.solve(curvature + damping * np.eye(len(gradient)), gradient)
            trial = unflatten(parameters - step, layers)
            if (trial_error := points.error(trial)) < error:
                break
            damping *= _DAMPING_FACTOR
            if damping > _MOST_DAMPING:
                return
        layers, error = trial, trial_error
        damping = max(damping / _DAMPING_FACTOR, _LEAST_DAMPING)
        yield layers


def fit(start: list[Layer], training: Points, validation: Points) -> Fit:
    """Descend until the validation error stops falling, and keep its lowest point."""
    best_layers, best_error, best_step, errors = start, validation.error(start), 0, []
    for step, layers in enumerate(islice(descend(start, training), MOST_STEPS), start=1):
        error = validation.error(layers)
        errors.append((training.error(layers), error))
        if error < best_error or step == 1:
            best_layers, best_error, best_step = layers, error, step
        elif step - best_step >= PATIENCE_STEPS:
            break
    return Fit(best_layers, best_error, errors)


def _normal_equations(layers: list[Layer], points: Points) -> tuple[Floats, Floats]:
    count = len(flatten(layers))
    curvature, gradient = np.zeros((count, count)), np.zeros(count)
    residuals = forward(layers, points.inputs)[:, 0] - points.targets
    for start in range(0, len(residuals), _JACOBIAN_ROWS_AT_ONCE):
        rows = slice(start, start + _JACOBIAN_ROWS_AT_ONCE)
        derivatives = jacobian(layers, points.inputs[rows])
        curvature += derivatives.T @ derivatives
        gradient += derivatives.T @ residuals[rows]
    return curvature, gradient
