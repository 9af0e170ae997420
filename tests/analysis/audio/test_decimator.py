import numpy as np
import pytest
import soxr

from faster_device.analysis.audio.decimator import Decimator
from tests.support.sound import tone

RATES_HZ = [(12_000, 4800), (16_000, 4800), (44_100, 4800), (48_000, 4800), (44_100, 16_000)]


@pytest.mark.parametrize(("from_hz", "to_hz"), [*RATES_HZ, (48_000, 16_000), (16_000, 16_000)])
def test_in_uneven_pieces_it_agrees_with_soxr_on_the_whole(from_hz, to_hz):
    sound = sum(tone(share * to_hz, 2, from_hz) for share in (0.01, 0.13, 0.37))
    sound = np.hstack([sound, sound[::-1]])
    decimator = Decimator(from_hz, to_hz, 2)
    pieces = [decimator.convert(piece) for piece in np.split(sound, [from_hz, from_hz + 3])]
    streamed = np.hstack([*pieces, decimator.convert(sound[:0], last=True)]).T
    assert streamed.shape == (2 * to_hz, 2)
    assert np.abs(streamed - soxr.resample(sound, from_hz, to_hz))[200:-200].max() < 1e-3


@pytest.mark.parametrize(("from_hz", "to_hz"), [*RATES_HZ, (44_101, 4801)])
def test_a_tone_above_0_6_fs_comes_out_at_least_60_db_down(from_hz, to_hz):
    def gain_db(frequency_hz):
        sound = tone(frequency_hz, 1, from_hz) * np.hanning(from_hz)[:, None].astype("f4")
        decimated = Decimator(from_hz, to_hz, 1).convert(sound, last=True)
        return 20 * np.log10(decimated.std() / sound.std())

    assert gain_db(0.4 * to_hz) == pytest.approx(0, abs=0.1)
    assert max(map(gain_db, np.linspace(0.6 * to_hz, 0.49 * from_hz, 25))) < -60
