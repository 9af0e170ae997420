import numpy as np
import pytest
import pywt
import soundfile
import soxr
from faster_device.analysis.windows import Decimator

from faster_device.analysis.wavelet import FEATURE_VERSION, FeatureSettings, in_decibels
from faster_device.simulator.mill import Mill
from tests.support.sound import tone, windows_of

SHORT = FeatureSettings(window_s=4, shift_s=2)


def test_the_defaults_are_the_papers_and_five_minutes_give_18_windows():
    settings = FeatureSettings()
    assert tuple(settings.model_dump().values()) == (45, 15, 4800, 6, "db2")
    assert settings.band_edges_hz == (0, 37.5, 75, 150, 300, 600, 1200, 2400)
    assert len(windows_of(tone(125, 300, 48_000), 48_000, settings)) == 18


@pytest.mark.parametrize("levels", range(4, 11))
@pytest.mark.parametrize("name", ["propellers", "motors", "bearing-faults"])
def test_band_powers_agree_with_plain_wavedec_on_real_recordings(data, monkeypatch, name, levels):
    pieces, convert = [], Decimator.convert

    def convert_and_keep(*arguments, **options):
        pieces.append(convert(*arguments, **options))
        return pieces[-1]

    monkeypatch.setattr(Decimator, "convert", convert_and_keep)
    settings = FeatureSettings(window_s=4, shift_s=1.5, levels=levels)
    for path in sorted((data / name).glob("*.flac"))[::17]:
        sound, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
        pieces.clear()
        found = [window.powers for window in windows_of(sound, rate_hz, settings)]
        decimated = np.concatenate(pieces, dtype=float)
        expected = []
        for start in range(0, len(decimated) - 19_200 + 1, 7200):
            window = decimated[start : start + 19_200]
            window = (window - window.mean(axis=0)) / np.sqrt(window.var(axis=0).sum())
            bands = pywt.wavedec(window, "db2", level=levels, axis=0)
            expected.append([(band**2).mean(axis=0).sum() for band in bands])
        assert len(found) >= 4
        np.testing.assert_allclose(found, expected, rtol=0.01)


def test_decimating_in_pieces_equals_resampling_the_whole():
    sound, decimator = Mill(2).sound(5, 44_100), Decimator(44_100, 4800, 1)
    pieces = [decimator.convert(piece) for piece in np.array_split(sound, 7)]
    streamed = np.concatenate([*pieces, decimator.convert(sound[:0], last=True)])
    difference = streamed - soxr.resample(sound, 44_100, 4800, "MQ")
    assert difference[100:-100].std() < 1e-6


@pytest.mark.parametrize("rate_hz", [12_000, 16_000, 44_100, 48_000])
def test_a_tone_above_0_6_fs_comes_out_at_least_60_db_down(rate_hz):
    def gain_db(frequency_hz):
        sound = tone(frequency_hz, 2, rate_hz) * np.hanning(2 * rate_hz)[:, None].astype("f4")
        decimated = Decimator(rate_hz, 4800, 1).convert(sound, last=True)
        return 20 * np.log10(decimated.std() / sound.std())

    assert gain_db(500) == pytest.approx(0, abs=0.1)
    assert max(map(gain_db, np.linspace(2880, 0.49 * rate_hz, 25))) < -60


@pytest.mark.parametrize(
    ("frequency_hz", "band"),
    [(12.5, 0), (25, 0), (53, 1), (106, 2), (125, 2), (212, 3), (424, 4), (850, 5), (1700, 6)],
)
def test_a_tone_lands_in_the_band_that_table_1_predicts(frequency_hz, band):
    [window] = windows_of(tone(frequency_hz, 4, 48_000), 48_000, SHORT)
    assert SHORT.band_edges_hz[band] < frequency_hz < SHORT.band_edges_hz[band + 1]
    assert window.powers.argmax() == band


@pytest.mark.parametrize(
    "change",
    [
        lambda sound: sound / 10,
        lambda sound: sound / 20 + np.float32(0.4),
        lambda sound: np.hstack([sound, -sound]),
        lambda sound: np.hstack([np.ones_like(sound), sound]),
    ],
    ids=["quieter", "offset", "inverted channel", "stuck channel"],
)
def test_level_offset_and_odd_channels_leave_the_features_alone(change):
    sound = Mill(2).sound(6, 16_000)
    plain, changed = (windows_of(each, 16_000, SHORT) for each in (sound, change(sound)))
    np.testing.assert_allclose([w.powers for w in changed], [w.powers for w in plain], rtol=1e-3)


def test_a_shift_longer_than_the_window_skips_the_sound_between():
    sound = np.vstack([tone(hz, 3, 8000) for hz in (25, 1700, 1700, 125, 1700)])
    windows = windows_of(sound, 8000, FeatureSettings(window_s=2, shift_s=9))
    assert [window.powers.argmax() for window in windows] == [0, 2]


def test_golden_values_pin_the_feature_version():
    """Models depend on these. If they must change, raise FEATURE_VERSION."""
    sound = sum(tone(hz, 4, 48_000, 0.02) for hz in (25, 61, 125, 240, 510, 990, 1900, 7000))
    [window] = windows_of(sound, 48_000, SHORT)
    assert FEATURE_VERSION == 1
    assert in_decibels(window.powers) == pytest.approx(
        [8.664, 8.753, 6.929, 3.681, 0.433, -2.247, -4.333], abs=0.01
    )
