"""One AT command at a time over a serial port, with unsolicited lines kept apart."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import serial

from faster_device.errors import HardwareError
from faster_device.formats.settings import ModemSettings
from faster_device.hardware.modem.replies import Body, ReplyParser

USUAL_TIMEOUT_S = 5.0

_FINAL_RESULT = re.compile(r"OK|ERROR|SHUT OK|\+CM[ES] ERROR:.*")
_POWER_DOWN = re.compile(r"(UNDER-VOLTAGE|OVER-VOLTAGE|NORMAL) POWER DOWN")
_START_UP_LINES = {"Call Ready", "SMS Ready"}
_MOST_LINES_KEPT = 64


class ModemError(HardwareError):
    brief = "Modem error"


class ModemSilentError(ModemError):
    brief = "Modem silent"


class Port(Protocol):
    """What is used of a pyserial port. A read waits briefly and may return nothing."""

    @property
    def in_waiting(self) -> int: ...
    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> int | None: ...
    def close(self) -> None: ...


def open_serial(settings: ModemSettings) -> Port:
    try:
        return serial.serial_for_url(
            settings.port, settings.baud, timeout=0.05, write_timeout=5, exclusive=True
        )
    except Exception as error:  # termios.error is among them, and is no OSError.
        raise ModemError(
            f"The modem's port cannot be opened: {error}",
            "Check its cable and modem.port, and add the user to the group dialout.",
            brief="No modem",
        ) from error


@dataclass
class Reply:
    result: str = ""
    lines: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_LINES_KEPT))
    """Everything before the result, which may include the echo and unsolicited lines."""
    body: bytes = b""

    @property
    def is_ok(self) -> bool:
        return self.result == "OK"

    def find(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.match(pattern, line) for line in self.lines)), None)


class AtChannel:
    def __init__(self, port: Port, clock: Callable[[], float]) -> None:
        self._port = port
        self._clock = clock
        self._parser = ReplyParser()
        self._unread: deque[str | Body] = deque()

    def command(self, text: str, timeout_s: float = USUAL_TIMEOUT_S) -> Reply:
        """Send a command and wait for its final result, good or bad."""
        self._unread.clear()
        try:
            self._port.write(text.encode("ascii") + b"\r")
        except OSError as error:
            raise _vanished(error) from error
        reply = Reply()
        deadline_s = self._clock() + timeout_s
        while (item := self._next(deadline_s)) is not None:
            if isinstance(item, Body):
                reply.body += item.content
            elif _FINAL_RESULT.fullmatch(item):
                reply.result = item
                return reply
            else:
                _check_power(item)
                reply.lines.append(item)
        # A body that was cut off must not swallow the next reply.
        self._parser = ReplyParser()
        raise ModemSilentError(
            f"The modem did not answer {command_name(text)}",
            "Switch it on with its power key, and check its jumpers and supply.",
        )

    def await_line(self, pattern: str, timeout_s: float, after: Reply) -> re.Match[str] | None:
        """Wait for the line that a command promised. None if it never comes."""
        if early := after.find(pattern):
            return early
        has_restarted = False
        deadline_s = self._clock() + timeout_s
        while (item := self._next(deadline_s)) is not None:
            if isinstance(item, Body):
                continue
            if match := re.match(pattern, item):
                return match
            _check_power(item)
            # These may be late news of the first start, so the line may yet come.
            has_restarted |= item in _START_UP_LINES
            if item == "RDY":
                has_restarted = True
                break
        if has_restarted:
            raise _weak_supply("restarted while sending")
        return None

    def pause(self, duration_s: float) -> None:
        """Let time pass, discarding what arrives."""
        deadline_s = self._clock() + duration_s
        while self._next(deadline_s) is not None:
            pass

    def close(self) -> None:
        self._port.close()

    def _next(self, deadline_s: float) -> str | Body | None:
        while not self._unread:
            if self._clock() >= deadline_s:
                return None
            try:
                data = self._port.read(max(1, self._port.in_waiting))
            except OSError as error:
                raise _vanished(error) from error
            self._unread.extend(self._parser.feed(data))
        return self._unread.popleft()


def command_name(text: str) -> str:
    """A command without its arguments, which may hold keys and passwords."""
    return text.partition("=")[0]


def _check_power(line: str) -> None:
    if _POWER_DOWN.fullmatch(line):
        raise _weak_supply(f"reported {line}")


def _weak_supply(symptom: str) -> ModemError:
    return ModemError(
        f"The modem {symptom}",
        "Check its power supply, which must give bursts of 2 A.",
        brief="Modem power weak",
    )


def _vanished(error: OSError) -> ModemError:
    return ModemError(f"The modem's port failed: {error}", "Check its cable.", brief="No modem")
