"""HTTP GET through a SIM868, by the SIM800 series' AT commands."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from faster_device.formats.settings import ModemSettings
from faster_device.hardware.modem.channel import (
    USUAL_TIMEOUT_S,
    AtChannel,
    ModemError,
    ModemSilentError,
    Port,
    Reply,
    command_name,
)
from faster_device.hardware.modem.power_key import PowerKey

LONGEST_URL = 538
"""A command line takes 556 characters, and the command around the URL takes 18."""
MOST_BODY_BYTES = 1024

_PROBES = 5
_PROBE_TIMEOUT_S = 1.0
_START_UP_S = 5.0
_SIM_READY_S = 20.0
_REGISTRATION_S = 90.0
_POLL_INTERVAL_S = 2.0
# The manual's longest times, with a margin.
_ATTACH_S = 80.0
_OPEN_BEARER_S = 90.0
_CLOSE_BEARER_S = 70.0
_HTTP_ACTION_S = 130.0

_FAILURES_BEFORE_RESTART = 3
# An unset clock counts up from 2004, or on some firmware from 1980.
_PLAUSIBLE_YEARS = range(2026, 2070)

_CHECK_APN = "Check modem.apn, and that the SIM has data credit."
_NETWORK_STATUSES = {
    600: ("the answer was not HTTP", "Check the port in the URL.", "Not an HTTP host"),
    601: ("network error", f"Check that the server is up. {_CHECK_APN}", "Network error"),
    603: ("the host name was not found", f"Check the URL. {_CHECK_APN}", "Host not found"),
}


class RequestError(ModemError):
    """The modem works, but this request got no answer. Another host may well give one."""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes


class Sim868:
    """Use it from one thread: `register`, `open_data_link`, then `get`. Each may take minutes."""

    def __init__(
        self,
        settings: ModemSettings,
        open_port: Callable[[], Port],
        clock: Callable[[], float],
        power_key: PowerKey | None = None,
    ) -> None:
        self._settings = settings
        self._open_port = open_port
        self._clock = clock
        self._power_key = power_key
        self._open_channel: AtChannel | None = None
        self._failures_in_a_row = 0
        self.signal_dbm: int | None = None

    def register(self) -> None:
        """Get onto the network, from whatever state the modem is in."""
        with self._counting_failures():
            self._wake()
            if self._failures_in_a_row and self._failures_in_a_row % _FAILURES_BEFORE_RESTART == 0:
                self._restart()
            self._require("ATE0")
            self._require("AT+CMEE=2")
            self._accept_network_time()
            self._await_sim()
            self._await_network()

    def open_data_link(self) -> None:
        with self._counting_failures():
            if self._failures_in_a_row:
                # A bearer can look open and carry nothing.
                self._channel.command("AT+SAPBR=0,1", _CLOSE_BEARER_S)
            self._open_bearer()

    def get(self, url: str) -> Response:
        if len(url) > LONGEST_URL or not re.fullmatch(r"[!#-\[\]-~]+", url):
            raise RequestError(
                f"The URL is over {LONGEST_URL} characters or has some that the modem cannot take",
                "Shorten or percent-encode it.",
                brief="Bad URL",
            )
        with self._counting_failures():
            self._channel.command("AT+HTTPTERM")  # An earlier run may have left HTTP open.
            self._require("AT+HTTPINIT")
            self._require('AT+HTTPPARA="CID",1')
            self._require(f'AT+HTTPPARA="URL","{url}"')
            response = self._perform_get()
        self._failures_in_a_row = 0
        # The answer is in hand, and must not be lost to a failure in tidying up.
        with suppress(ModemError):
            self._channel.command("AT+HTTPTERM")
        return response

    def network_time(self) -> datetime | None:
        """The time that the operator sent, if it sent one."""
        with self._counting_failures():
            reply = self._channel.command("AT+CCLK?")
        if not (match := reply.find(r'\+CCLK: *"(\d\d/\d\d/\d\d,\d\d:\d\d:\d\d)([+-]\d\d?)"')):
            return None
        try:
            local = datetime.strptime(f"20{match[1]}", "%Y/%m/%d,%H:%M:%S").replace(tzinfo=UTC)
        except ValueError:
            return None
        zone = timedelta(minutes=15 * int(match[2]))
        return local - zone if local.year in _PLAUSIBLE_YEARS else None

    def close(self) -> None:
        if self._open_channel is not None:
            self._open_channel.close()
            self._open_channel = None

    @property
    def _channel(self) -> AtChannel:
        if self._open_channel is None:
            self._open_channel = AtChannel(self._open_port(), self._clock)
        return self._open_channel

    @contextmanager
    def _counting_failures(self) -> Iterator[None]:
        try:
            yield
        except ModemError:
            self._failures_in_a_row += 1
            self.close()  # A modem that was plugged in again needs a fresh port.
            raise

    def _require(self, command: str, timeout_s: float = USUAL_TIMEOUT_S) -> Reply:
        reply = self._channel.command(command, timeout_s)
        if not reply.is_ok:
            raise ModemError(
                f"The modem answered {command_name(command)} with {reply.result}",
                "Check that it is a SIM800 series modem and that no other program uses its port.",
            )
        return reply

    def _wake(self) -> None:
        # Pulse only after silence. A pulse may switch a hung modem off, so try a second.
        for _ in range(2):
            if self._answers():
                return
            if self._power_key is None:
                break
            self._power_key.pulse(self._channel.pause)
            self._channel.pause(_START_UP_S)
        self._require("AT")

    def _answers(self) -> bool:
        """The first AT after a start only sets the baud rate."""
        for _ in range(_PROBES):
            # An old notice of a power-down may be waiting in the port.
            with suppress(ModemError):
                if self._channel.command("AT", _PROBE_TIMEOUT_S).is_ok:
                    self._channel.pause(0.05)  # Late answers must not pass for the next one's.
                    return True
        return False

    def _restart(self) -> None:
        with suppress(ModemSilentError):  # It says OK only at a fixed baud rate.
            self._channel.command("AT+CFUN=1,1")
        self._channel.pause(_START_UP_S)
        self._wake()

    def _accept_network_time(self) -> None:
        """The setting acts only at the next registration, so it is saved in the modem."""
        if self._channel.command("AT+CLTS?").find(r"\+CLTS: *0"):
            self._channel.command("AT+CLTS=1")
            self._channel.command("AT&W")

    def _poll(self, duration_s: float) -> Iterator[None]:
        deadline_s = self._clock() + duration_s
        yield
        while self._clock() < deadline_s:
            self._channel.pause(_POLL_INTERVAL_S)
            yield

    def _await_sim(self) -> None:
        for _ in self._poll(_SIM_READY_S):
            reply = self._channel.command("AT+CPIN?")
            if reply.is_ok and reply.find(r"\+CPIN: *READY"):
                return
            if locked := reply.find(r"\+CPIN: *(.*(PIN|PUK).*)"):
                raise ModemError(
                    f"The SIM is locked and asks for its {locked[1]}",
                    "Switch the PIN off in a phone.",
                    brief="SIM locked",
                )
        raise ModemError(
            f"The SIM is not ready: {reply.result}", "Insert or reseat it.", brief="No SIM"
        )

    def _await_network(self) -> None:
        status = None
        for _ in self._poll(_REGISTRATION_S):
            self._read_signal()
            # The reply has two numbers; the unsolicited line of the same name has one.
            registration = self._channel.command("AT+CREG?").find(r"\+CREG: *\d, *(\d)")
            status = registration and registration[1]
            if status in ("1", "5"):
                return
        if status == "3":
            raise ModemError(
                "The network refused the SIM", "Ask its operator.", brief="Network denied"
            )
        raise ModemError(
            "No mobile network was found",
            "Check the antenna, and that the operator still runs 2G here.",
            brief="No network",
        )

    def _read_signal(self) -> None:
        quality = self._channel.command("AT+CSQ").find(r"\+CSQ: *(\d+)")
        self.signal_dbm = 2 * int(quality[1]) - 114 if quality and int(quality[1]) <= 31 else None

    def _bearer_is_open(self) -> bool:
        return bool(self._channel.command("AT+SAPBR=2,1").find(r"\+SAPBR: *1, *1,"))

    def _open_bearer(self) -> None:
        if self._bearer_is_open():
            return
        if not self._channel.command("AT+CGATT?", _ATTACH_S).find(r"\+CGATT: *1"):
            self._channel.command("AT+CGATT=1", _ATTACH_S)
        parameters = {
            "Contype": "GPRS",
            "APN": self._settings.apn,
            "USER": self._settings.user,
            "PWD": self._settings.password.get_secret_value(),
        }
        for name, value in parameters.items():
            if value:
                self._require(f'AT+SAPBR=3,1,"{name}","{value}"')
        reply = self._channel.command("AT+SAPBR=1,1", _OPEN_BEARER_S)
        if not (reply.is_ok or self._bearer_is_open()):
            raise ModemError(
                f"The data link did not open: {reply.result}", _CHECK_APN, brief="No data link"
            )

    def _perform_get(self) -> Response:
        started = self._require("AT+HTTPACTION=0")
        result = self._channel.await_line(
            r"\+HTTPACTION: *0, *(\d+), *(\d+)", _HTTP_ACTION_S, started
        )
        if result is None:
            raise RequestError("The request timed out", _CHECK_APN, brief="No answer")
        status, length = int(result[1]), int(result[2])
        if status >= 600:
            cause, remedy, brief = _NETWORK_STATUSES.get(
                status, ("the modem is busy", "It will be tried again.", "Modem busy")
            )
            raise RequestError(f"The request failed with {status}: {cause}", remedy, brief=brief)
        body = b""
        # The server has acted, and for some destinations its status is proof enough.
        with suppress(ModemError):
            if length:
                body = self._require(f"AT+HTTPREAD=0,{min(length, MOST_BODY_BYTES)}").body
        return Response(status, body)
