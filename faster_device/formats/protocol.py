"""The signed exchange between a box and the dashboard, as docs/formats.md describes it.

The SIM868 has no usable TLS, so requests travel in the clear and the key never travels.
"""

import base64
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import parse_qsl, urlencode

from pydantic import BaseModel, Field, ValidationError

from faster_device.errors import ProtocolError
from faster_device.formats.rows import read_time, write_time
from faster_device.formats.validation import Slug, describe
from faster_device.reading import ID_PATTERN, SLUG_PATTERN, Mark, Outcome, Reading, State, Verdict

VERSION = "1"
PATH = "/ingest"
READING_KIND = "reading"
KEY_PATTERN = r"[0-9a-f]{64}"
LONGEST_BASE_URL = 80
LONGEST_QUERY = 1024

_MARK_LETTERS = {
    Mark.SIMULATED: "s",
    Mark.CUT_SHORT: "c",
    Mark.UNTRUSTED_MODEL: "u",
    Mark.PROVISIONAL_MODEL: "p",
    Mark.UNHEARD_STATES: "h",
}
_YEAR_2100_S = 4_102_444_800
_TEN_YEARS_S = 315_360_000
_CHECK_KEY = "Check that the box has the device id and key that the dashboard issued."


class Disposition(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    REFUSED = "refused"


@dataclass(frozen=True)
class Answer:
    disposition: Disposition
    server_time_s: int


@dataclass(frozen=True)
class Request:
    """A well-formed request, not to be believed until `is_signed_with` says so."""

    device: str
    kind: str
    nonce: str
    fields: Mapping[str, str]
    query: str

    def is_signed_with(self, key: str) -> bool:
        return _is_signed(self.query, key, "request")


class _Payload(BaseModel, allow_inf_nan=False):
    """One-letter keys keep the URL within what the modem takes."""

    id: str = Field(alias="i", pattern=ID_PATTERN)
    recording_id: str | None = Field(None, alias="r", pattern=ID_PATTERN)
    machine: Slug = Field(alias="m")
    counter: int = Field(alias="q", ge=0, lt=2**31)
    time_s: int | None = Field(None, alias="t", ge=0, lt=_YEAR_2100_S)
    age_s: int | None = Field(None, alias="a", ge=0, lt=_TEN_YEARS_S)
    outcome: Outcome = Field(alias="o")
    state: State | None = Field(None, alias="x")
    wear: float | None = Field(None, alias="w", ge=1, le=4)
    confidence: float | None = Field(None, alias="c", ge=0, le=1)
    model_id: str | None = Field(None, alias="h", pattern=r"^[0-9a-f]{12}$")
    marks: str = Field("", alias="f", pattern=r"^[a-z]{0,16}$")


def new_key() -> str:
    return secrets.token_hex(32)


def new_nonce() -> str:
    return secrets.token_urlsafe(9)


def write_reading(reading: Reading, key: str, nonce: str, age_s: float | None = None) -> str:
    """The query string for a reading. `age_s` stands in for an unknown time."""
    verdict, when = reading.verdict, reading.recorded_at
    fields = {
        "v": VERSION,
        "d": reading.device,
        "k": READING_KIND,
        "i": reading.id,
        "r": None if reading.recording_id == reading.id else reading.recording_id,
        "m": reading.machine,
        "q": reading.counter,
        "t": write_time(when),
        "a": round(age_s) if when is None and age_s is not None else None,
        "o": verdict.outcome.value,
        "x": verdict.state and verdict.state.value,
        "w": None if verdict.wear is None else f"{verdict.wear:.2f}",
        "c": None if verdict.confidence is None else f"{verdict.confidence:.2f}",
        "h": reading.model_id,
        "f": "".join(sorted(_MARK_LETTERS[mark] for mark in reading.marks)) or None,
        "n": nonce,
    }
    return sign(urlencode({k: v for k, v in fields.items() if v is not None}), key, "request")


def read_request(query: str) -> Request:
    if len(query) > LONGEST_QUERY or not query.isascii():
        raise ProtocolError("The request is too long or not ASCII", "Send one reading at a time.")
    pairs = parse_qsl(query, keep_blank_values=True)
    fields = dict(pairs)
    if fields.get("v") != VERSION:
        raise ProtocolError(
            f"The request is not of protocol version {VERSION}",
            "Run the same release on the box and the dashboard.",
        )
    if not (
        len(fields) == len(pairs)
        and re.fullmatch(SLUG_PATTERN, fields.get("d", ""))
        and re.fullmatch(r"[A-Za-z0-9_-]{8,32}", fields.get("n", ""))
        and fields.get("k")
    ):
        raise ProtocolError("The request is malformed", "Send d, k and n, and no field twice.")
    return Request(fields["d"], fields["k"], fields["n"], fields, query)


def read_reading(request: Request, received_at: datetime) -> Reading:
    """The reading in a request. One sent with its age is dated from `received_at`."""
    remedy = "Run the same release on the box and the dashboard."
    if request.kind != READING_KIND:
        raise ProtocolError(f"The kind {request.kind!r} is unknown", remedy)
    try:
        payload = _Payload.model_validate(request.fields)
        verdict = Verdict(
            payload.outcome, payload.state, wear=payload.wear, confidence=payload.confidence
        )
    except ValidationError as error:
        raise ProtocolError(f"Bad reading: {describe(error, _Payload)}", remedy) from None
    except ValueError as error:
        raise ProtocolError(f"Bad reading: {error}", remedy) from None
    time_s = payload.time_s
    if time_s is None and payload.age_s is not None:
        time_s = int(received_at.timestamp()) - payload.age_s
    return Reading(
        id=payload.id,
        recording_id=payload.recording_id or payload.id,
        device=request.device,
        machine=payload.machine,
        counter=payload.counter,
        recorded_at=read_time(time_s),
        model_id=payload.model_id,
        verdict=verdict,
        marks=frozenset(mark for mark, letter in _MARK_LETTERS.items() if letter in payload.marks),
    )


def write_answer(answer: Answer, key: str, nonce: str) -> str:
    fields = {"v": VERSION, "r": answer.disposition.value, "t": answer.server_time_s, "n": nonce}
    return sign(urlencode(fields), key, "answer")


def read_answer(body: bytes, key: str, nonce: str) -> Answer:
    """Only an answer signed for this very request counts: a portal's 200 does not."""
    text = body.decode("ascii", errors="replace").strip()
    fields = dict(parse_qsl(text))
    if not (text.isascii() and _is_signed(text, key, "answer") and fields.get("n") == nonce):
        raise ProtocolError("The answer is not signed by the dashboard", _CHECK_KEY)
    try:
        return Answer(Disposition(fields["r"]), int(fields["t"]))
    except (KeyError, ValueError):
        raise ProtocolError("The answer is not understood", "Update the box.") from None


def sign(text: str, key: str, role: str) -> str:
    """Append the signature. The role keeps a request from passing for an answer."""
    digest = hmac.digest(key.encode(), f"{role}:{text}".encode(), "sha256")[:16]
    return f"{text}&s={base64.urlsafe_b64encode(digest).decode().rstrip('=')}"


def _is_signed(signed: str, key: str, role: str) -> bool:
    return hmac.compare_digest(sign(signed.rpartition("&s=")[0], key, role), signed)
