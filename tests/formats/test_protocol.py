import base64
import hashlib
import hmac
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import ProtocolError
from faster_device.formats import protocol
from faster_device.formats.protocol import Answer, Disposition
from faster_device.reading import Mark, Outcome, Verdict, new_id
from tests.support.fakes import NOON, a_reading

KEY, NONCE = "ab" * 32, "nonce-nonce1"
QUERY = protocol.write_reading(a_reading(id="0" * 24), KEY, NONCE)


def received(query):
    request = protocol.read_request(query)
    return protocol.read_reading(request, NOON) if request.is_signed_with(KEY) else None


@pytest.mark.parametrize(
    "reading",
    [
        a_reading(marks=frozenset(Mark), recording_id=new_id()),
        a_reading(verdict=Verdict(Outcome.NO_MODEL), model_id=None, recorded_at=None, counter=0),
    ],
)
def test_a_reading_arrives_as_it_left(reading):
    assert received(protocol.write_reading(reading, KEY, NONCE)) == reading


def test_the_wire_form_is_the_documented_one():
    text = (
        f"v=1&d=box-1&k=reading&i={'0' * 24}&m=mill-a&q=1&t=1803902400&o=ok&x=3&w=2.75&c=0.75"
        f"&h=0123456789ab&n={NONCE}"
    )
    digest = hmac.new(KEY.encode(), b"request:" + text.encode(), hashlib.sha256).digest()
    assert QUERY.split("&s=") == [text, base64.urlsafe_b64encode(digest[:16]).decode()[:22]]


def test_an_undated_reading_is_dated_from_its_age():
    query = protocol.write_reading(a_reading(recorded_at=None), KEY, NONCE, age_s=600)
    assert received(query).recorded_at == NOON - timedelta(minutes=10)


def test_the_largest_reading_leaves_room_for_band_levels_in_400_characters():
    largest = a_reading(
        recording_id=new_id(),
        device="d" * 32,
        machine="m" * 32,
        counter=2**31 - 1,
        recorded_at=datetime(2099, 1, 1, tzinfo=UTC),
        marks=frozenset(Mark),
    )
    query = protocol.write_reading(largest, KEY, protocol.new_nonce())
    eight_levels = "&b=" + "ff" * 8
    assert protocol.LONGEST_BASE_URL + len(f"{protocol.PATH}?{query}{eight_levels}") <= 400


def test_changing_any_character_breaks_the_request():
    for place, character in enumerate(QUERY):
        altered = QUERY[:place] + ("1" if character != "1" else "2") + QUERY[place + 1 :]
        with suppress(ProtocolError):
            assert received(altered) is None
    assert received(QUERY + "&z=1") is None


def test_unknown_signed_fields_are_ignored():
    extended = protocol.sign(QUERY.rpartition("&s=")[0] + "&future=1", KEY, "request")
    assert received(extended) == received(QUERY)


@pytest.mark.parametrize(
    ("old", "new"),
    [("w=2.75", "w=nan"), ("x=3", "x=5"), ("o=ok", "o=silent"), ("m=mill-a", "m=%3Cb%3E")],
)
def test_a_signed_but_senseless_reading_is_refused(old, new):
    with pytest.raises(ProtocolError, match="Bad reading"):
        received(protocol.sign(QUERY.rpartition("&s=")[0].replace(old, new), KEY, "request"))


def test_an_answer_counts_only_for_its_own_key_and_nonce():
    answer = Answer(Disposition.STORED, 1_800_000_000)
    body = protocol.write_answer(answer, KEY, NONCE).encode()
    assert protocol.read_answer(body, KEY, NONCE) == answer
    for wrong in [
        (body, "cd" * 32, NONCE),
        (body, KEY, "other-nonce1"),
        (QUERY.encode(), KEY, NONCE),
    ]:
        with pytest.raises(ProtocolError, match="not signed"):
            protocol.read_answer(*wrong)


@given(st.binary())
def test_noise_is_never_a_request_or_an_answer(noise):
    with pytest.raises(ProtocolError):
        protocol.read_answer(noise, KEY, NONCE)
    with pytest.raises(ProtocolError):
        protocol.read_request(noise.decode("latin-1"))
