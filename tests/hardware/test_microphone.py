import threading
import time

import numpy as np
import pytest

from faster_device.errors import HardwareError
from faster_device.formats.settings import MicrophoneSettings
from faster_device.hardware.microphone import Microphone
from faster_device.simulator.capture import Sound
from tests.support.alsa import play_as_microphone


def record(sound=None, clock=time.monotonic, **settings):
    command = [sound.capture_command] if sound else []
    microphone = Microphone(MicrophoneSettings(duration_s=2, **settings), clock, *command)
    return microphone.record(threading.Event())


@pytest.mark.parametrize("channels", [1, 2])
def test_real_pyaudio_delivers_every_sample_exactly(tmp_path, monkeypatch, channels):
    frames = np.random.default_rng(0).integers(-9999, 9999, (3 * 48_000, channels), np.int16)
    monkeypatch.setenv("HOME", str(play_as_microphone(tmp_path, frames)))
    assert b"".join(record(name="FakeMic", channels=channels)) == frames[:96_000].tobytes()


def test_real_pyaudio_lists_its_inputs_when_the_name_is_wrong(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(play_as_microphone(tmp_path, np.zeros(9, np.int16))))
    with pytest.raises(HardwareError, match=r"No microphone is named 'nonesuch'.*fakemic"):
        next(record(name="nonesuch"))


def test_an_overflow_is_logged_and_the_recording_goes_on(caplog):
    assert len(b"".join(record(Sound(fault="overflow", fault_at_s=1)))) == 2 * 48_000 * 2
    assert "overflowed" in caplog.text


@pytest.mark.parametrize(
    ("fault", "brief"), [("absent", "No microphone"), ("unplugged", "Microphone lost")]
)
def test_a_missing_microphone_is_named(fault, brief):
    with pytest.raises(HardwareError) as caught:
        list(record(Sound(fault=fault, fault_at_s=1)))
    assert caught.value.brief == brief


def test_a_hung_child_is_given_up_at_the_deadline():
    speed = 1
    blocks = record(Sound(fault="hung", fault_at_s=0.05), lambda: time.monotonic() * speed)
    next(blocks)
    speed = 100
    with pytest.raises(HardwareError, match="stopped delivering"):
        next(blocks)
