"""The two kinds of WAV file that libsndfile misreads without an error."""

import io
import struct
from pathlib import Path

from faster_device.errors import RecordingError

_PCM = 1
_EXTENSIBLE = 0xFFFE
_TO_END_OF_FILE = b"\xff" * 4
_MOST_HEADER_CHUNKS = 100


class _OpenEndedWav(io.RawIOBase):
    """A view of a file in which the sample data is said to run to the end."""

    def __init__(self, file: io.FileIO, size_offset: int) -> None:
        self._file = file
        self._size_offset = size_offset
        file.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        start = self._file.tell()
        content = bytearray(self._file.read(size))
        for position, byte in enumerate(_TO_END_OF_FILE, self._size_offset - start):
            if 0 <= position < len(content):
                content[position] = byte
        return bytes(content)

    def readinto(self, buffer: bytearray, /) -> int:  # type: ignore[override]
        content = self.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


def open_repaired(file: io.FileIO, path: Path) -> io.RawIOBase | None:
    """A readable view of a WAV whose header was never finished; None for any other file."""
    file.seek(0)
    head = file.read(12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    for _ in range(_MOST_HEADER_CHUNKS):
        if len(header := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", header)
        start = file.tell()
        if name == b"fmt ":
            _refuse_padded_samples(file.read(min(size, 20)), path)
        file.seek(start + size + size % 2)
        if name == b"data":
            declared_end = int.from_bytes(head[4:8], "little") + 8
            # A finished file declares whatever follows its samples, bar an appended tag.
            is_last_chunk = declared_end <= file.tell()
            follows = file.read(3)
            if is_last_chunk and follows not in (b"", b"ID3", b"TAG", b"id3", b"LIS"):
                return _OpenEndedWav(file, start - 4)
            break
    return None


def _refuse_padded_samples(description: bytes, path: Path) -> None:
    tag, channels, _, _, frame_bytes, bits, _, valid_bits = struct.unpack(
        "<HHIIHHHH", description.ljust(20, b"\0")
    )
    # Writers disagree on which end of four bytes holds a 24-bit sample.
    if (tag == _PCM and bits == 24 and frame_bytes == 4 * channels) or (
        tag == _EXTENSIBLE and (bits, valid_bits) == (32, 24)
    ):
        raise RecordingError(
            f"{path} holds 24-bit samples in 4-byte slots, which can be read in two ways",
            "Save it as a plain 16-bit or 24-bit WAV.",
        )
