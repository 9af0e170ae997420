import numpy as np
import pytest

from faster_device.analysis.judging.voting import Vote, count_votes
from faster_device.records.reading import State

KINDS = [(State.HEALTHY, ""), (State.WORN, "belt"), (State.WORN, "fan"), (State.SERVICE_NOW, "")]


def outputs(wear, *windows):
    return np.array([[wear, *np.log(np.add(shares, 1e-9))] for shares in windows])


@pytest.mark.parametrize(
    ("wears", "state", "wear", "confidence"),
    [
        ([2, 2, 2], 2, 2, 1),
        ([1, 1, 1, 4], 1, 1, 0.75),
        ([1, 1, 4, 4], 4, 4, 0.5),
        ([2.5], 3, 2.5, 0.5),
        ([9.0], 4, 4, 0),
    ],
)
def test_a_single_output_combines_by_its_median(wears, state, wear, confidence):
    assert count_votes(np.array(wears)[:, None], KINDS) == Vote(state, None, wear, confidence)


def test_many_healthy_conditions_do_not_outvote_a_fault():
    kinds = [(State.HEALTHY, "idle"), (State.HEALTHY, "loaded"), (State.WORN, "")]
    assert count_votes(outputs(2, [0.3, 0.3, 0.4]), kinds).state is State.WORN


def test_the_conditions_of_a_fault_add_up_and_the_likeliest_is_named():
    answer = count_votes(outputs(2.8, [0.4, 0.25, 0.35, 0]), KINDS)
    assert (answer.state, answer.condition, answer.wear) == (3, "fan", 2.8)
    assert answer.confidence == pytest.approx(0.6)


def test_wear_never_contradicts_the_state():
    assert count_votes(outputs(1.2, [0, 0, 0, 1]), KINDS).wear == 3.51


def test_healthy_needs_a_clear_majority_of_windows():
    healthy, faulty = [1, 0, 0, 0], [0, 0, 0, 1]
    assert count_votes(outputs(2, *[healthy] * 7, *[faulty] * 3), KINDS).state == 1
    assert count_votes(outputs(2, *[healthy] * 5, *[faulty] * 4), KINDS).state == 4
