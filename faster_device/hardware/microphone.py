"""The microphone, as the service sees it: a child process that yields 16-bit blocks."""

import json
import logging
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from typing import IO

from faster_device.errors import HardwareError
from faster_device.formats.settings import MicrophoneSettings
from faster_device.hardware import capture
from faster_device.hardware.capture import RATE_HZ, SAMPLE_BYTES, Message

START_DEADLINE_S = 20.0
BLOCK_DEADLINE_S = 5.0

_WAKE_INTERVAL_S = 0.05
_Inbox = queue.SimpleQueue[tuple[Message, bytes] | None]

log = logging.getLogger(__name__)


def real_capture_command() -> list[str]:
    return [sys.executable, "-m", capture.__name__]


class Microphone:
    def __init__(
        self,
        settings: MicrophoneSettings,
        clock: Callable[[], float],
        capture_command: Callable[[], Sequence[str]] = real_capture_command,
    ) -> None:
        self.settings = settings
        self._clock = clock
        self._capture_command = capture_command

    def record(self, stop: threading.Event) -> Generator[bytes, None, None]:
        """Interleaved blocks until the set duration is in, or until `stop` is set."""
        frames = self.settings.duration_s * RATE_HZ
        arguments = [self.settings.name, str(self.settings.channels), str(frames)]
        child = subprocess.Popen(
            [*self._capture_command(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # ALSA complains at length on every start, and endlessly when a device fails.
            stderr=subprocess.DEVNULL,
            # Ctrl-C must reach the service alone, or it would pass for a microphone fault.
            start_new_session=True,
        )
        # A thread drains the pipe, so a slow card or analysis cannot stall the capture.
        inbox: _Inbox = queue.SimpleQueue()
        threading.Thread(target=_drain, args=(child.stdout, inbox), daemon=True).start()
        try:
            yield from self._blocks(inbox, frames * self.settings.channels * SAMPLE_BYTES, stop)
        finally:
            child.kill()
            # A process stuck in a USB driver may outlive the kill; do not wait for it here.
            threading.Thread(target=child.wait, daemon=True).start()

    def _blocks(
        self, inbox: _Inbox, bytes_left: int, stop: threading.Event
    ) -> Generator[bytes, None, None]:
        deadline_s = self._clock() + START_DEADLINE_S
        while bytes_left > 0 and not stop.is_set():
            try:
                message = inbox.get(timeout=_WAKE_INTERVAL_S)
            except queue.Empty:
                if self._clock() < deadline_s:
                    continue
                message = None
            match message:
                case (Message.SAMPLES, content):
                    bytes_left -= len(content)
                    yield content
                case (Message.GAP, _):
                    log.warning("The microphone's buffer overflowed, leaving a short gap.")
                case (Message.FAULT, content):
                    cause, remedy, brief = json.loads(content)
                    raise HardwareError(cause, remedy, brief=brief)
                case None:
                    raise HardwareError(
                        "The microphone stopped delivering sound",
                        "Unplug it and plug it in again, then measure again.",
                        brief="Microphone lost",
                    )
            deadline_s = self._clock() + BLOCK_DEADLINE_S


def _drain(pipe: IO[bytes], inbox: _Inbox) -> None:
    try:
        with pipe:
            for message in capture.read_messages(pipe):
                inbox.put(message)
    finally:
        inbox.put(None)
