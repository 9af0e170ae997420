"""No sound and no option may crash training or a verdict, or give a number out of range."""

import numpy as np
import soundfile
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from faster_device import FasterError, train
from faster_device.analysis.judging.model import load_model
from faster_device.formats.tables.labels import LabelledRow
from faster_device.records.reading import Outcome, State
from tests.support.sound import verdict_of

SHAPES = {
    "hiss": lambda times_s, rng: rng.normal(size=times_s.shape),
    "tone": lambda times_s, rng: np.sin(rng.uniform(20, 3000) * times_s),
    "clicks": lambda times_s, rng: 1.0 * (rng.random(times_s.shape) < 0.002),
    "fading": lambda times_s, rng: rng.normal(size=times_s.shape) * np.exp(-9 * times_s),
    "drift": lambda times_s, rng: times_s,
    "gaps": lambda times_s, rng: rng.normal(size=times_s.shape) * (times_s % 0.7 < 0.55),
}

sounds = st.tuples(
    st.sampled_from(list(SHAPES)),
    st.sampled_from([0.3, 1.0, 2.7]),
    st.sampled_from([8000, 11_025]),
    st.sampled_from([1, 2]),
    st.sampled_from([0.002, 0.1, 0.1, 1e12]),
)
options = st.fixed_dictionaries(
    {},
    optional={
        "recipe": st.just("auto"),
        "window_s": st.sampled_from([0.1, 0.25]),
        "shift_s": st.sampled_from([0.07, 1.5]),
        "rate_hz": st.sampled_from([1000, 7999]),
        "levels": st.just(3),
    },
)


def made(shape, duration_s, rate_hz, channels, gain, rng):
    times_s = np.tile(np.arange(round(duration_s * rate_hz))[:, None] / rate_hz, channels)
    return gain * SHAPES[shape](times_s, rng), rate_hz


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(sounds, st.sampled_from(State)), min_size=2, max_size=7), options, sounds)
def test_any_sound_gives_a_model_or_an_error_and_then_a_verdict(
    tmp_path_factory, recordings, chosen, other
):
    folder, rng = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    labels = [LabelledRow(folder / f"{at}.wav", state) for at, (_, state) in enumerate(recordings)]
    for label, (sound, _) in zip(labels, recordings, strict=True):
        soundfile.write(label.path, *made(*sound, rng), "FLOAT")
    try:
        train(labels, cache_dir=folder, **chosen).model.save(folder / "model.json")
    except FasterError:
        assume(False)
    model = load_model(folder / "model.json")
    for sound in (other, recordings[0][0]):
        verdict = verdict_of(model, *made(*sound, rng))
        assert verdict.outcome is not Outcome.ERROR or sound[2] < model.features.rate_hz
        assert 1 <= (verdict.wear or 1) <= 4
        assert 0 <= (verdict.deviation or 0) < np.inf
        shares = (verdict.confidence, verdict.disturbed_share, verdict.stopped_share)
        assert all(0 <= (share or 0) <= 1 for share in shares)
