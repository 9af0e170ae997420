"""A sound is familiar within limits that are set from held-out training recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import Field, PositiveFloat

from faster_device.analysis.familiarity.examples import (
    Example,
    by_recording,
    folds,
    kinds_of,
    unit_of,
)
from faster_device.analysis.familiarity.mixed_recorders import in_narrow_bands, with_usual_low_end
from faster_device.analysis.familiarity.region import Distance, Region
from faster_device.analysis.familiarity.stored_arrays import Matrix, Vector
from faster_device.analysis.familiarity.variation import variation_of
from faster_device.analysis.features.common import Floats, roughly
from faster_device.analysis.features.profile import FeatureSettings, Profile, input_count
from faster_device.records.reading import State
from faster_device.records.validation import StrictModel

SIGNS = (
    "its spectrum differs, {change}",
    "the machine's own pattern is missing",
    "its spectrum differs, {change}",
    "its spectrum differs, {change}",
    "steady noise may be hiding a fault",
    "it knocks {rise_db:.0f} dB harder",
    "it knocks {rise_db:.0f} dB harder",
    "a high-pitched sound adds {rise_db:.0f} dB",
    "it is {rise_db:.0f} dB louder",
)
"""A sign is what one column of deviations finds: each `Distance`, then each of `_traits`."""

GAIN_TOLERANCE_DB = 18.0
"""A familiar sound may be this much louder or quieter than any in training."""

_FOLDS = 8
_LEAST_LIMITS = {
    Distance.MAHALANOBIS: 0.5,
    Distance.UNLIKENESS: 0.35,
    Distance.RISE: 4.0,
    Distance.SHARE: 0.15,
    Distance.DECOY: 1.0,
}
_MOST_UNLIKENESS = 0.6
_MOST_TIMES_TYPICAL = 5.0
_NEVER_DB = 400.0
_TREBLE_TRAIT = 2
# Wear is gradual, so healthy reaches part of the way to the next state.
_HEALTHY_REACH = 0.25
_NOISE_SLOPES = (0, 1, 2)
_NOISE_CORNER_HZ = 20


@dataclass(frozen=True)
class _Tolerance:
    """A margin multiplies the largest held-out distance. Room is added to the largest trait."""

    spectrum_margin: float = 1.6
    tone_margin: float = 1.6
    decoy_margin: float = 1.1
    knocking_room_db: float = 3
    treble_room_db: float = 1.5
    level_room_db: float = GAIN_TOLERANCE_DB

    @property
    def margins(self) -> list[float]:
        """There is one for each `Distance`."""
        return [self.spectrum_margin] * 2 + [self.tone_margin] * 2 + [self.decoy_margin]

    @property
    def trait_room_db(self) -> list[float]:
        return [self.knocking_room_db] * 2 + [self.treble_room_db, self.level_room_db]


_HEALTHY = _Tolerance()
# With nothing but healthy recordings this is the only guard, so it is tighter.
_HEALTHY_ONLY = _Tolerance(spectrum_margin=1.3, tone_margin=1.3)
# A fault may well have another tone, or knock more, than those that were heard.
_ANY_STATE = _Tolerance(
    tone_margin=3.0, knocking_room_db=15, treble_room_db=3, level_room_db=_NEVER_DB
)


class BoundedRegion(StrictModel):
    """This is a `Region`, and the usual value of each sign with its margin to the limit."""

    centres: Matrix = Field(min_length=1)
    axes: Matrix
    ceilings: Vector
    decoys: Matrix
    usual: Vector = Field(min_length=len(SIGNS), max_length=len(SIGNS))
    margins: tuple[PositiveFloat, ...] = Field(min_length=len(SIGNS), max_length=len(SIGNS))

    def deviations(self, profile: Profile, inputs: Floats) -> Floats:
        """Rows are windows and columns are `SIGNS`. A value of 1 is the limit of familiar."""
        measures = np.hstack([self._region.distances(inputs, profile.powers), _traits(profile)])
        deviations: Floats = (measures - self.usual) / self.margins
        return deviations

    def reason(self, deviations: Floats, inputs: Floats, settings: FeatureSettings) -> str:
        """This words the plainest of `SIGNS` for one window. A trait outranks a distance."""
        first = len(Distance) if deviations[len(Distance) :].max() > 1 else 0
        sign = first + int(deviations[first:].argmax())
        return SIGNS[sign].format(
            change=self.largest_change(inputs, settings),
            rise_db=deviations[sign] * self.margins[sign],
        )

    def largest_change(self, inputs: Floats, settings: FeatureSettings) -> str:
        band, change_db = self._region.largest_change(inputs, settings.band_count)
        centre_hz = roughly(sum(settings.band_edges_hz[band : band + 2]) / 2)
        way = "up" if change_db > 0 else "down"
        return f"most near {centre_hz:g} Hz, {abs(change_db):.0f} dB {way}"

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


class NarrowBands(StrictModel):
    """A model with wavelet features keeps these parts of a `Region` in narrow bands as well."""

    centres: Matrix = Field(min_length=1)
    axes: Matrix = Field(min_length=1)


class Familiarity(StrictModel):
    known: BoundedRegion
    healthy: BoundedRegion | None
    """Where faults were heard too, a sound is called healthy only inside this as well."""
    quietest_dbfs: float
    # It is left out when absent, so that the models stored without it keep their ids.
    spectra: NarrowBands | None = Field(None, exclude_if=lambda spectra: spectra is None)

    def level_and_knocking_db(self, states: Sequence[State], state: State) -> tuple[Floats, Floats]:
        """This gives their medians in the region of a state, and how far the highest lay above."""
        region, tolerance = self.known, _HEALTHY_ONLY if len(states) == 1 else _ANY_STATE
        if self.healthy and state is State.HEALTHY:
            region, tolerance = self.healthy, _HEALTHY
        *knocking_db, treble_db, level_db = region.usual[len(Distance) :]
        spreads_db = np.subtract(region.margins[len(Distance) :], tolerance.trait_room_db)
        return np.array([level_db + treble_db, *knocking_db]), spreads_db[[-1, 0, 1]].clip(0)


def learn_familiarity(examples: Sequence[Example]) -> Familiarity:
    examples = with_usual_low_end(examples)
    healthy = [example for example in examples if example.state is State.HEALTHY]
    faulty = [example for example in examples if example.state is not State.HEALTHY]
    centres = variation_of(examples).centres
    none, healthy_region = centres[:0], None
    known = _learn(examples, _ANY_STATE if faulty else _HEALTHY_ONLY, none, none)
    if faulty and healthy:
        next_state = centres[[len(kinds_of(healthy))]]
        reach = _HEALTHY_REACH * (next_state - centres[0])
        healthy_region = _learn(healthy, _HEALTHY, reach, _drowned(faulty))
    quietest_dbfs = min(np.median(each.profile.levels_db[each.usable]) for each in examples)
    return Familiarity(
        known=known,
        healthy=healthy_region,
        quietest_dbfs=round(quietest_dbfs, 2),
        spectra=_spectra(examples),
    )


def _spectra(examples: Sequence[Example]) -> NarrowBands | None:
    settings = examples[0].settings
    if settings.kind == "spectrum" or not (spectrum := settings.spectrum):
        return None
    none = np.empty((0, input_count(spectrum)))
    region = Region.around(in_narrow_bands(examples, spectrum), none, none)
    return NarrowBands(centres=region.centres, axes=region.axes)


def _learn(
    examples: Sequence[Example], tolerance: _Tolerance, reach: Floats, decoys: Floats
) -> BoundedRegion:
    # The largest of a few says less than the largest of many.
    margins = np.add(tolerance.margins, 1 / len(examples))
    unit = unit_of(examples)
    if len(set(map(unit, examples))) < 2:
        unit = by_recording
    distances = []
    for learning, held_out in folds(examples, _FOLDS, np.random.default_rng(0), unit):
        region = Region.around(learning or held_out, reach, decoys)
        distances += [
            np.median(region.distances(each.inputs, each.profile.powers[each.usable]), axis=0)
            for example in held_out
            for each in example.at_all_speeds
        ]

    traits = np.array([np.median(_traits(each.profile)[each.usable], axis=0) for each in examples])
    usual = np.median(traits, axis=0)
    spread = traits.max(axis=0) - usual
    trait_margins = np.maximum(margins[0] * spread, spread + tolerance.trait_room_db)
    if not all(example.profile.has_treble for example in examples):
        trait_margins[_TREBLE_TRAIT] = _NEVER_DB
    return BoundedRegion(
        **vars(Region.around(examples, reach, decoys)),
        usual=np.append(np.zeros(len(Distance)), usual),
        margins=np.append(_limits(np.array(distances), margins), trait_margins).round(6).tolist(),
    )


def _limits(held_out: Floats, margins: Floats) -> Floats:
    # One odd recording, or a machine of many speeds, must not make every sound familiar.
    distances, unlikenesses = held_out[:, Distance.MAHALANOBIS], held_out[:, Distance.UNLIKENESS]
    most = np.full(len(Distance), np.inf)
    most[Distance.MAHALANOBIS] = _MOST_TIMES_TYPICAL * np.median(distances)
    most[Distance.UNLIKENESS] = max(_MOST_UNLIKENESS, 1.1 * np.quantile(unlikenesses, 0.95))
    least = [_LEAST_LIMITS[distance] for distance in Distance]
    limits: Floats = np.maximum(np.minimum(margins * held_out.max(axis=0), most), least)
    return limits


def _drowned(faulty: Sequence[Example]) -> Floats:
    """This puts each fault under equally loud white, pink and brown noise, which dulls knocks."""
    settings = faulty[0].settings
    edges_hz = np.array(settings.band_edges_hz) + _NOISE_CORNER_HZ
    decoys = []
    for kind in kinds_of(faulty):
        of_kind = [example for example in faulty if example.kind == kind]
        powers = np.array([each.typical_powers / each.typical_powers.sum() for each in of_kind])
        knocking_db = np.array([np.median(each.profile.knocking_db, axis=0) for each in of_kind])
        for slope in _NOISE_SLOPES:
            noise = np.diff(edges_hz) / (edges_hz[1:] + edges_hz[:-1]) ** slope
            drowned = replace(
                of_kind[0].profile,
                powers=(powers + noise / noise.sum()) / 2,
                knocking_db=knocking_db / 2,
            )
            decoys.append(drowned.inputs(settings).mean(axis=0))
    return np.array(decoys)


def _traits(profile: Profile) -> Floats:
    """A trait is a measure that a fault can only raise."""
    return np.column_stack([profile.knocking_db, profile.treble_db, profile.levels_db])
