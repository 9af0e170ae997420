"""A recording on its way to the card."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from faster_device.errors import StorageError
from faster_device.files import make_directory, sync_directory
from faster_device.hardware.capture import RATE_HZ

_SYNC_INTERVAL_FRAMES = 10 * RATE_HZ


@contextmanager
def writing_wav(path: Path, channels: int) -> Iterator[Callable[[bytes], None]]:
    """Give a function that appends 16-bit frames.

    The file is readable whole even if it is never closed, and a cut costs at most ten seconds.
    """
    synced_frames = 0

    def append(frames: bytes) -> None:
        nonlocal synced_frames
        file.buffer_write(frames, "int16")
        if file.frames - synced_frames >= _SYNC_INTERVAL_FRAMES:
            file.flush()
            synced_frames = file.frames

    make_directory(path.parent)
    try:
        with soundfile.SoundFile(path, "x", RATE_HZ, channels, "PCM_16") as file:
            sync_directory(path.parent)
            yield append
        # Closing rewrites the header after soundfile's own sync.
        with path.open("r+b") as finished:
            os.fsync(finished.fileno())
    # soundfile reports a short write, as on a full card, by a failed assertion.
    except (soundfile.LibsndfileError, OSError, AssertionError) as error:
        raise StorageError(
            f"Cannot write {path}: {str(error) or 'the card is full'}",
            "Copy old recordings off the card, and check its permissions.",
        ) from error
