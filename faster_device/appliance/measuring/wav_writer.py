"""A recording on its way to the card, and one that never got to its end."""

import os
import struct
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from faster_device.files import make_directory, sync_directory
from faster_device.hardware.capture import RATE_HZ, SAMPLE_BYTES

SYNC_INTERVAL_S = 2

_HEADER = struct.Struct("<4sI8s16xH2x4sI")
"""RIFF, its size, WAVEfmt, bytes a frame, data, its size."""


@contextmanager
def writing_wav(path: Path, channels: int) -> Iterator[Callable[[bytes], None]]:
    """Give a function that appends 16-bit frames. A cut costs at most `SYNC_INTERVAL_S`.

    The header is brought up to date at each sync, so any program can read what a cut left.
    """
    unsynced_bytes = 0

    def append(frames: bytes) -> None:
        nonlocal unsynced_bytes
        sound.writeframesraw(frames)
        unsynced_bytes += len(frames)
        if unsynced_bytes >= SYNC_INTERVAL_S * RATE_HZ * channels * SAMPLE_BYTES:
            sync()

    def sync() -> None:
        nonlocal unsynced_bytes
        sound.writeframes(b"")
        file.flush()
        os.fsync(file.fileno())
        unsynced_bytes = 0

    make_directory(path.parent)
    with path.open("xb") as file, wave.open(file, "wb") as sound:
        sound.setparams((channels, SAMPLE_BYTES, RATE_HZ, 0, "NONE", ""))
        sync_directory(path.parent)
        yield append
        if unsynced_bytes:
            sync()


def mend_header(path: Path) -> None:
    """Make a WAV of ours declare exactly the whole frames that it holds."""
    with path.open("r+b") as file:
        head = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        riff, _, kind, frame_bytes, data, declared_bytes = _HEADER.unpack(head)
        if (riff, kind, data) != (b"RIFF", b"WAVEfmt ", b"data") or not frame_bytes:
            return
        size = max(0, file.seek(0, os.SEEK_END) - _HEADER.size) // frame_bytes * frame_bytes
        if size == declared_bytes:
            return
        file.truncate(_HEADER.size + size)
        for offset, value in ((4, _HEADER.size - 8 + size), (_HEADER.size - 4, size)):
            file.seek(offset)
            file.write(value.to_bytes(4, "little"))
        file.flush()
        os.fsync(file.fileno())
