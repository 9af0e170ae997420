import numpy as np
import pytest
import pywt
import soundfile

from faster_device.analysis.audio.decimator import Decimator
from faster_device.analysis.features.common import FEATURE_VERSION
from faster_device.analysis.features.wavelet import WaveletSettings
from faster_device.simulator.sound.mill import Mill
from tests.support.sound import profile_of, tone

SHORT = WaveletSettings(window_s=4, shift_s=2)


def inputs_db(sound, rate_hz, settings=SHORT):
    return profile_of(sound, rate_hz, settings).inputs(settings)


def test_the_defaults_are_the_papers_and_five_minutes_give_18_windows():
    settings = WaveletSettings()
    assert tuple(settings.model_dump(exclude={"kind"}).values()) == (45, 15, 4800, 6, "db2")
    assert settings.band_edges_hz == (0, 37.5, 75, 150, 300, 600, 1200, 2400)
    assert len(inputs_db(tone(125, 300, 48_000), 48_000, settings)) == 18


@pytest.mark.parametrize(
    ("levels", "wavelet"), [*((n, "db2") for n in range(4, 11)), (5, "haar"), (6, "sym8")]
)
@pytest.mark.parametrize("name", ["propellers", "motors", "bearing-faults"])
def test_band_powers_agree_with_plain_wavedec_on_real_recordings(data, name, levels, wavelet):
    settings = WaveletSettings(window_s=4, shift_s=1.5, levels=levels, wavelet=wavelet)
    for path in sorted((data / name).glob("*.flac"))[::17]:
        sound, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
        decimator = Decimator(rate_hz, 4800, sound.shape[1])
        first, rest = np.split(sound, [96_000])  # The first chunk sets the offset to remove.
        decimated = np.hstack([decimator.convert(first), decimator.convert(rest, last=True)]).T
        expected = []
        for start in range(0, len(decimated) - 19_200 + 1, 7200):
            window = decimated[start : start + 19_200].astype(float)
            window = (window - window.mean(axis=0)) / np.sqrt(window.var(axis=0).sum())
            bands = pywt.wavedec(window, wavelet, level=levels, axis=0)
            expected.append([(band**2).mean(axis=0).sum() for band in bands])
        assert len(expected) >= 4
        found = 10 ** (inputs_db(sound, rate_hz, settings) / 10)
        np.testing.assert_allclose(found, expected, rtol=0.01)


def test_a_deep_transform_holds_every_shallower_one():
    sound = Mill(2).sound(6, 16_000)
    deep = profile_of(sound, 16_000, SHORT.model_copy(update={"levels": 10}))
    np.testing.assert_array_equal(
        SHORT.from_deeper(deep.powers, deep.extras), profile_of(sound, 16_000, SHORT).powers
    )


@pytest.mark.parametrize(
    ("frequency_hz", "band"),
    [(12.5, 0), (25, 0), (53, 1), (106, 2), (125, 2), (212, 3), (424, 4), (850, 5), (1700, 6)],
)
def test_a_tone_lands_in_the_band_that_table_1_predicts(frequency_hz, band):
    assert SHORT.band_edges_hz[band] < frequency_hz < SHORT.band_edges_hz[band + 1]
    assert inputs_db(tone(frequency_hz, 4, 48_000), 48_000).argmax() == band


def test_a_shift_longer_than_the_window_skips_the_sound_between():
    sound = np.vstack([tone(hz, 3, 8000) for hz in (25, 1700, 1700, 125, 1700)])
    settings = WaveletSettings(window_s=2, shift_s=9)
    assert inputs_db(sound, 8000, settings).argmax(axis=1).tolist() == [0, 2]


def test_golden_values_pin_the_feature_version():
    """Models depend on these. If they must change, raise FEATURE_VERSION."""
    sound = sum(tone(hz, 4, 48_000, 0.02) for hz in (25, 61, 125, 240, 510, 990, 1900, 7000))
    assert FEATURE_VERSION == 1
    assert inputs_db(sound, 48_000)[0] == pytest.approx(
        [8.644, 8.74, 6.917, 3.67, 0.422, -2.257, -4.281], abs=0.01
    )
