"""A region holds the sounds round some centres, and there are five ways of lying outside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from faster_device.analysis.familiarity.examples import Example
from faster_device.analysis.familiarity.variation import covariance_between, variation_of
from faster_device.analysis.features.common import FLOOR_POWER, Floats, median

UNEXPLAINED_DB2 = 2.0
"""This variance is allowed in every direction, however little training showed."""
_MOST_AXES = 32
_BETWEEN_KINDS_SHARE = 0.25
_TINY = 1e-12


class Distance(IntEnum):
    """These are the columns of `Region.distances`."""

    MAHALANOBIS = 0
    """It is the distance in dB to the nearest centre."""
    UNLIKENESS = 1
    """It is one less the correlation with a centre. Plain noise is near all, and like none."""
    RISE = 2
    """It is the rise in dB of the band that ordinary variation explains least."""
    SHARE = 3
    """It is the share of the power that one pitch holds beyond the most that it ever held."""
    DECOY = 4
    """This is the distance to the nearest centre over that to the nearest decoy."""


@dataclass(frozen=True, eq=False)
class Region:
    centres: Floats
    axes: Floats
    """These are the main directions of variation, scaled by how ordinary a move along each is."""
    ceilings: Floats
    decoys: Floats
    """These are sounds that might be mistaken for the region's own."""

    @classmethod
    def around(cls, examples: Sequence[Example], reach: Floats, decoys: Floats) -> "Region":
        """`reach` has a row for each further direction in which the sound may vary."""
        variation = variation_of(examples)
        covariance = variation.within + _BETWEEN_KINDS_SHARE * variation.between + reach.T @ reach
        variances, directions = np.linalg.eigh(covariance)
        variances, directions = variances[-_MOST_AXES:].clip(0), directions.T[-_MOST_AXES:]
        axes = directions * np.sqrt(variances / (variances + UNEXPLAINED_DB2))[:, None]
        shares = _pair_shares(
            np.array([copy.typical_powers for each in examples for copy in each.at_all_speeds])
        )
        return cls(variation.centres, axes, shares.max(axis=0), decoys)

    def distances(self, inputs: Floats, powers: Floats) -> Floats:
        """This gives a row for each window, and a column for each `Distance`."""
        squares = self._squares(inputs, self.centres)
        nearest = self.centres[squares.argmin(axis=1)]
        to_decoys = self._squares(inputs, self.decoys).min(axis=1, initial=np.inf)
        is_band = np.arange(inputs.shape[1]) < powers.shape[1]
        return np.column_stack(
            [
                np.sqrt(squares.min(axis=1) / inputs.shape[1]),
                1 - self._correlations(inputs * is_band, self.centres * is_band).max(axis=1),
                self._unexplained(inputs - nearest)[:, is_band].max(axis=1),
                (_pair_shares(powers) - self.ceilings).max(axis=1),
                np.sqrt(squares.min(axis=1) / to_decoys),
            ]
        )

    def largest_change(self, inputs: Floats, band_count: int) -> tuple[int, float]:
        """This gives the band that ordinary variation explains least, and its change in dB."""
        offsets = inputs - self.centres[self._squares(inputs[None], self.centres).argmin()]
        # Bands are levels about their mean, which a rise in a few of them lowers for all.
        changes_db = offsets[:band_count] - median(offsets[:band_count])
        band = int(np.argmax(self._unexplained(offsets)[:band_count] * changes_db))
        return band, float(changes_db[band])

    def _unexplained(self, offsets: Floats) -> Floats:
        return offsets - (offsets @ self.axes.T) @ self.axes

    def _products(self, rows: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """This multiplies each row by itself and by each other, and each other by itself."""
        unexplained = self._unexplained(rows)
        own = np.vecdot(unexplained, rows)[:, None]
        return own, unexplained @ others.T, np.vecdot(self._unexplained(others), others)

    def _squares(self, rows: Floats, others: Floats) -> Floats:
        own, across, theirs = self._products(rows, others)
        return (own - 2 * across + theirs).clip(_TINY)

    def _correlations(self, rows: Floats, others: Floats) -> Floats:
        own, across, theirs = self._products(rows, others)
        correlations: Floats = across / np.sqrt((own * theirs).clip(_TINY))
        return correlations


def covariance_within(centres: Floats, axes: Floats) -> Floats:
    """This recovers the covariance about the centres from a region that was made with no reach."""
    ordinary_shares = np.vecdot(axes, axes).clip(max=1 - _TINY)
    covariance = (axes.T * UNEXPLAINED_DB2 / (1 - ordinary_shares)) @ axes
    within: Floats = covariance - _BETWEEN_KINDS_SHARE * covariance_between(centres)
    return within


def _pair_shares(powers: Floats) -> Floats:
    """This gives each two neighbouring bands' share of the power. A tone never spreads wider."""
    shares: Floats = (powers[:, 1:] + powers[:, :-1]) / (powers.sum(axis=1)[:, None] + FLOOR_POWER)
    return shares
