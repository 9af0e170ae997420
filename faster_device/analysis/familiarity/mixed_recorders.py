"""This module lets training cope when only some recordings went through a low-cut filter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faster_device.analysis.familiarity.examples import Example, kinds_of
from faster_device.analysis.familiarity.low_cut import filtered_shapes_db, looks_cut
from faster_device.analysis.familiarity.low_end import LowEnd
from faster_device.analysis.familiarity.variation import variation_of
from faster_device.analysis.features.profile import narrow_bands
from faster_device.analysis.features.spectrum import SpectrumSettings

# A kind's usual low end is that of the recording which has more of it than this share of the rest.
_USUAL_RANK = 0.75
_LOW_END_HZ = 50.0
_LEAST_LOSS_DB = 6.0
_LEAST_EXPLAINED_SHARE = 0.8


def with_usual_low_end(examples: Sequence[Example]) -> Sequence[Example]:
    """This leaves out the filtered recordings of each kind, if the model needs the low end.

    Learnt, they would make a filter seem ordinary, and the model would guess where it should
    withhold.
    """
    if not (settings := narrow_bands(examples[0].settings)):
        return examples
    views = in_narrow_bands(examples, settings)
    filtered = set[str]()
    for kind in kinds_of(views):
        filtered |= _filtered_ids([view for view in views if view.kind == kind], settings)
    if not filtered:
        return examples
    variation = variation_of([view for view in views if view.id not in filtered])
    low_end = LowEnd(settings, variation.kinds, variation.centres, variation.within)
    if len({example.state for example in examples}) == 1:
        is_needed = low_end.is_low_pitched
    else:
        is_needed = examples[0].settings.kind == "wavelet" or not low_end.is_dispensable
    return [each for each in examples if each.id not in filtered] if is_needed else examples


def left_out_clause(all_count: int, kept_count: int) -> str:
    """This gives what a method's description adds if `with_usual_low_end` left any out."""
    if kept_count == all_count:
        return ""
    return (
        f", without {all_count - kept_count} of the {all_count} recordings, whose low end is "
        "missing as with a low-cut filter"
    )


def in_narrow_bands(examples: Sequence[Example], settings: SpectrumSettings) -> list[Example]:
    """This gives the examples with the features that `narrow_bands` gave for them."""
    return [
        example
        if example.settings.kind == "spectrum"
        else replace(example, settings=settings, profile=example.profile.as_spectrum(settings))
        for example in examples
    ]


def _filtered_ids(of_kind: Sequence[Example], settings: SpectrumSettings) -> set[str]:
    powers = np.array([example.typical_powers for example in of_kind])
    shapes_db, bands_hz = settings.shape_db(powers), settings.centres_hz
    is_low = bands_hz <= max(_LOW_END_HZ, bands_hz[0])
    upper_half_db = shapes_db[:, len(bands_hz) // 2 :].mean(axis=1)
    low_end_db = shapes_db[:, is_low].mean(axis=1) - upper_half_db
    usual = np.argsort(low_end_db)[int(_USUAL_RANK * len(of_kind))]
    suspects = np.flatnonzero(low_end_db < low_end_db[usual] - _LEAST_LOSS_DB).tolist()
    if not suspects:
        return set()
    filtered_db = filtered_shapes_db(settings, powers[usual])
    ids = set()
    for index in suspects:
        squares = ((filtered_db - shapes_db[index]) ** 2).sum(axis=1)
        is_explained = squares.min() < (1 - _LEAST_EXPLAINED_SHARE) * squares[0]
        if is_explained and looks_cut(settings, powers[index], int(squares.argmin())):
            ids.add(of_kind[index].id)
    return ids
