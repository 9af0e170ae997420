from collections import Counter

import numpy as np
from faster_device.training.splits import folds, validation_split
from hypothesis import given
from hypothesis import strategies as st

from faster_device.reading import State
from faster_device.training.dataset import Example


def examples_of(pairs):
    return [Example(state, str(group), np.zeros((3, 7))) for state, group in pairs]


@given(
    st.lists(st.tuples(st.sampled_from(State), st.integers(0, 12)), min_size=1), st.integers(0, 9)
)
def test_no_group_is_on_both_sides_and_each_recording_is_tested_once(pairs, seed):
    examples, rng = examples_of(pairs), np.random.default_rng(seed)
    dealt = folds(examples, 4, rng)
    for learning, held_out in [*dealt, validation_split(examples, rng)]:
        assert not {each.group for each in learning} & {each.group for each in held_out}
        assert Counter(learning + held_out) == Counter(examples)
    assert Counter(each for _, held_out in dealt for each in held_out) == Counter(examples)


def test_a_fifth_of_each_state_validates_but_never_its_only_recording():
    states = [State.HEALTHY] * 20 + [State.WORN] * 10 + [State.SERVICE_NOW]
    examples = examples_of(zip(states, range(31), strict=True))
    _, held_out = validation_split(examples, np.random.default_rng(0))
    assert Counter(each.state for each in held_out) == {State.HEALTHY: 4, State.WORN: 2}
