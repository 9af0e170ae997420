"""This module finds recordings that hold one sound, though their samples differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from faster_device.analysis.features.common import in_decibels, median
from faster_device.analysis.features.profile import Profile

_SAME_LEVELS_DB = 0.1
_SAME_SPECTRUM_DB = 0.1
_TICKS_TRIED_FIRST = 16


def near_copies(profiles: Sequence[Profile]) -> list[tuple[int, int]]:
    """Two recordings hold one sound, at another gain or rate, if every rise and fall agrees."""
    by_length = defaultdict(list)
    for index, profile in enumerate(profiles):
        by_length[len(profile.ticks_db)].append(index)
    return [
        (indices[one], indices[other])
        for indices in by_length.values()
        for one, other in _alike([profiles[index] for index in indices])
    ]


def _alike(profiles: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """The recordings must be of one length."""
    courses_db = np.array([each.ticks_db - each.ticks_db.mean() for each in profiles])
    spectra_db = in_decibels(np.array([each.powers[0] for each in profiles]))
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
