from itertools import islice

import numpy as np
import pytest
from scipy.optimize import least_squares

from faster_device.analysis.judging.network import forward
from faster_device.training.recipes import levenberg_marquardt as lm


@pytest.mark.parametrize("widths", [[7, 5, 5, 1], [3, 4, 1], [2, 3, 6, 2, 1]])
def test_the_jacobian_is_exact(widths):
    rng = np.random.default_rng(0)
    layers, inputs = lm.initial_layers(widths, rng), rng.normal(size=(9, widths[0]))
    parameters = lm.flatten(layers)
    # A complex step gives derivatives to full precision.
    expected = [
        forward(lm.unflatten(parameters + 1e-20j * unit, layers), inputs)[:, 0].imag / 1e-20
        for unit in np.eye(len(parameters))
    ]
    np.testing.assert_allclose(lm.jacobian(layers, inputs), np.transpose(expected), atol=1e-12)


def test_it_reaches_the_same_minimum_as_scipy():
    rng = np.random.default_rng(1)
    truth, inputs = lm.initial_layers([3, 3, 1], rng), rng.normal(0, 2, size=(5000, 3))
    points = lm.Points(inputs, forward(truth, inputs)[:, 0] + rng.normal(0, 0.01, 5000))
    start = lm.flatten(truth) + rng.normal(0, 0.1, 16)
    reference = least_squares(
        lambda guess: forward(lm.unflatten(guess, truth), inputs)[:, 0] - points.targets,
        start,
        method="lm",
    )
    *_, (ours, _) = islice(lm.descend(lm.unflatten(start, truth), points), 200)
    assert points.error(ours) == pytest.approx(np.mean(reference.fun**2), rel=1e-5)


def test_early_stopping_keeps_the_best_step_and_leaves_noise_unlearnt():
    rng = np.random.default_rng(2)
    training, validation = (lm.Points(rng.normal(size=(60, 7)), rng.normal(size=60)) for _ in "tv")
    start = lm.initial_layers([7, 8, 8, 1], rng)
    fit = lm.fit(start, training, validation)
    path = list(islice(lm.descend(start, training), len(fit.errors)))
    errors = [validation.error(layers) for layers, _ in path]
    assert validation.error(fit.layers) == min(errors) < errors[-1]
    assert len(fit.errors) == np.argmin(errors) + 1 + lm.PATIENCE_STEPS
