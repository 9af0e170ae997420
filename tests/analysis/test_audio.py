import numpy as np
import pytest
import soundfile

from faster_device import classify
from faster_device.analysis.audio import open_recording
from faster_device.errors import RecordingError
from faster_device.reading import Outcome, State
from faster_device.simulator.mill import Mill

SOUND = Mill(4, day=700).sound(6, 48_000)


def samples_of(path):
    with open_recording(path) as recording:
        return np.concatenate(list(recording.blocks()))


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.WAV", "PCM_16"),
        ("é.wav", "PCM_24"),
        ("a.wav", "FLOAT"),
        ("a.flac", None),
        ("a.ogg", None),
        ("a.mp3", None),
    ],
)
def test_common_formats_give_the_same_state(model, tmp_path, name, subtype):
    soundfile.write(tmp_path / name, SOUND, 48_000, subtype)
    assert classify(model, tmp_path / name).state is State.SERVICE_NOW


@pytest.mark.parametrize("data_size", [0, 2000, 2**31 - 1])
def test_a_wav_whose_header_was_never_finished_is_read_whole(tmp_path, data_size):
    path = tmp_path / "cut.wav"
    soundfile.write(path, SOUND, 48_000, "PCM_16")
    expected, content = samples_of(path), bytearray(path.read_bytes())
    content[4:8] = (data_size + 36).to_bytes(4, "little")
    content[40:44] = data_size.to_bytes(4, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(samples_of(path), expected)


def test_a_tag_after_the_samples_is_not_sound(tmp_path):
    path = tmp_path / "tagged.wav"
    soundfile.write(path, SOUND, 48_000, "PCM_16")
    path.write_bytes(path.read_bytes() + b"TAG" + b"x" * 125)
    assert len(samples_of(path)) == len(SOUND)


def test_public_test_files_decode_or_are_refused_but_never_misread(data):
    paths = sorted((data / "formats").iterdir())
    assert paths
    for path in paths:
        if "24bit-4byte" in path.name:
            with pytest.raises(RecordingError, match="24-bit samples in 4-byte slots"):
                samples_of(path)
        elif soundfile.info(path).frames > 2**62:
            assert len(samples_of(path)) > 48_000
        else:
            expected = soundfile.read(path, dtype="float32", always_2d=True)[0]
            np.testing.assert_array_equal(samples_of(path), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"file,state\n" * 20, "not a sound file"),
        (b"RIFF\x24\0\0\0WAVEfmt \x10", "damaged"),
        (b"\0\0\0\x20ftypM4A " + bytes(50), "ffmpeg -i"),
    ],
)
def test_a_wrong_file_gives_an_error_verdict(model, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    verdict = classify(model, tmp_path / "bad.wav")
    assert verdict.outcome is Outcome.ERROR
    assert cause in verdict.message


@pytest.mark.parametrize("name", ["a.wav", "a.aiff"])
def test_a_file_that_was_copied_in_part_says_so(model, tmp_path, name):
    path = tmp_path / name
    soundfile.write(path, SOUND, 48_000)
    assert classify(model, path).message is None
    path.write_bytes(path.read_bytes()[:-50_000])
    assert "cut off" in classify(model, path).message
