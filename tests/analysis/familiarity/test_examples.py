from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faster_device.analysis.familiarity.examples import Example, folds
from faster_device.records.reading import State
from faster_device.training.recipes.paper_recipe import validation_split


def examples_of(triples):
    return [
        Example(str(index), State(state), "", str(group), cycle, None, None)
        for index, (state, group, cycle) in enumerate(triples)
    ]


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 12), st.none()), min_size=1))
def test_no_group_is_on_both_sides_and_each_recording_is_tested_once(triples):
    examples, rng = examples_of(triples), np.random.default_rng(len(triples))
    dealt = folds(examples, 4, rng)
    for learning, held_out in [*dealt, validation_split(examples, rng)]:
        assert not {each.group for each in learning} & {each.group for each in held_out}
        assert Counter(learning + held_out) == Counter(examples)
    assert Counter(each for _, held_out in dealt for each in held_out) == Counter(examples)


def test_whole_cycles_are_held_out_once_all_states_but_one_are_in_two():
    def held_cycles(triples):
        dealt = folds(examples_of(triples), 4, np.random.default_rng(0))
        return sorted("".join(sorted(each.cycle for each in held_out)) for _, held_out in dealt)

    two_cycles = [(state, f"{cycle}{state}", cycle) for cycle in "ab" for state in State]
    assert held_cycles(two_cycles) == ["aaaa", "bbbb"]
    assert held_cycles(two_cycles[:-1]) == ["aaaa", "bbb"]
    assert len(held_cycles(two_cycles[:-2])) == 4


def test_a_fifth_of_each_state_validates_but_never_its_only_recording():
    states = [1] * 20 + [3] * 10 + [4]
    examples = examples_of((state, index, None) for index, state in enumerate(states))
    _, held_out = validation_split(examples, np.random.default_rng(0))
    assert Counter(each.state for each in held_out) == {State.HEALTHY: 4, State.WORN: 2}
