"""Clipping is told by the waveform's shape, whatever the gain."""

import numpy as np
import pytest
import soundfile
import soxr

from faster_device import classify
from faster_device.analysis.audio.quality import assess, fault_in
from faster_device.analysis.features.extractor import profile_file
from faster_device.analysis.features.file_profile import profile_for_training
from faster_device.formats.tables.labels import read_labels
from faster_device.records.reading import Outcome, State
from faster_device.simulator.sound.mill import Mill
from tests.support.sound import tone

RATE_HZ = 16_000
PEAKS = (0.5, 0.99, 1.0, 1.2, 1.5, 2, 30, 5000)
MILL = Mill(4, day=500).sound(5, RATE_HZ)
HISS = np.random.default_rng(0).normal(size=MILL.shape)
UNCLIPPED = {
    "mill": MILL,
    "hiss": HISS,
    "uniform noise": np.random.default_rng(0).uniform(-1, 1, MILL.shape),
    "tone in hiss": tone(440, 5, RATE_HZ, 10) + HISS,
    "harmonics": sum(tone(110 * order, 5, RATE_HZ) / order for order in (1, 2, 3)),
    "16-bit hum": np.rint(tone(12.5, 5, RATE_HZ, 3000)),
    "few levels": np.rint(HISS),
    **{f"{hz:.0f} Hz": tone(hz, 5, RATE_HZ) for hz in (50, 997, 1000, RATE_HZ / 6, 4000)},
}


def is_clipped(sound):
    frames = np.array_split(sound.astype(np.float32), 10)
    return fault_in([assess(frame) for frame in frames]) is Outcome.CLIPPED


def overdriven(sound, share):
    return np.clip(sound / np.quantile(abs(sound), 1 - share), -1, 1)


@pytest.mark.parametrize("name", UNCLIPPED)
def test_unclipped_sound_is_not_clipped_at_any_peak(name):
    sound = UNCLIPPED[name] / abs(UNCLIPPED[name]).max()
    assert [peak for peak in PEAKS if is_clipped(sound * peak)] == []


@pytest.mark.parametrize("peak", PEAKS)
def test_a_float_file_gets_its_state_at_any_peak(model, tmp_path, peak):
    soundfile.write(tmp_path / "a.wav", MILL * peak / abs(MILL).max(), RATE_HZ, "FLOAT")
    assert classify(model, tmp_path / "a.wav").state is State.SERVICE_NOW


@pytest.mark.parametrize(
    "sound",
    [
        overdriven(MILL, 0.03),
        overdriven(HISS, 0.03),
        overdriven(tone(1000, 5, RATE_HZ), 0.5),
        np.sign(MILL),
        np.minimum(MILL, np.quantile(MILL, 0.95)),
        overdriven(MILL, 0.08) + HISS / 10_000,
        soxr.resample(overdriven(MILL, 0.08), RATE_HZ, 44_100),
        soxr.resample(overdriven(MILL, 0.9), RATE_HZ, 12_000),
        soxr.resample(overdriven(tone(440, 5, RATE_HZ), 0.5), RATE_HZ, 44_100),
    ],
    ids=["mill", "hiss", "tone", "square", "one side", "dither", "up", "down", "resampled tone"],
)
def test_clipped_sound_is_clipped_at_any_gain(sound):
    assert [gain for gain in (0.01, *PEAKS) if not is_clipped(sound * gain)] == []


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg"])
@pytest.mark.parametrize(("share", "is_refused"), [(0.005, False), (0.06, True), (0.9, True)])
def test_a_clipped_file_is_refused_in_any_format(model, tmp_path, name, share, is_refused):
    soundfile.write(path := tmp_path / name, overdriven(MILL, share), RATE_HZ)
    assert (classify(model, path).outcome is Outcome.CLIPPED) is is_refused
    for profile in (
        profile_file(path, model.features),
        profile_for_training(path, [model.features])[0].profile,
    ):
        assert bool(profile.faults) is is_refused


def test_clipping_is_still_found_in_a_float_copy_of_a_lossy_file(tmp_path):
    soundfile.write(tmp_path / "a.mp3", overdriven(MILL, 0.3), RATE_HZ)
    decoded, _ = soundfile.read(tmp_path / "a.mp3", always_2d=True)
    assert decoded.max() > 1.1
    assert all(is_clipped(decoded * gain) for gain in PEAKS)


@pytest.mark.parametrize("name", ["propellers", "motors", "gear", "engine"])
def test_real_recordings_are_not_clipped_at_any_peak(data, name):
    for label in read_labels(data / name / "labels.csv")[::8]:
        sound, _ = soundfile.read(label.path, frames=80_000, always_2d=True)
        assert [peak for peak in PEAKS if is_clipped(sound * peak / abs(sound).max())] == []
