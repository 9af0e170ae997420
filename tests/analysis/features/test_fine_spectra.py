import tracemalloc

import numpy as np
import pytest
import soundfile

from faster_device.analysis.features.extractor import profile_file
from faster_device.analysis.features.fine_spectra import CELLS_HZ, SegmentSampler
from faster_device.analysis.features.spectrum import SpectrumSettings
from faster_device.training.data.cache import ProfileCache
from tests.support.spectra import hum, spectra_of

SETTINGS = SpectrumSettings(window_s=1, shift_s=1, rate_hz=4000, frame_s=0.1)


def level_db(levels_db, hz):
    return levels_db[np.abs(CELLS_HZ[: len(levels_db)] / hz - 1) < 0.004].max()


@pytest.mark.parametrize(("duration_s", "rate_hz"), [(1, 25_600), (7, 44_100), (70, 12_000)])
def test_a_tone_reads_as_its_own_level(duration_s, rate_hz):
    spectra = spectra_of(hum({100: 0.1, 5000: 0.01}, duration_s, rate_hz) + 0.3, rate_hz)
    assert level_db(spectra.levels_db, 100) == pytest.approx(-23, abs=0.2)
    assert level_db(spectra.levels_db, 5000) == pytest.approx(-43, abs=0.3)
    assert CELLS_HZ[len(spectra.levels_db)] == pytest.approx(rate_hz / 2, rel=0.01)


def test_a_bearing_order_is_told_from_the_shaft_harmonic_beside_it():
    levels_db = spectra_of(hum({90: 0.1, 91.5: 0.01}, 4), 16_000).levels_db
    assert level_db(levels_db, 91.5) > levels_db[np.searchsorted(CELLS_HZ, 90.75)] + 20


def test_an_envelope_reads_as_the_depth_of_the_swing():
    sound = hum({3000: 0.1}, 4, noise=1e-4) * (1 + hum({80: 0.5}, 4, noise=0))
    assert level_db(spectra_of(sound, 16_000).envelopes_db[2], 80) == pytest.approx(-6, abs=0.3)


def test_the_size_of_the_blocks_has_no_effect():
    sound = hum({100: 0.1}, 75, 4000)
    whole, pieces = spectra_of(sound, 4000), spectra_of(sound, 4000, block_frames=777)
    assert np.array_equal(whole.levels_db, pieces.levels_db)
    assert np.array_equal(whole.envelopes_db, pieces.envelopes_db)


def test_channels_add_by_power():
    sound = hum({100: 0.1}, 2)
    spectra = spectra_of(np.column_stack([sound, -sound]), 16_000)
    assert level_db(spectra.levels_db, 100) == pytest.approx(-23, abs=0.2)


@pytest.mark.parametrize(("duration_s", "most_db"), [(2, -40), (60, -75)])
def test_a_passing_whistle_is_played_down(duration_s, most_db):
    sound, whistle = hum({100: 0.03}, duration_s), hum({700: 0.1}, duration_s / 5, noise=0)
    sound[len(sound) // 3 :][: len(whistle)] += whistle
    levels_db = spectra_of(sound, 16_000).levels_db
    assert level_db(levels_db, 700) < most_db
    assert level_db(levels_db, 100) == pytest.approx(-33.5, abs=0.3)


def test_a_standstill_is_left_out():
    spectra = spectra_of(np.append(hum({100: 0.1}, 12), hum({}, 16)), 16_000)
    assert level_db(spectra.levels_db, 100) == pytest.approx(-23, abs=0.2)


def test_an_hour_takes_no_more_memory_than_a_minute():
    minute, sampler = np.ones((60 * 4000, 1), np.float32), SegmentSampler(4000, 1)
    tracemalloc.start()
    peaks = []
    for _ in range(60):
        sampler.feed(minute)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[-1] < 1.2 * peaks[0]


def test_the_cache_gives_back_the_spectra_that_a_verdict_would_use(tmp_path):
    soundfile.write(path := tmp_path / "hum.wav", hum({100: 0.1}, 5), 16_000)
    direct = profile_file(path, SETTINGS).fine_spectra
    both = [SETTINGS, SETTINGS.model_copy(update={"bands_per_octave": 8})]
    for _ in range(2):
        for file in ProfileCache(tmp_path / "cache").profiles(path, both):
            np.testing.assert_equal(vars(file.profile.fine_spectra), vars(direct))
