"""This module writes a recording to the card, and mends one that never got to its end."""

import os
import struct
import wave
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faster_device.files import make_directory, sync_to_disk
from faster_device.hardware.capture import RATE_HZ, SAMPLE_BYTES

SYNC_INTERVAL_S = 2

_HEADER = struct.Struct("<4sI8s16xH2x4sI")
"""Its fields are RIFF, its size, WAVEfmt, bytes a frame, data, and its size."""


def write_wav(
    path: Path, channels: int, blocks: Iterable[bytes], meanwhile: Callable[[], object]
) -> None:
    """Write 16-bit frames so that a cut costs at most `SYNC_INTERVAL_S` of them.

    The header is brought up to date with each block, so any program can read what a cut left.
    `meanwhile` is done during the last sync, for which the operator waits.
    """
    make_directory(path.parent)
    with path.open("xb") as file, wave.open(file, "wb") as sound, ThreadPoolExecutor(1) as pool:
        sound.setparams((channels, SAMPLE_BYTES, RATE_HZ, 0, "NONE", ""))
        sync_to_disk(path.parent)
        synced_frames = 0
        for block in blocks:
            if sound.tell() - synced_frames >= SYNC_INTERVAL_S * RATE_HZ:
                pool.submit(os.fsync, file.fileno()).result()  # So that its thread is ready.
                synced_frames = sound.tell()
            sound.writeframes(block)
            file.flush()
        last_sync = pool.submit(os.fsync, file.fileno())
        meanwhile()
        last_sync.result()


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
