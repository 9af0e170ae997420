"""Which recordings must stay on one side of every split."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import date

import numpy as np

from faster_device.analysis.features import in_decibels, median
from faster_device.analysis.hearing import Hearing
from faster_device.formats.labels import Label
from faster_device.reading import State

_SAME_LEVELS_DB = 0.1
_SAME_SPECTRUM_DB = 0.1
_TICKS_TRIED_FIRST = 16


def near_copies(hearings: Sequence[Hearing]) -> list[tuple[int, int]]:
    """Pairs that hold one sound, at another gain or rate: every rise and fall agrees."""
    by_length = defaultdict(list)
    for index, hearing in enumerate(hearings):
        by_length[len(hearing.ticks_db)].append(index)
    return [
        (indices[one], indices[other])
        for indices in by_length.values()
        for one, other in _alike([hearings[index] for index in indices])
    ]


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


def _alike(hearings: Sequence[Hearing]) -> Iterator[tuple[int, int]]:
    """Among recordings of one length."""
    courses_db = np.array([each.ticks_db - each.ticks_db.mean() for each in hearings])
    spectra_db = in_decibels(np.array([each.powers[0] for each in hearings]))
    # Sorted by one tick, each recording need only meet its neighbours, and a few more ticks
    # rule out nearly all of those.
    order = np.argsort(courses_db[:, 0], kind="stable")
    few_db = courses_db[order, :_TICKS_TRIED_FIRST].T.copy()
    for place, end in enumerate(np.searchsorted(few_db[0], few_db[0] + _SAME_LEVELS_DB)):
        gaps_db = np.abs(few_db[:, place + 1 : end] - few_db[:, [place]]).max(axis=0)
        one, others = order[place], order[place + 1 : end][gaps_db < _SAME_LEVELS_DB]
        others = others[np.abs(courses_db[others] - courses_db[one]).max(axis=1) < _SAME_LEVELS_DB]
        ratios_db = (spectra_db[others] - spectra_db[one]).T
        spreads_db = median(np.abs(ratios_db - median(ratios_db)))
        yield from ((one, other) for other in others[spreads_db < _SAME_SPECTRUM_DB])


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
