"""To the service, the microphone is a child process that yields 16-bit blocks."""

import json
import logging
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum, auto
from typing import IO

from faster_device.errors import HardwareError
from faster_device.formats.settings.schema import MicrophoneSettings
from faster_device.hardware import capture
from faster_device.hardware.capture import CARD_IN_NAME, RATE_HZ, SAMPLE_BYTES, Message, Messages

START_DEADLINE_S = 10.0
BLOCK_DEADLINE_S = 5.0

_WAKE_INTERVAL_S = 0.05
_Inbox = queue.SimpleQueue[tuple[Message, bytes] | None]

Capture = Callable[[Sequence[str], threading.Event], Messages]
"""A capture takes its arguments, and yields messages until it ends or the event is set."""

log = logging.getLogger(__name__)


class Flaw(Enum):
    """A flaw leaves a recording usable."""

    GAP = auto()
    GAIN_NOT_SET = auto()


def real_capture_command() -> list[str]:
    return [sys.executable, "-m", capture.__name__]


@dataclass(frozen=True)
class CaptureChild:
    """This is a `Capture` in a process of its own, which is killed when it misses a deadline."""

    clock: Callable[[], float] = time.monotonic
    command: Callable[[], Sequence[str]] = real_capture_command

    def __call__(self, arguments: Sequence[str], stop: threading.Event) -> Messages:
        child = _start([*self.command(), *arguments])
        # A thread drains the pipe, so a slow card or analysis cannot stall the capture.
        inbox: _Inbox = queue.SimpleQueue()
        threading.Thread(target=_drain, args=(child, child.stdout, inbox), daemon=True).start()
        try:
            deadline_s = self.clock() + START_DEADLINE_S
            while not stop.is_set():
                try:
                    if (message := inbox.get(timeout=_WAKE_INTERVAL_S)) is None:
                        return
                except queue.Empty:
                    if self.clock() >= deadline_s:
                        return
                else:
                    yield message
                    deadline_s = self.clock() + BLOCK_DEADLINE_S
        finally:
            child.kill()


class Microphone:
    def __init__(self, settings: MicrophoneSettings, start: Capture) -> None:
        self._settings = settings
        self._start = start

    def record(self, stop: threading.Event) -> Generator[bytes | Flaw, None, None]:
        """This yields interleaved blocks until the set duration is in, or until `stop` is set."""
        settings = self._settings
        frames = settings.duration_s * RATE_HZ
        bytes_left = frames * settings.channels * SAMPLE_BYTES
        arguments = (settings.name, settings.channels, frames, settings.gain_percent)
        with closing(self._messages(list(map(str, arguments)), stop)) as messages:
            for kind, content in messages:
                if kind is Message.GAP:
                    log.warning("The microphone's buffer overflowed, leaving a short gap.")
                    yield Flaw.GAP
                elif kind is Message.GAIN_NOT_SET:
                    log.warning("%s", content.decode())
                    yield Flaw.GAIN_NOT_SET
                else:
                    yield content
                    if (bytes_left := bytes_left - len(content)) <= 0:
                        return

    def inputs(self) -> list[str]:
        """The names outlast a reboot: they have no card numbers, and are no ALSA aliases."""
        with closing(self._messages([], threading.Event())) as messages:
            names: list[str] = json.loads(next(messages)[1])
        return [CARD_IN_NAME.sub("", name) for name in names if CARD_IN_NAME.search(name)] or names

    def _messages(self, arguments: Sequence[str], stop: threading.Event) -> Messages:
        with closing(self._start(arguments, stop)) as messages:
            for kind, content in messages:
                if stop.is_set():
                    return
                if kind is Message.FAULT:
                    cause, remedy, brief = json.loads(content)
                    raise HardwareError(cause, remedy, brief=brief)
                yield kind, content
        if not stop.is_set():
            raise HardwareError(
                "The microphone stopped delivering sound",
                "Unplug it and plug it in again, then measure again.",
                brief="Microphone lost",
            )


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # ALSA complains at length on every start, and endlessly when a device fails.
            stderr=subprocess.DEVNULL,
            # Ctrl-C must reach the service alone, or it would pass for a microphone fault.
            start_new_session=True,
        )
    except OSError as error:
        raise HardwareError(
            f"The recording process cannot start: {error}",
            "Stop other programs on the box, or restart it.",
            brief="Mic won't open",
        ) from error


def _drain(child: subprocess.Popen[bytes], pipe: IO[bytes], inbox: _Inbox) -> None:
    try:
        with pipe:
            for message in capture.read_messages(pipe):
                inbox.put(message)
    finally:
        inbox.put(None)
    # Reaped here, since a process stuck in a USB driver may outlive its kill.
    child.wait()
