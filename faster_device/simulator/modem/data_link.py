"""Each family of simulated modems has its own commands for the data link and HTTP."""

from dataclasses import dataclass, field

from faster_device.simulator.modem.radio import Radio

Lines = list[str] | None
"""These are the lines before OK, or None if the command gives its result by itself."""

_LTE_PART_BYTES = 40
_LTE_FAILURES = {600: 702, 601: 714, 603: 713}


class RefusedError(Exception):
    def __init__(self, code: int = 3) -> None:
        self.code = code


@dataclass
class DataStack:
    """This holds the state of the data link and of HTTP, which a restart forgets."""

    modem: Radio
    http: dict[str, str] | None = None
    body: bytes = b""
    needed_parameters = frozenset({"URL"})

    @property
    def is_up(self) -> bool:
        """The link is up if a packet would get through."""
        raise NotImplementedError

    def execute(self, name: str, arguments: list[str]) -> Lines:
        if not name.startswith("+HTTP"):
            raise RefusedError(100)
        if (self.http is None) != (name == "+HTTPINIT"):
            raise RefusedError
        match [name, *arguments]:
            case ["+HTTPINIT"]:
                self.http, self.body = {}, b""
            case ["+HTTPTERM"]:
                self.http = None
            case ["+HTTPPARA", key, value] if self.http is not None:
                self.http[key.upper()] = value
            case ["+HTTPACTION", "0"] if self.http and self.needed_parameters <= self.http.keys():
                url = self.http["URL"]
                self.modem.later(self.modem.surroundings.request_s, lambda: self._request(url))
            case _:
                raise RefusedError
        return []

    def own_status(self, status: int) -> int:
        return status

    def _request(self, url: str) -> None:
        modem, surroundings = self.modem, self.modem.surroundings
        if surroundings.brown_outs:
            surroundings.brown_outs -= 1
            modem.say("UNDER-VOLTAGE WARNNING")
            modem.power_down("UNDER-VOLTAGE POWER DOWN")
            return
        status, self.body = modem.fetch(url) if self.is_up else (601, b"")
        if surroundings.lost_replies:
            surroundings.lost_replies -= 1
            status, self.body = 601, b""
        modem.say(f"+HTTPACTION: 0,{self.own_status(status)},{len(self.body)}")


@dataclass
class GprsStack(DataStack):
    """The SIM868 has a bearer that is set up and opened by hand."""

    bearer: dict[str, str] = field(default_factory=dict)
    is_open: bool = False
    needed_parameters = frozenset({"URL", "CID"})

    @property
    def is_up(self) -> bool:
        login = (self.bearer.get(key, "") for key in ("APN", "USER", "PWD"))
        return self.is_open and self.modem.is_registered and self.modem.surroundings.admits(*login)

    def execute(self, name: str, arguments: list[str]) -> Lines:
        modem = self.modem
        match [name, *arguments]:
            case ["+SAPBR", "3", "1", key, value]:
                self.bearer[key.upper()] = value
            case ["+SAPBR", "2", "1"]:
                return ['+SAPBR: 1,1,"10.0.0.2"' if self.is_open else '+SAPBR: 1,3,"0.0.0.0"']
            case ["+SAPBR", "1", "1"] if modem.is_registered and not self.is_open:
                self.is_open = True
                modem.later(modem.surroundings.bearer_s, lambda: modem.say("OK"))
                return None
            case ["+SAPBR", "0", "1"] if self.is_open:
                self.is_open = False
            case ["+SAPBR", *_]:
                raise RefusedError
            case ["+CNTPCID", "1"]:
                pass
            case ["+HTTPREAD", *span] if self.http is not None and len(span) in (0, 2):
                start, size = map(int, span) if span else (0, len(self.body))
                if part := self.body[start : start + size]:
                    modem.say(f"+HTTPREAD: {len(part)}", raw=part)
            case _:
                return super().execute(name, arguments)
        return []


class LteStack(DataStack):
    """The SIM7600 and A7670 use the profile named at registration, opened by AT+HTTPINIT."""

    @property
    def is_up(self) -> bool:
        modem = self.modem
        return modem.is_attached and modem.surroundings.admits(*modem.registered_profile)

    def own_status(self, status: int) -> int:
        return _LTE_FAILURES.get(status, status)

    def execute(self, name: str, arguments: list[str]) -> Lines:
        modem, profile = self.modem, self.modem.profile
        match [name, *arguments]:
            case ["+CGDCONT?"]:
                return [f'+CGDCONT: 1,"IP","{profile[0]}","0.0.0.0",0,0,0,0']
            case ["+CGDCONT", "1", "IP", apn]:
                profile[0] = apn
            case ["+CGAUTH", "1", "1" | "2", password, user]:
                profile[1:] = [user, password]
            case ["+HTTPPARA", "CID", *_]:
                raise RefusedError
            case ["+HTTPINIT"] if self.http is None:
                if not self.is_up:
                    raise RefusedError
                super().execute(name, arguments)
                modem.later(modem.surroundings.bearer_s, lambda: modem.say("OK"))
                return None
            case ["+HTTPREAD", start, size] if self.http is not None:
                self._read(self.body[int(start) : int(start) + int(size)])
                return None
            case _:
                return super().execute(name, arguments)
        return []

    def _read(self, content: bytes) -> None:
        is_sim7600 = self.modem.model == "SIM7600"
        self.modem.say("OK")
        for start in range(0, len(content), _LTE_PART_BYTES):
            part = content[start : start + _LTE_PART_BYTES]
            self.modem.say(f"+HTTPREAD: {'DATA,' if is_sim7600 else ''}{len(part)}", raw=part)
        self.modem.say("+HTTPREAD:0" if is_sim7600 else "+HTTPREAD: 0")
