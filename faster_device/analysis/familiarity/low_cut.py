"""This module models what the low-cut filters of phones and recorders do to band powers."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from faster_device.analysis.features.common import Floats, in_decibels
from faster_device.analysis.features.spectrum import FAINTEST_SHARE, SpectrumSettings

_LEAST_FALL_DB = 3.0
_LEAST_SLOPE_DB = 2.0
_HIGHEST_USUAL_ORDER = 4
_HIGHEST_USUAL_CORNER_HZ = 280
_NEAR_CORNER_SHARE = 0.16


class Butterworth(NamedTuple):
    corner_hz: float
    order: int
    passes: int = 1
    """A zero-phase filter makes two passes."""


# Recorders' filters reach 250 Hz. One of another shape may be matched best by a higher corner.
_CORNERS_HZ = np.geomspace(10, 320, 26).tolist()
FILTERS = (
    Butterworth(0, 1),  # The first cuts nothing.
    *(Butterworth(hz, order) for order in (1, 2, 3, 4, 8) for hz in _CORNERS_HZ),
    *(Butterworth(hz, order, passes=2) for order in (1, 2, 4) for hz in _CORNERS_HZ),
    # These stand for an editor's steepest filters, whose corners must be matched more closely.
    *(Butterworth(hz, 16) for hz in np.geomspace(40, 280, 24).tolist()),
    *(Butterworth(hz, 80) for hz in np.geomspace(40, 280, 68).tolist()),
)


@lru_cache(maxsize=8)
def filter_gains(settings: SpectrumSettings) -> Floats:
    """This gives the power gain in each band, with a row for each of `FILTERS`."""
    corners_hz, orders, passes = np.array(FILTERS).T[..., None]
    gains: Floats = (1 + (corners_hz / settings.centres_hz) ** (2 * orders)) ** -passes
    return gains


def filtered_shapes_db(settings: SpectrumSettings, powers: Floats) -> Floats:
    """This gives the shape of a spectrum, or of each in a stack, after each filter."""
    return settings.shape_db(powers[..., None, :] * filter_gains(settings))


def filter_covariance(settings: SpectrumSettings, powers: Floats, found_index: int) -> Floats:
    """This gives the mean outer product of the changes that filters make to some spectra.

    The filters are the usual ones, and those like the one that was found. Allowing for every
    steep filter would leave too little of the sound.
    """
    found = FILTERS[found_index]
    corners_hz, orders, _ = np.array(FILTERS).T
    is_usual = (orders <= _HIGHEST_USUAL_ORDER) & (corners_hz < _HIGHEST_USUAL_CORNER_HZ)
    is_near = abs(corners_hz - found.corner_hz) <= _NEAR_CORNER_SHARE * found.corner_hz
    shapes_db = filtered_shapes_db(settings, powers)
    shapes_db = shapes_db[:, is_usual | (is_near & (orders == found.order))]
    changes_db = (shapes_db - shapes_db[:, :1]).reshape(-1, powers.shape[1])
    covariance: Floats = changes_db.T @ changes_db / len(changes_db)
    return covariance


def ends_in_a_slope(settings: SpectrumSettings, powers: Floats) -> bool:
    """This tells whether a spectrum falls through its lowest octaves, or has nothing left there."""
    bands_hz = settings.centres_hz
    density_db = in_decibels(powers / np.diff(settings.band_edges_hz))
    octaves = np.floor(np.log2(bands_hz / bands_hz[0]))
    fall_db = density_db[octaves == 1].mean() - density_db[octaves == 0].mean()
    return bool(fall_db > _LEAST_SLOPE_DB or powers[0] < FAINTEST_SHARE * powers.sum())


def looks_cut(settings: SpectrumSettings, powers: Floats, filter_index: int) -> bool:
    """This tells whether a spectrum itself falls away below a filter's corner."""
    bands_hz = settings.centres_hz
    density_db = in_decibels(powers / np.diff(settings.band_edges_hz))
    passed_from_hz = max(FILTERS[filter_index].corner_hz, 2 * bands_hz[0])
    lowest_octave = density_db[bands_hz < 2 * bands_hz[0]]
    passed_octave = density_db[(bands_hz >= passed_from_hz) & (bands_hz < 2 * passed_from_hz)]
    if not len(passed_octave):
        return False
    return bool(passed_octave.mean() - lowest_octave.mean() > _LEAST_FALL_DB)
