"""Which recordings must stay on one side of every split."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date

import numpy as np

from faster_device.analysis.features import in_decibels
from faster_device.analysis.hearing import Hearing
from faster_device.formats.labels import Label
from faster_device.reading import State

_SAME_LEVELS_DB = 0.1
_SAME_SPECTRUM_DB = 0.1


def near_copies(hearings: Sequence[Hearing]) -> list[tuple[int, int]]:
    """Pairs that hold one sound, at another gain or rate: every rise and fall agrees."""
    by_length = defaultdict(list)
    for index, hearing in enumerate(hearings):
        by_length[len(hearing.ticks_db)].append(index)
    pairs = []
    for indices in by_length.values():
        courses_db = np.array([hearings[index].ticks_db for index in indices])
        courses_db -= courses_db.mean(axis=1, keepdims=True)
        # Sorted by one tick, each recording need only meet its close neighbours.
        order = np.argsort(courses_db[:, 0], kind="stable")
        courses_db, indices = courses_db[order], [indices[place] for place in order]
        ends = np.searchsorted(courses_db[:, 0], courses_db[:, 0] + _SAME_LEVELS_DB)
        for first, end in enumerate(ends):
            gaps_db = np.abs(courses_db[first + 1 : end] - courses_db[first]).max(axis=1)
            for other in first + 1 + np.flatnonzero(gaps_db < _SAME_LEVELS_DB):
                if _have_one_spectrum(hearings[indices[first]], hearings[indices[other]]):
                    pairs.append((indices[first], indices[other]))
    return pairs


def groups_and_cycles(
    labels: Sequence[Label], copies: Sequence[tuple[int, int]]
) -> tuple[list[int], list[int] | None]:
    """For each label, the first label of its group, and of its cycle if all have one.

    Without a named group, a day is a group.
    """
    named = [label.group for label in labels]
    days = [None if label.group else _day(label) for label in labels]
    cycles: Sequence[Hashable] = [label.cycle for label in labels]
    if not all(cycles):
        cycles = _cycles_from_states(labels)
    # The day of a service lies in two cycles, and must not join them.
    return _joined(copies, named, days), _joined(copies, named, cycles) if all(cycles) else None


def _have_one_spectrum(one: Hearing, other: Hearing) -> bool:
    ratios_db = in_decibels(one.powers[0]) - in_decibels(other.powers[0])
    return bool(np.median(np.abs(ratios_db - np.median(ratios_db))) < _SAME_SPECTRUM_DB)


def _day(label: Label) -> date | None:
    return label.recorded_at and label.recorded_at.date()


def _cycles_from_states(labels: Sequence[Label]) -> list[int | None]:
    """A healthy day after a worn one shows that the parts were replaced."""
    states_by_day = defaultdict(set)
    for label in labels:
        states_by_day[_day(label)].add(label.state)
    cycle_by_day: dict[date | None, int] = {}
    cycle, is_worn = 1, False
    for day in sorted(filter(None, states_by_day)):
        if is_worn and states_by_day[day] == {State.HEALTHY}:
            cycle, is_worn = cycle + 1, False
        is_worn |= max(states_by_day[day]) >= State.WORN
        cycle_by_day[day] = cycle
    return [cycle_by_day.get(_day(label)) for label in labels]


def _joined(pairs: Sequence[tuple[int, int]], *namings: Sequence[Hashable]) -> list[int]:
    """For each item, the first that it is tied to by any chain of pairs and shared names."""
    roots = list(range(len(namings[0])))

    def root(index: int) -> int:
        while roots[index] != index:
            index = roots[index]
        return index

    ties = list(pairs)
    for names in namings:
        firsts: dict[Hashable, int] = {}
        ties += [
            (firsts.setdefault(name, index), index) for index, name in enumerate(names) if name
        ]
    for tie in ties:
        low, high = sorted(map(root, tie))
        roots[high] = low
    return [root(index) for index in range(len(roots))]
