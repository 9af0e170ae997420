"""The child process that reads the microphone through PyAudio.

PortAudio can hang for ever when a USB device fails, so it runs where it can be killed.
Messages go to the parent on standard output: a kind, a length and that many bytes.
"""

import json
import struct
import sys
from collections.abc import Iterator
from enum import IntEnum
from importlib import import_module
from typing import IO, Any

from faster_device.errors import HardwareError

RATE_HZ = 48_000
SAMPLE_BYTES = 2

_BLOCK_FRAMES = 4800
_MOST_GAPS = 20
_INPUT_OVERFLOWED = -9981
_HEADER = struct.Struct("<BI")


class Message(IntEnum):
    SAMPLES = 1
    GAP = 2
    FAULT = 3


def read_messages(pipe: IO[bytes]) -> Iterator[tuple[Message, bytes]]:
    while len(header := pipe.read(_HEADER.size)) == _HEADER.size:
        kind, length = _HEADER.unpack(header)
        if len(content := pipe.read(length)) < length:
            return
        yield Message(kind), content


def main(arguments: list[str]) -> None:
    name, channels, frames = arguments
    try:
        for kind, content in _capture(name, int(channels), int(frames)):
            _send(kind, content)
    except HardwareError as error:
        _send(Message.FAULT, json.dumps([error.cause, error.remedy, error.brief]).encode())


def _send(kind: Message, content: bytes) -> None:
    sys.stdout.buffer.write(_HEADER.pack(kind, len(content)) + content)
    sys.stdout.buffer.flush()


def _capture(name: str, channels: int, frames: int) -> Iterator[tuple[Message, bytes]]:
    try:
        pyaudio = import_module("pyaudio")
    except ImportError as error:
        raise HardwareError(
            "PyAudio is not installed", "Install python3-pyaudio.", brief="No PyAudio"
        ) from error
    audio = pyaudio.PyAudio()
    index = _find_device(audio, name)
    for _ in range(_MOST_GAPS + 1):
        stream = _open(audio, pyaudio.paInt16, index, channels)
        try:
            while frames > 0:
                count = min(frames, _BLOCK_FRAMES)
                yield Message.SAMPLES, stream.read(count)
                frames -= count
            return
        except OSError as error:
            if error.errno != _INPUT_OVERFLOWED:
                raise HardwareError(
                    f"The microphone failed while recording: {error.strerror}",
                    "Check its cable, then measure again.",
                    brief="Microphone lost",
                ) from error
        # PyAudio closes the stream on an overflow; hiding it instead would hide the gap.
        yield Message.GAP, b""
    raise HardwareError(
        f"The recording has over {_MOST_GAPS} gaps",
        "Check the power supply, and stop other programs on the box.",
        brief="Sound has gaps",
    )


def _find_device(audio: Any, name: str) -> int:
    """By name, because card numbers change from boot to boot."""
    devices = (audio.get_device_info_by_index(index) for index in range(audio.get_device_count()))
    inputs = {info["name"]: int(info["index"]) for info in devices if info["maxInputChannels"] > 0}
    matches = [name] if name in inputs else [n for n in inputs if name.lower() in n.lower()]
    if len(matches) == 1:
        return inputs[matches[0]]
    raise HardwareError(
        f"{'Several microphones are' if matches else 'No microphone is'} named {name!r}; "
        f"the inputs are: {', '.join(inputs) or 'none'}",
        "Plug it in, or set microphone.name to a part of its name alone.",
        brief="Two microphones" if matches else "No microphone",
    )


def _open(audio: Any, sample_format: int, index: int, channels: int) -> Any:
    try:
        return audio.open(
            rate=RATE_HZ,
            channels=channels,
            format=sample_format,
            input=True,
            input_device_index=index,
            frames_per_buffer=_BLOCK_FRAMES,
        )
    except OSError as error:
        raise HardwareError(
            f"The microphone will not record {channels} channel(s) at {RATE_HZ} Hz: "
            f"{error.strerror}",
            "Stop any sound server that holds it, or change microphone.channels.",
            brief="Mic won't open",
        ) from error


if __name__ == "__main__":
    main(sys.argv[1:])
