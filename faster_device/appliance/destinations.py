"""Where readings go: each destination's URL, and what its answer means. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Protocol
from urllib.parse import quote, urlencode

from faster_device.appliance.records import Delivery, Parcel, Receipt
from faster_device.errors import ProtocolError
from faster_device.formats import protocol
from faster_device.formats.settings import (
    PLACEHOLDER,
    DashboardSettings,
    Settings,
    ThingSpeakSettings,
    UrlTemplateSettings,
)
from faster_device.hardware.modem.sim868 import Response
from faster_device.reading import Verdict

MOST_THINGSPEAK_ZEROS = 6


@dataclass(frozen=True)
class Attempt:
    url: str
    read_response: Callable[[Response], Receipt]


class Destination(Protocol):
    name: str
    spacing_s: float
    """The least time between two requests."""
    wants_history: bool
    """Whether it should get the readings made before it was set up."""

    def wants(self, verdict: Verdict) -> bool: ...
    def prepare(self, parcel: Parcel) -> Attempt: ...


class Dashboard:
    name = "dashboard"
    spacing_s = 0.0
    wants_history = True

    def __init__(self, settings: DashboardSettings, device: str) -> None:
        self._device = device
        self._url = settings.url
        self._key = settings.key.get_secret_value()

    def wants(self, verdict: Verdict) -> bool:
        return True

    def prepare(self, parcel: Parcel) -> Attempt:
        nonce = protocol.new_nonce()
        # The key belongs to today's id, whatever the box was called when it measured.
        reading = replace(parcel.reading, device=self._device)
        if parcel.is_age_surer:
            reading = replace(reading, recorded_at=None)
        query = protocol.write_message(reading, self._device, self._key, nonce, parcel.age_s)
        return Attempt(
            f"{self._url}{protocol.PATH}?{query}", lambda response: self._receipt(response, nonce)
        )

    def _receipt(self, response: Response, nonce: str) -> Receipt:
        try:
            answer = protocol.read_answer(response.body, self._key, nonce)
        except ProtocolError:
            problems = {200: "Unsigned answer", 403: "Key not accepted"}
            return Receipt(Delivery.WAITING, problems.get(response.status, _http(response)))
        if answer.disposition is protocol.Disposition.REFUSED:
            return Receipt(Delivery.REFUSED, "Server refused", answer.server_time_s)
        return Receipt(Delivery.SENT, None, answer.server_time_s)


class ThingSpeak:
    name = "thingspeak"
    spacing_s = 16.0
    wants_history = False

    def __init__(self, settings: ThingSpeakSettings) -> None:
        self._settings = settings

    def wants(self, verdict: Verdict) -> bool:
        return True

    def prepare(self, parcel: Parcel) -> Attempt:
        values, when = _values(parcel), parcel.reading.recorded_at
        status = [values["machine"], values["outcome"], values["marks"]]
        fields = {
            "api_key": self._settings.write_key.get_secret_value(),
            "field1": values["state"],
            "field2": values["wear"],
            "field3": values["confidence"],
            "status": " ".join(filter(None, [*status, "" if when else "time_unknown"])),
            # A channel takes each second once, and a recording may be analysed again.
            "created_at": _iso(when and when + timedelta(seconds=parcel.earlier_analyses)),
        }
        query = urlencode({key: value for key, value in fields.items() if value}, quote_via=quote)
        return Attempt(
            f"{self._settings.url}/update?{query}", lambda response: self._receipt(response, parcel)
        )

    def _receipt(self, response: Response, parcel: Parcel) -> Receipt:
        entry = response.body.strip()
        if response.status in (400, 404):
            return Receipt(Delivery.WAITING, "Key not accepted")
        if response.status != 200 or not entry.isdigit():
            return Receipt(Delivery.WAITING, _http(response))
        if int(entry) > 0:
            return Receipt(Delivery.SENT)
        # 0 means too soon, or for ever that an earlier try was stored and its answer lost.
        is_final = parcel.strikes + 1 >= MOST_THINGSPEAK_ZEROS
        status = Delivery.REFUSED if is_final else Delivery.WAITING
        return Receipt(status, "Server said 0", is_strike=True)


class UrlTemplate:
    spacing_s = 0.0
    wants_history = False

    def __init__(self, settings: UrlTemplateSettings) -> None:
        self.name = f"url_template.{settings.name}"
        self._settings = settings

    def wants(self, verdict: Verdict) -> bool:
        """An empty state could be stored as 0, so it goes only where an outcome explains it."""
        return verdict.state is not None or "{outcome}" in self._settings.url

    def prepare(self, parcel: Parcel) -> Attempt:
        values = _values(parcel)
        url = PLACEHOLDER.sub(lambda name: quote(values[name[1]], safe=""), self._settings.url)
        return Attempt(url, self._receipt)

    def _receipt(self, response: Response) -> Receipt:
        if response.status != self._settings.success_status:
            return Receipt(Delivery.WAITING, _http(response))
        rule = self._settings.success_body
        if rule and not rule.search(response.body.decode(errors="replace").strip()):
            return Receipt(Delivery.WAITING, "Unknown answer")
        return Receipt(Delivery.SENT)


def destinations_in(settings: Settings) -> list[Destination]:
    return [
        *([Dashboard(settings.dashboard, settings.device)] if settings.dashboard else []),
        *map(ThingSpeak, settings.thingspeak),
        *(UrlTemplate(template) for template in settings.url_template),
    ]


def _values(parcel: Parcel) -> dict[str, str]:
    reading, verdict = parcel.reading, parcel.reading.verdict
    return {
        "state": "" if verdict.state is None else str(verdict.state.value),
        "wear": "" if verdict.wear is None else f"{verdict.wear:.2f}",
        "confidence": "" if verdict.confidence is None else f"{verdict.confidence:.2f}",
        "outcome": verdict.outcome.value,
        "marks": ",".join(sorted(reading.marks)),
        "machine": reading.machine,
        "device": reading.device,
        "time": _iso(reading.recorded_at),
        "id": reading.id,
    }


def _iso(when: datetime | None) -> str:
    return when.strftime("%Y-%m-%dT%H:%M:%SZ") if when else ""


def _http(response: Response) -> str:
    return "Unknown answer" if response.status == 200 else f"HTTP error {response.status}"
