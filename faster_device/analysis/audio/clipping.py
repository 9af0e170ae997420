"""Clipping is found from the shape of the waveform, so that the gain of a file does not matter.

A converter that is overdriven holds every sample beyond its limit, the rail, at one value.
Resampling, dither or a lossy codec later smears those samples into a pile round the rail.
"""

import numpy as np

from faster_device.analysis.audio.reader import Samples

_FULL_SCALE = 0.98
# The crest of a slow, quantised tone rests 2.4 times as long on its top value as on the next.
_LEAST_RAIL_TO_NEXT_VALUE = 4
_LEAST_SHARE_AT_A_RAIL = 0.002
_NEAR_RAIL_SHARE_OF_SPAN = 0.05

# A long frame is thinned to no fewer samples. The step is prime, so as not to follow a tone.
_FEWEST_SAMPLES = 4000
_PRIME_STEPS = (1, 2, 3, 5, 7, 11, 23, 47, 97)
_BINS_PER_SIDE = 24
_HIGHEST_OVERSHOOT = 1.6
_LEAST_SHARE_NEAR_PEAK = 0.02
_LEAST_PILE_DEVIATIONS = 3  # Standard deviations of a count.
_LEAST_ZERO_CROSSINGS = 40
_PEAK_QUANTILE = 0.995
# The samples of an unclipped tone can miss its crests by up to 15.5%.
_LEAST_PEAK_GROWTH = 1.18
_TONAL_SHARE_OF_BINS = 0.02
_TONAL_SHARE_OF_POWER = 0.9
# The piles at the crests of a sine hold 26% of its samples.
_MOST_SHARE_AT_A_TONES_CRESTS = 0.33


def clipped_share(channel: Samples, low: float, high: float, *, is_lossy: bool) -> float:
    """This gives the share of samples that were clipped, given the lowest and highest of them."""
    step = max(each for each in _PRIME_STEPS if each == 1 or each * _FEWEST_SAMPLES <= len(channel))
    sample = channel[::step].copy()
    rails = [extreme for extreme in (low, high) if extreme in sample]
    share = sum(_share_at_rail(channel, rail, high - low) for rail in rails)
    share = share or _share_in_piles(sample / np.float32(max(high, -low)))
    if is_lossy:
        # A codec can erase every trace of the rail, but it was fed nothing beyond full scale.
        share = max(share, float(np.mean(np.abs(channel) >= _FULL_SCALE)))
    return share


def _share_at_rail(channel: Samples, extreme: float, span: float) -> float:
    """This gives the share of samples at an extreme value, if it is far commoner than the next."""
    at_extreme = channel == extreme
    count = int(np.count_nonzero(at_extreme))
    if count < max(_LEAST_RAIL_TO_NEXT_VALUE, _LEAST_SHARE_AT_A_RAIL * len(channel)):
        return 0.0
    gaps = np.abs(channel[~at_extreme] - extreme)
    next_count = int(np.count_nonzero(gaps == gaps.min()))
    if gaps.min() < _NEAR_RAIL_SHARE_OF_SPAN * span:
        is_rail = count >= _LEAST_RAIL_TO_NEXT_VALUE * next_count
    else:
        # A tone in step with the sample rate has few values too, but never a flat top.
        has_flat_top = bool(np.any(at_extreme[:-2] & at_extreme[1:-1] & at_extreme[2:]))
        is_square_wave = next_count == len(gaps)
        is_rail = has_flat_top and (count > next_count or is_square_wave)
    return count / len(channel) if is_rail else 0.0


def _share_in_piles(sample: Samples) -> float:
    """This gives the share of a sample, scaled to a peak of 1, that lies in a pile at each rail."""
    near_peak = np.count_nonzero(np.abs(sample) > 1 / _HIGHEST_OVERSHOOT)
    if near_peak < _LEAST_SHARE_NEAR_PEAK * len(sample):
        return 0.0
    bins = np.minimum(np.abs(sample) * _BINS_PER_SIDE, _BINS_PER_SIDE - 1).astype(np.intp)
    counts = np.bincount(bins + _BINS_PER_SIDE * (sample < 0), minlength=2 * _BINS_PER_SIDE)
    # Each side's histogram, in bins that overlap by half so that no edge splits a pile.
    sides = counts.reshape(2, -1)
    sides = sides[:, 1:] + sides[:, :-1]
    # Unclipped noise grows rarer all the way out from zero.
    valleys = np.minimum.accumulate(sides, axis=1)
    is_pile = sides - valleys > _LEAST_PILE_DEVIATIONS * np.sqrt(sides + valleys)
    piles = (sides * is_pile)[:, _BINS_PER_SIDE // 2 :].max(axis=1)
    if not piles.all():
        return 0.0
    share = float(piles.sum() / len(sample))
    return share if _piles_are_not_crests(sample, share) else 0.0


def _piles_are_not_crests(sample: Samples, share: float) -> bool:
    """This tells clipping from the crests of a strong tone, where samples pile up as well."""
    if np.count_nonzero(np.diff(sample < 0)) < _LEAST_ZERO_CROSSINGS:
        return False  # A few slow waves can have any histogram.
    spectrum = np.fft.rfft(sample - sample.mean())
    # Turning every phase by a quarter leaves a tone's crests as they were, and regrows cut peaks.
    turned = np.fft.irfft(1j * spectrum, len(sample))
    peak, turned_peak = np.quantile(np.abs(np.stack([sample, turned])), _PEAK_QUANTILE, axis=1)
    if turned_peak < _LEAST_PEAK_GROWTH * peak:
        return False
    # The peaks of a harmonic series depend on its phases too, so it needs a larger pile.
    powers = np.sort(np.abs(spectrum) ** 2)[::-1]
    strongest = powers[: round(_TONAL_SHARE_OF_BINS * len(powers))]
    is_tonal = strongest.sum() > _TONAL_SHARE_OF_POWER * powers.sum()
    return not is_tonal or share > _MOST_SHARE_AT_A_TONES_CRESTS
