"""What a model has heard, with limits set from recordings that were held out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import Field, PositiveFloat

from faster_device.analysis.examples import Example, by_recording, folds, kinds_of, unit_of
from faster_device.analysis.features import Floats
from faster_device.analysis.hearing import Hearing
from faster_device.analysis.region import Distance, Region
from faster_device.analysis.stored import Matrix, Vector
from faster_device.analysis.variation import variation_of
from faster_device.formats.validation import Record
from faster_device.reading import State

SIGNS = (
    "its spectrum differs",
    "the machine's own pattern is missing",
    "it has a new tone",
    "it has a new tone",
    "steady noise may be hiding a fault",
    "it knocks",
    "it knocks",
    "it has a new high-pitched sound",
    "it is far louder",
)
"""What each column of `Cloud.deviations` finds: each `Distance`, then each of `_traits`."""

GAIN_TOLERANCE_DB = 18.0
"""A familiar sound may be this much louder or quieter than any in training."""

_FOLDS = 8
# A limit is this many times the largest held-out distance. With nothing but healthy recordings
# it is the only guard, so it is tighter.
_MARGIN, _HEALTHY_ONLY_MARGIN = 1.7, 1.4
_NARROW_MARGIN = 1.1
_LEAST_LIMITS = (0.5, 0.35, 4.0, 0.15, 1.0)
_MOST_UNLIKENESS = 0.6
_MOST_TIMES_TYPICAL = 3.0
_NEVER_DB = 400.0
# Beyond the most that training showed. A faulty machine may well knock more than was heard.
_HEALTHY_TRAIT_ROOM_DB = (3.0, 3.0, 1.5, GAIN_TOLERANCE_DB)
_FAULTY_TRAIT_ROOM_DB = (9.0, 9.0, 3.0, _NEVER_DB)
_TREBLE = 2
# Wear is gradual, so healthy reaches part of the way to the next state.
_HEALTHY_REACH = 0.25
_NOISE_SLOPES = (0, 1, 2)
_NOISE_CORNER_HZ = 20


class Cloud(Record):
    """A `Region`, and the usual value of each sign with its margin to the limit."""

    centres: Matrix = Field(min_length=1)
    axes: Matrix
    ceilings: Vector
    decoys: Matrix
    usual: Vector = Field(min_length=len(SIGNS), max_length=len(SIGNS))
    margins: tuple[PositiveFloat, ...] = Field(min_length=len(SIGNS), max_length=len(SIGNS))

    def deviations(self, hearing: Hearing, inputs: Floats) -> Floats:
        """A row for each window and a column for each of `SIGNS`. 1 is the limit of familiar."""
        measures = np.hstack([self._region.distances(inputs, hearing.powers), _traits(hearing)])
        deviations: Floats = (measures - self.usual) / self.margins
        return deviations

    def fits(self, inputs: int, bands: int) -> bool:
        rows = (*self.centres, *self.axes, *self.decoys)
        return len(self.ceilings) == bands - 1 and all(len(row) == inputs for row in rows)

    @cached_property
    def _region(self) -> Region:
        centres, axes, decoys = (
            np.reshape(rows, (-1, len(self.centres[0])))
            for rows in (self.centres, self.axes, self.decoys)
        )
        return Region(centres, axes, np.array(self.ceilings), decoys)


class Familiarity(Record):
    known: Cloud
    healthy: Cloud | None
    """Where faults were heard too, a sound is called healthy only inside this as well."""
    quietest_dbfs: float


def learn_familiarity(examples: Sequence[Example]) -> Familiarity:
    healthy = [example for example in examples if example.state is State.HEALTHY]
    faulty = [example for example in examples if example.state is not State.HEALTHY]
    centres = variation_of(examples).centres
    none, healthy_cloud = centres[:0], None
    if faulty:
        known = _learn(examples, _MARGIN, _FAULTY_TRAIT_ROOM_DB, none, none)
    else:
        known = _learn(examples, _HEALTHY_ONLY_MARGIN, _HEALTHY_TRAIT_ROOM_DB, none, none)
    if faulty and healthy:
        next_state = centres[[len(kinds_of(healthy))]]
        reach = _HEALTHY_REACH * (next_state - centres[0])
        healthy_cloud = _learn(healthy, _MARGIN, _HEALTHY_TRAIT_ROOM_DB, reach, _drowned(faulty))
    quietest_dbfs = min(np.median(each.hearing.levels_db[each.usable]) for each in examples)
    return Familiarity(known=known, healthy=healthy_cloud, quietest_dbfs=round(quietest_dbfs, 2))


def _learn(
    examples: Sequence[Example],
    margin: float,
    trait_room_db: Sequence[float],
    reach: Floats,
    decoys: Floats,
) -> Cloud:
    margin += 1 / len(examples)  # The largest of a few says less than the largest of many.
    unit = unit_of(examples)
    if len(set(map(unit, examples))) < 2:
        unit = by_recording
    distances = []
    for learning, held_out in folds(examples, _FOLDS, np.random.default_rng(0), unit):
        region = Region.round(learning or held_out, reach, decoys)
        distances += [
            np.median(region.distances(each.inputs, each.hearing.powers[each.usable]), axis=0)
            for each in held_out
        ]

    traits = np.array([np.median(_traits(each.hearing)[each.usable], axis=0) for each in examples])
    usual = np.median(traits, axis=0)
    spread = traits.max(axis=0) - usual
    trait_margins = np.maximum(margin * spread, spread + trait_room_db)
    if not all(example.hearing.has_treble for example in examples):
        trait_margins[_TREBLE] = _NEVER_DB
    return Cloud(
        **vars(Region.round(examples, reach, decoys)),
        usual=np.append(np.zeros(len(Distance)), usual),
        margins=np.append(_limits(np.array(distances), margin), trait_margins).round(6).tolist(),
    )


def _limits(held_out: Floats, margin: float) -> Floats:
    largest, typical = held_out.max(axis=0), np.median(held_out, axis=0)
    limits: Floats = margin * largest
    # One odd recording, or a machine of many speeds, must not make every sound familiar.
    limits[Distance.MAHALANOBIS] = min(
        limits[Distance.MAHALANOBIS], margin * _MOST_TIMES_TYPICAL * typical[Distance.MAHALANOBIS]
    )
    nearly_all = _NARROW_MARGIN * np.quantile(held_out[:, Distance.UNLIKENESS], 0.95)
    limits[Distance.UNLIKENESS] = min(
        limits[Distance.UNLIKENESS], max(_MOST_UNLIKENESS, nearly_all)
    )
    limits[Distance.DECOY] = _NARROW_MARGIN * largest[Distance.DECOY]
    return np.maximum(limits, _LEAST_LIMITS)


def _drowned(faulty: Sequence[Example]) -> Floats:
    """Each fault under white, pink and brown noise as loud as itself, which dulls knocks too."""
    settings = faulty[0].settings
    edges_hz = np.array(settings.band_edges_hz) + _NOISE_CORNER_HZ
    decoys = []
    for kind in kinds_of(faulty):
        of_kind = [example for example in faulty if example.kind == kind]
        powers = np.array([each.typical_powers / each.typical_powers.sum() for each in of_kind])
        knocking_db = np.array([np.median(each.hearing.knocking_db, axis=0) for each in of_kind])
        for slope in _NOISE_SLOPES:
            noise = np.diff(edges_hz) / (edges_hz[1:] + edges_hz[:-1]) ** slope
            drowned = replace(
                of_kind[0].hearing, powers=powers + noise / noise.sum(), knocking_db=knocking_db / 2
            )
            decoys.append(drowned.inputs(settings).mean(axis=0))
    return np.array(decoys)


def _traits(hearing: Hearing) -> Floats:
    """What a fault can only raise."""
    return np.column_stack([hearing.knocking_db, hearing.treble_db, hearing.levels_db])
