"""A SIM868 as its manual and its owners' logs describe it, quirks included.

Bytes go in and come out; modem_ports.py puts it behind a real serial port.
"""

import heapq
import itertools
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from faster_device.simulator.loopback import fetch_from_loopback

_LONGEST_COMMAND = 556
_POWER_ON_JUNK = bytes.fromhex("0049494949ffffffff")
_ERROR_WORDS = {3: "operation not allowed", 10: "SIM not inserted", 100: "unknown"}
_ZONE_QUARTERS = 8


class _RefusedError(Exception):
    def __init__(self, code: int = 3) -> None:
        self.code = code


@dataclass
class Surroundings:
    """What a test may change while the modem runs."""

    apn: str = "internet"
    sim: str | None = "READY"
    has_coverage: bool = True
    network_time: Callable[[], datetime] | None = None
    registration_s: float = 8.0
    bearer_s: float = 1.3
    request_s: float = 5.0
    lost_replies: int = 0
    """So many requests reach their server and then end in a network error."""
    brown_outs: int = 0
    """So many requests make the supply sag, which switches the modem off."""
    chatter: list[str] = field(default_factory=list)
    """Unsolicited lines, slipped in before each command's result."""


@dataclass
class _Session:
    """Everything that a restart forgets."""

    registered_at_s: float
    takes_network_time: bool
    has_baud_rate: bool = False
    echoes: bool = True
    error_style: int = 0
    bearer_settings: dict[str, str] = field(default_factory=dict)
    bearer_is_open: bool = False
    http_settings: dict[str, str] | None = None
    body: bytes = b""


