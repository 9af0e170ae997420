"""Recordings as streams of sample blocks."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from faster_device.analysis.wav import open_repaired
from faster_device.errors import RecordingError

Samples = NDArray[np.float32]
"""Frames by channels, with full scale at 1."""

SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff"})
HIGHEST_RATE_HZ = 384_000
MOST_CHANNELS = 8

_BLOCK_FRAMES = 96_000
_UNKNOWN_FRAMES = 2**63 - 1
_WRONG_SIZE = re.compile(r"(?:data|SSND) : (\d+) \(should be (\d+)\)")


class _ForwardOnlyFile(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read, which fails on a FLAC of unknown length."""

    def seekable(self) -> bool:
        return False


class Recording:
    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self.rate_hz: int = file.samplerate
        self.channels: int = file.channels
        self.duration_s: float | None = (
            file.frames / file.samplerate if file.frames < _UNKNOWN_FRAMES else None
        )
        """None if the header does not say."""
        # libsndfile reads what is there, and mentions the shortfall only in its log.
        sizes = _WRONG_SIZE.search(file.extra_info)
        self.is_cut_off = sizes is not None and int(sizes[1]) > int(sizes[2])

    def blocks(self) -> Iterator[Samples]:
        # NumPy converts 16-bit samples three times faster than libsndfile does.
        is_pcm16 = self._file.subtype == "PCM_16"
        dtype = "int16" if is_pcm16 else "float32"
        while len(block := self._file.read(_BLOCK_FRAMES, dtype=dtype, always_2d=True)):
            yield from_pcm16(block) if is_pcm16 else block


def from_pcm16(frames: NDArray[np.int16]) -> Samples:
    samples = frames.astype(np.float32)
    samples *= 1 / 32768
    return samples


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """Open a sound file. Any fault, then or while reading, becomes a RecordingError."""
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb", buffering=0))
            _refuse_known_strangers(path, raw.read(12))
            # As bytes where possible, since soundfile cannot encode every name that Linux allows.
            name = os.fsencode(path) if os.name == "posix" else str(path)
            file = stack.enter_context(_ForwardOnlyFile(open_repaired(raw, path) or name))
            if file.samplerate > HIGHEST_RATE_HZ or file.channels > MOST_CHANNELS:
                raise RecordingError(
                    f"{path} has {file.channels} channels at {file.samplerate} Hz, past the "
                    f"limit of {MOST_CHANNELS} channels at {HIGHEST_RATE_HZ} Hz",
                    "Export one microphone's channels at 48000 Hz.",
                )
            yield Recording(file)
    except soundfile.LibsndfileError as error:
        raise RecordingError(
            f"{path} is damaged or not a sound file: {error.error_string}",
            "Copy it again, or save it as WAV or FLAC.",
        ) from error
    except OSError as error:
        raise RecordingError(
            f"Cannot read the recording {path}: {error.strerror}",
            "Check the path and its permissions.",
        ) from error


def _refuse_known_strangers(path: Path, head: bytes) -> None:
    if not head:
        raise RecordingError(f"{path} is empty", "Copy it again, or record again.")
    if path.suffix.lower() == ".raw":
        raise RecordingError(f"{path} is raw sound of unknown rate", "Save it as WAV or FLAC.")
    if head[4:8] == b"ftyp":
        raise RecordingError(
            f"{path} is an M4A or MP4 file, which cannot be read",
            "Convert it first: ffmpeg -i recording.m4a recording.wav",
        )
