"""This module fits a network by Levenberg-Marquardt, with an exact Jacobian and early stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from faster_device.analysis.features.common import Floats
from faster_device.analysis.judging.network import Layer, activations, forward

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

    def residuals(self, layers: Sequence[Layer]) -> Floats:
        return forward(layers, self.inputs)[:, 0] - self.targets

    def error(self, layers: Sequence[Layer]) -> float:
        """This is mean squared error."""
        return float(np.mean(self.residuals(layers) ** 2))


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    validation_error: float
    errors: list[tuple[float, float]]
    """It has the errors in training and in validation, after each step."""


def initial_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """The weights are small enough that standardised inputs do not saturate tanh."""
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


def jacobian(layers: Sequence[Layer], inputs: Floats, dtype: type = np.float64) -> Floats:
    """A row holds one point's derivatives by each parameter, in `flatten`'s order."""
    end = sum(layer.weights.size + layer.biases.size for layer in layers)
    # Filled by parameter, so that NumPy's inner loops run along the many points.
    derivatives: Floats = np.empty((end, len(inputs)), dtype)
    sensitivity: Floats = np.ones((1, len(inputs)), dtype)
    for layer, outputs in zip(layers[::-1], activations(layers, inputs)[-2::-1], strict=True):
        below: Floats = np.ascontiguousarray(outputs.T, dtype)
        start = end - layer.weights.size - layer.biases.size
        own = derivatives[start:end].reshape(len(below) + 1, *sensitivity.shape)
        np.multiply(below[:, None], sensitivity, out=own[:-1])
        own[-1], end = sensitivity, start
        if layer is not layers[0]:
            sensitivity = (layer.weights.astype(dtype) @ sensitivity) * (1 - below**2)
    return derivatives.T


def descend(layers: list[Layer], points: Points) -> Iterator[tuple[list[Layer], float]]:
    """This yields ever better layers, each with its error, until no step lowers that."""
    from scipy.linalg.lapack import dposv  # Slow to load, and the auto recipe seldom gets here.

    damping, parameters, residuals = _FIRST_DAMPING, flatten(layers), points.residuals(layers)
    while True:
        curvature, gradient = _normal_equations(layers, points.inputs, residuals)
        diagonal = curvature.diagonal().copy()
        while True:
            np.fill_diagonal(curvature, diagonal + damping)
            *_, step, is_singular = dposv(curvature, gradient)
            if not is_singular:
                trial = points.residuals(unflatten(parameters - step, layers))
                if trial @ trial < residuals @ residuals:
                    break
            damping *= _DAMPING_FACTOR
            if damping > _MOST_DAMPING:
                return
        parameters, residuals = parameters - step, trial
        layers = unflatten(parameters, layers)
        damping = max(damping / _DAMPING_FACTOR, _LEAST_DAMPING)
        yield layers, float(residuals @ residuals) / len(residuals)


def fit(start: list[Layer], training: Points, validation: Points) -> Fit:
    """This descends until the validation error stops falling, and keeps its lowest point."""
    best_layers, best_error, best_step, errors = start, validation.error(start), 0, []
    for step, (layers, own_error) in enumerate(islice(descend(start, training), MOST_STEPS), 1):
        error = validation.error(layers)
        errors.append((own_error, error))
        if error < best_error or step == 1:
            best_layers, best_error, best_step = layers, error, step
        elif step - best_step >= PATIENCE_STEPS:
            break
    return Fit(best_layers, best_error, errors)


def _normal_equations(layers: list[Layer], inputs: Floats, residuals: Floats) -> list[Floats]:
    """Single precision will do: these only propose a step, which the exact error then judges."""
    curvature, gradient = np.zeros(()), np.zeros(())
    for start in range(0, len(residuals), _JACOBIAN_ROWS_AT_ONCE):
        rows = slice(start, start + _JACOBIAN_ROWS_AT_ONCE)
        derivatives = jacobian(layers, inputs[rows], np.float32)
        curvature = curvature + derivatives.T @ derivatives
        gradient = gradient + derivatives.T @ residuals[rows].astype(np.float32)
    return [curvature, gradient]