class Modem:
    def __init__(
        self,
        clock: Callable[[], float],
        surroundings: Surroundings | None = None,
        *,
        is_on: bool = True,
        fetch: Callable[[str], tuple[int, bytes]] = fetch_from_loopback,
    ) -> None:
        self.surroundings = surroundings or Surroundings()
        self.commands: deque[str] = deque(maxlen=1000)
        self.is_on = False
        self._clock = clock
        self._fetch = fetch
        self._lock = threading.RLock()
        self._input = self._output = b""
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._timer_order = itertools.count()
        self._key_down_at_s: float | None = None
        self._clts = self._saved_clts = False
        self._session = _Session(0.0, takes_network_time=False)
        if is_on:
            self._start()

    def receive(self, data: bytes) -> None:
        with self._lock:
            *lines, self._input = (self._input + data).split(b"\r")
            for line in lines:
                if self.is_on:
                    self._take_line(line.decode("latin-1").strip())

    def take_output(self) -> bytes:
        with self._lock:
            while self._timers and self._timers[0][0] <= self._clock():
                heapq.heappop(self._timers)[2]()
            output, self._output = self._output, b""
            return output

    def drive_power_key(self, level: int) -> None:
        """A low pulse toggles the power."""
        with self._lock:
            if not level:
                self._key_down_at_s = self._clock()
            elif self._key_down_at_s is not None:
                held_s, self._key_down_at_s = self._clock() - self._key_down_at_s, None
                if not self.is_on and held_s > 1:
                    self._start()
                elif self.is_on and held_s >= 1.5:
                    self._power_down("NORMAL POWER DOWN")

    def _start(self) -> None:
        self.is_on, self._timers, self._clts = True, [], self._saved_clts
        self._session = _Session(self._clock() + self.surroundings.registration_s, self._clts)
        self._output += _POWER_ON_JUNK

    def _power_down(self, notice: str) -> None:
        self._say(notice)
        self.is_on, self._timers = False, []

    def _say(self, *lines: str) -> None:
        self._output += b"".join(b"\r\n" + line.encode() + b"\r\n" for line in lines)

    def _later(self, delay_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self._clock() + delay_s, next(self._timer_order), action))

    def _take_line(self, line: str) -> None:
        if not line.upper().startswith("AT"):
            return
        self.commands.append(line)
        if not self._session.has_baud_rate:
            self._session.has_baud_rate = True
            return
        if self._session.echoes:
            self._output += line.encode("latin-1") + b"\r"
        self._say(*self.surroundings.chatter)
        try:
            if len(line) - 2 > _LONGEST_COMMAND:
                raise _RefusedError(100)
            if (lines := self._execute(line[2:])) is not None:
                self._say(*lines, "OK")
        except _RefusedError as refusal:
            styles = ["ERROR", f"+CME ERROR: {refusal.code}"]
            styles.append(f"+CME ERROR: {_ERROR_WORDS[refusal.code]}")
            self._say(styles[self._session.error_style])

    def _execute(self, command: str) -> list[str] | None:
        """The lines before OK, or None if the command gives its result by itself."""
        session = self._session
        name, _, rest = command.partition("=")
        arguments = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^,]+)', rest)]
        match [name, *arguments]:
            case [""]:
                pass
            case ["E0" | "E1"]:
                session.echoes = name == "E1"
            case ["&W"]:
                self._saved_clts = self._clts
            case ["+CMEE", "0" | "1" | "2" as style]:
                session.error_style = int(style)
            case ["+CLTS", "0" | "1" as setting]:
                self._clts = setting == "1"
            case ["+CFUN", "1", "1"]:
                self._start()
                return None
            case ["+CGATT", "1"] if self._is_registered:
                pass
            case ["+SAPBR", *_]:
                return self._bearer(arguments)
            case _ if name.startswith("+HTTP"):
                return self._http(name.removeprefix("+HTTP"), arguments)
            case _:
                return [self._query(command)]
        return []

    @property
    def _is_registered(self) -> bool:
        is_possible = self.surroundings.sim == "READY" and self.surroundings.has_coverage
        return is_possible and self._clock() >= self._session.registered_at_s

    def _query(self, command: str) -> str:
        if command == "+CPIN?" and self.surroundings.sim is None:
            raise _RefusedError(10)
        answers = {
            "+CGMR": "Revision:1418B05SIM868M32_BT",
            "+CPIN?": f"+CPIN: {self.surroundings.sim}",
            "+CSQ": f"+CSQ: {18 if self._is_registered else 0},0",
            "+CREG?": f"+CREG: 0,{1 if self._is_registered else 2}",
            "+CGATT?": f"+CGATT: {int(self._is_registered)}",
            "+CLTS?": f"+CLTS: {int(self._clts)}",
            "+CCLK?": f'+CCLK: "{self._local_time()}+{_ZONE_QUARTERS:02}"',
        }
        if command not in answers:
            raise _RefusedError(100)
        return answers[command]

    def _local_time(self) -> str:
        source = self.surroundings.network_time
        if source and self._session.takes_network_time and self._is_registered:
            return f"{source() + timedelta(minutes=15 * _ZONE_QUARTERS):%y/%m/%d,%H:%M:%S}"
        return "04/01/01,00:05:55"

    def _bearer(self, arguments: list[str]) -> list[str] | None:
        session = self._session
        match arguments:
            case ["3", "1", name, value]:
                session.bearer_settings[name.upper()] = value
            case ["2", "1"]:
                state = '1,"10.0.0.2"' if session.bearer_is_open else '3,"0.0.0.0"'
                return [f"+SAPBR: 1,{state}"]
            case ["1", "1"] if self._is_registered and not session.bearer_is_open:
                session.bearer_is_open = True
                self._later(self.surroundings.bearer_s, lambda: self._say("OK"))
                return None
            case ["0", "1"] if session.bearer_is_open:
                session.bearer_is_open = False
            case _:
                raise _RefusedError
        return []

    def _http(self, name: str, arguments: list[str]) -> list[str] | None:
        session, settings = self._session, self._session.http_settings
        if (settings is None) != (name == "INIT"):
            raise _RefusedError
        match [name, *arguments]:
            case ["INIT"]:
                session.http_settings, session.body = {}, b""
            case ["TERM"]:
                session.http_settings = None
            case ["PARA", key, value] if settings is not None:
                settings[key.upper()] = value
            case ["ACTION", "0"] if settings and {"URL", "CID"} <= settings.keys():
                self._later(self.surroundings.request_s, lambda: self._request(settings["URL"]))
            case ["READ", *span] if len(span) in (0, 2):
                start, size = map(int, span) if span else (0, len(session.body))
                if part := session.body[start : start + size]:
                    self._say(f"+HTTPREAD: {len(part)}")
                    self._output += part
            case _:
                raise _RefusedError
        return []

    def _request(self, url: str) -> None:
        session, surroundings = self._session, self.surroundings
        if surroundings.brown_outs:
            surroundings.brown_outs -= 1
            self._say("UNDER-VOLTAGE WARNNING")
            self._power_down("UNDER-VOLTAGE POWER DOWN")
            return
        has_link = session.bearer_is_open and self._is_registered
        has_apn = session.bearer_settings.get("APN") == surroundings.apn
        status, session.body = self._fetch(url) if has_link and has_apn else (601, b"")
        if surroundings.lost_replies:
            surroundings.lost_replies -= 1
            status, session.body = 601, b""
        self._say(f"+HTTPACTION: 0,{status},{len(session.body)}")
