import tracemalloc

import numpy as np
import pytest
import soundfile

from faster_device.analysis.judging.analyser import Analyser, classify_by_window
from faster_device.records.reading import Outcome, State
from faster_device.simulator.sound.mill import Mill
from tests.support.sound import tone, verdict_of

RATE_HZ = 16_000
SOUND = Mill(4, day=500).sound(20, RATE_HZ)
NOISE = np.random.default_rng(0).normal(size=SOUND.shape)


def with_stretch(start_s, end_s, value):
    sound = SOUND.copy()
    sound[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] = value
    return sound


@pytest.mark.parametrize("state", State)
def test_a_mill_on_an_unheard_day_gets_its_state_at_the_boxs_rate(model, state):
    assert verdict_of(model, Mill(state, day=600).sound(12, 48_000), 48_000).state is state


@pytest.mark.parametrize("block_frames", [37, 1024, 8000, 8001, 100_000])
def test_block_size_does_not_change_the_verdict(model, block_frames):
    between_states = Mill(2.5, day=501).sound(12, RATE_HZ)
    whole = verdict_of(model, between_states, RATE_HZ)
    assert whole.outcome is Outcome.OK
    assert verdict_of(model, between_states, RATE_HZ, block_frames) == whole


@pytest.mark.parametrize(
    ("sound", "outcome"),
    [
        (SOUND * 0, Outcome.SILENT),
        (SOUND * 0 + 1, Outcome.SILENT),
        (0.2 + np.rint(NOISE) / 32768, Outcome.SILENT),
        (with_stretch(6, 20, 0), Outcome.SILENT),
        (SOUND * (np.arange(len(SOUND))[:, None] // RATE_HZ % 4 == 0), Outcome.UNFAMILIAR),
        (np.clip(SOUND * 20, -1, 1), Outcome.CLIPPED),
        (np.clip(SOUND * 40, -1, 1) * 0.3, Outcome.CLIPPED),
        (np.hstack([SOUND, np.clip(SOUND * 20, -1, 1)]), Outcome.CLIPPED),
        (with_stretch(9, 9.001, np.nan), Outcome.ERROR),
        (with_stretch(19.999, 20, -np.inf), Outcome.ERROR),
        (SOUND * 1e30, Outcome.ERROR),
        (SOUND[: 4 * RATE_HZ - 10], Outcome.TOO_SHORT),
        (SOUND[:1], Outcome.TOO_SHORT),
        (SOUND[:0], Outcome.TOO_SHORT),
    ],
    ids=lambda value: value if isinstance(value, Outcome) else "",
)
def test_bad_sound_gets_its_own_outcome_and_never_a_state(model, sound, outcome):
    verdict = verdict_of(model, sound, RATE_HZ)
    assert (verdict.outcome, verdict.state, verdict.wear) == (outcome, None, None)
    assert verdict.message


@pytest.mark.parametrize(
    "sound",
    [
        SOUND / 4,
        np.clip(SOUND / np.quantile(abs(SOUND), 0.993), -1, 1),
        SOUND * 1000,
        SOUND[: 4 * RATE_HZ],
    ],
    ids=["quiet", "a little clipped", "float past full scale", "exactly one window"],
)
def test_imperfect_sound_still_gets_its_state(model, sound):
    assert verdict_of(model, sound, RATE_HZ).state is State.SERVICE_NOW


def test_a_dropout_is_left_out_reported_and_costs_confidence(model):
    verdict = verdict_of(model, with_stretch(16, 20, 0), RATE_HZ)
    assert verdict.state is State.SERVICE_NOW
    assert verdict.message.startswith("2 of 9 windows were silent and left out.")
    assert verdict.confidence <= 0.78


def test_sound_sampled_too_slowly_is_refused(model):
    verdict = verdict_of(model, SOUND, 4000)
    assert verdict.outcome is Outcome.ERROR
    assert "4000 Hz" in verdict.message


def test_the_sound_is_not_kept(model):
    def peak_bytes(repeats):
        tracemalloc.start()
        analyser = Analyser(model, RATE_HZ, 1)
        for _ in range(repeats):
            analyser.feed(SOUND)
        assert analyser.finish().state is State.SERVICE_NOW
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    sound_bytes = 81 * SOUND.nbytes
    assert peak_bytes(90) - peak_bytes(9) < sound_bytes / 20


def test_a_verdict_so_far_appears_once_a_window_is_in(model):
    analyser = Analyser(model, RATE_HZ, 1)
    analyser.feed(SOUND[: 3 * RATE_HZ])
    assert analyser.so_far() is None
    analyser.feed(SOUND[3 * RATE_HZ : 7 * RATE_HZ])
    assert analyser.so_far().state is State.SERVICE_NOW
    analyser.feed(SOUND[7 * RATE_HZ :])
    assert analyser.finish() == verdict_of(model, SOUND, RATE_HZ)


def test_each_window_has_its_own_verdict(model, tmp_path):
    sound = np.vstack([Mill(2, day=502).sound(8, RATE_HZ), SOUND[: 8 * RATE_HZ], NOISE / 1000])
    soundfile.write(tmp_path / "changing.wav", sound, RATE_HZ)
    verdicts = dict(classify_by_window(model, tmp_path / "changing.wav"))
    headlines = [verdicts[start_s].headline for start_s in (0, 10, 20)]
    assert headlines == ["2 Early wear", "4 Service now", "Stopped"]


def test_band_levels_show_where_the_sound_is_and_follow_its_gain(model):
    plain, louder = (verdict_of(model, SOUND * gain, RATE_HZ).band_levels_db for gain in (1, 2))
    assert np.subtract(louder, plain) == pytest.approx([6] * 8, abs=1)
    total_db = 10 * np.log10(np.sum(10 ** (np.array(plain) / 10)))
    assert total_db == pytest.approx(20 * np.log10(SOUND.std()), abs=1)
    whistling = SOUND + tone(400, 20, RATE_HZ, amplitude=0.5)
    assert np.argmax(verdict_of(model, whistling, RATE_HZ).band_levels_db) == 4
