"""Dividing recordings so that no recording or group is on both sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from faster_device.reading import State
from faster_device.training.dataset import Example

VALIDATION_SHARE = 0.2

Split = tuple[list[Example], list[Example]]
"""The recordings to learn from, and those held out."""


def validation_split(examples: Sequence[Example], rng: np.random.Generator) -> Split:
    """Hold out a fifth of each state's groups, but never a state's only one."""
    held: set[str] = set()
    for groups in _groups_by_state(examples, rng):
        if len(groups) > 1:
            held.update(groups[: max(1, round(VALIDATION_SHARE * len(groups)))])
    return _split(examples, held)


def folds(examples: Sequence[Example], count: int, rng: np.random.Generator) -> list[Split]:
    """Deal each state's groups round the folds. Each recording is held out once."""
    dealt = [group for groups in _groups_by_state(examples, rng) for group in groups]
    return [_split(examples, set(dealt[fold::count])) for fold in range(min(count, len(dealt)))]


def _groups_by_state(examples: Sequence[Example], rng: np.random.Generator) -> list[list[str]]:
    """Shuffled groups. One that spans several states goes with the rarest of them."""
    commonness = Counter(example.state for example in examples)
    state_of: dict[str, State] = {}
    for example in sorted(examples, key=lambda example: (commonness[example.state], example.state)):
        state_of.setdefault(example.group, example.state)
    by_state = defaultdict(list)
    for group in rng.permutation(sorted(state_of)).tolist():
        by_state[state_of[group]].append(group)
    return [by_state[state] for state in sorted(by_state)]


def _split(examples: Sequence[Example], held: set[str]) -> Split:
    return (
        [example for example in examples if example.group not in held],
        [example for example in examples if example.group in held],
    )
