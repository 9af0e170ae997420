import base64
import hashlib
import hmac
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import ProtocolError
from faster_device.formats.finding_codes import read_findings, write_findings
from faster_device.formats.wire import protocol
from faster_device.formats.wire.messages import Fault, Heartbeat
from faster_device.formats.wire.protocol import Answer, Disposition
from faster_device.records.findings import Cause, Finding, Severity, Symptom
from faster_device.records.reading import (
    SLUG_PATTERN,
    Mark,
    Outcome,
    Reading,
    State,
    Verdict,
    new_id,
)
from faster_device.records.times import TimeSource
from faster_device.records.types import Correction, ServiceEntry, Work, time_of
from tests.support.fakes import NOON, a_reading

KEY, NONCE = "ab" * 32, "nonce-nonce1"


def written(message, age_s=None):
    return protocol.write_message(message, "box-1", KEY, NONCE, age_s)


QUERY = written(a_reading(id="0" * 24))


def received(query):
    request = protocol.read_request(query)
    return protocol.read_message(request, NOON) if request.is_signed_with(KEY) else None


IDS = st.from_regex(r"[0-9a-f]{24}", fullmatch=True)
SLUGS = st.from_regex(SLUG_PATTERN, fullmatch=True).filter(
    lambda id_: id_[:3] not in ("aux", "con", "nul", "prn", "com", "lpt")
)
COUNTS = st.integers(0, 2**31 - 1)
TIMES = st.none() | st.integers(0, 4_000_000_000).map(lambda s: datetime.fromtimestamp(s, UTC))
WORDS = st.none() | st.text("aZ &=+%č/", min_size=1, max_size=3)


def hundredths(low, high):
    return st.none() | st.integers(100 * low, 100 * high).map(lambda count: count / 100)


def verdicts(outcome):
    return st.builds(
        Verdict,
        st.just(outcome),
        st.sampled_from(State) if outcome is Outcome.OK else st.none(),
        WORDS,
        *(hundredths(1, 4), hundredths(0, 1), hundredths(0, 999), st.none()),
        *(hundredths(0, 1), hundredths(0, 1)),
        st.none() | st.tuples(*[st.integers(-160, 0)] * 8),
    )


BOX = st.just("box-1")
MESSAGES = st.one_of(
    st.builds(
        Reading,
        *(IDS, IDS, BOX, SLUGS, COUNTS, TIMES, st.sampled_from([None, "0123456789ab"])),
        st.sampled_from(Outcome).flatmap(verdicts),
        st.frozensets(st.sampled_from(Mark)),
    ),
    st.builds(
        ServiceEntry,
        IDS,
        SLUGS,
        TIMES,
        st.sampled_from(Work),
        st.none() | st.booleans(),
        BOX,
        WORDS,
    ),
    st.builds(Correction, IDS, BOX, IDS, COUNTS, st.none() | SLUGS),
    st.builds(
        Heartbeat,
        *(IDS, BOX, st.just("1.2.0rc1+local"), COUNTS, COUNTS, COUNTS),
        *(st.none() | st.integers(-115, 0), st.none() | COUNTS),
        st.frozensets(st.sampled_from(Fault)),
    ),
)


@given(MESSAGES)
def test_a_message_arrives_as_it_left(message):
    assert received(written(message)) == message


def test_every_mark_and_fault_has_its_own_letter():
    for mark in Mark:
        assert received(written(a_reading(marks=frozenset([mark])))).marks == {mark}
    for fault in Fault:
        heartbeat = Heartbeat(new_id(), "box-1", "1", 0, 0, 0, faults=frozenset([fault]))
        assert received(written(heartbeat)).faults == {fault}


@given(MESSAGES, st.sampled_from("kirmqtaoxgwcepzbhfu"), st.text(max_size=20) | st.integers())
def test_a_signed_field_of_any_content_is_read_or_refused(message, name, value):
    fields = dict(parse_qsl(written(message))[:-1]) | {name: value}
    with suppress(ProtocolError):
        read = received(protocol.sign(urlencode(fields), KEY, "request"))
        assert type(received(written(read))) is type(read)


def test_the_wire_form_is_the_documented_one():
    text = (
        f"v=1&d=box-1&k=reading&i={'0' * 24}&m=mill-a&q=1&t=1803902400&o=ok&x=3&w=2.75&c=0.75"
        f"&h=0123456789ab&n={NONCE}"
    )
    digest = hmac.new(KEY.encode(), b"request:" + text.encode(), hashlib.sha256).digest()
    assert QUERY.split("&s=") == [text, base64.urlsafe_b64encode(digest[:16]).decode()[:22]]


@pytest.mark.parametrize(
    "message", [a_reading(recorded_at=None), ServiceEntry(new_id(), "a", None, Work.OTHER)]
)
def test_an_undated_message_is_dated_from_its_age_unless_it_came_by_stick(message):
    query = written(message, age_s=600)
    assert time_of(received(query)) == NOON - timedelta(minutes=10)
    assert time_of(protocol.read_message(protocol.read_request(query), None)) is None


@pytest.mark.parametrize("text", ["x" * 32, "ž" * 32, "轴" * 32])
def test_the_largest_messages_fit_400_characters_by_cutting_their_text(text):
    verdict = Verdict(Outcome.OK, State.WORN, text, 4, 1, 1e9, None, 1, 1, (-999,) * 8)
    reading = a_reading(recording_id=new_id(), machine="m" * 32, counter=2**31 - 1, verdict=verdict)
    entry = ServiceEntry(new_id(), "m" * 32, NOON, Work.BACK_IN_SERVICE, True, note=text * 999)
    queries = [
        protocol.write_message(message, "d" * 32, KEY, protocol.new_nonce())
        for message in (replace(reading, marks=frozenset(Mark)), entry)
    ]
    assert all(len(f"{'u' * 80}{protocol.PATH}?{query}") <= 400 for query in queries)
    verdict, note = received(queries[0]).verdict, received(queries[1]).note
    assert (verdict.deviation, verdict.band_levels_db) == (999.99, (-160,) * 8)
    assert text.startswith(verdict.condition)
    assert set(note) == set(text)


def test_with_usual_ids_a_condition_arrives_whole():
    verdict = Verdict(Outcome.OK, State.WORN, "x" * 32, 4, 1, 12, None, 1, 1, (-60,) * 8)
    assert received(written(a_reading(verdict=verdict, counter=99_999))).verdict == verdict


def test_changing_any_character_breaks_the_request():
    for place, character in enumerate(QUERY):
        altered = QUERY[:place] + ("1" if character != "1" else "2") + QUERY[place + 1 :]
        with suppress(ProtocolError):
            assert received(altered) is None
    assert received(QUERY + "&z=1") is None


def test_unknown_signed_fields_and_marks_are_ignored():
    extended = protocol.sign(QUERY.rpartition("&s=")[0] + "&future=1&f=zQ", KEY, "request")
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


FINDINGS = (
    Finding(Symptom.NEW_LINE, 162.3, 14.2, 5.41, Cause.INNER_RACE),
    Finding(Symptom.LEVEL, None, 10.0),
    Finding(Symptom.BAND, 12_000.0, 0.0),
)
CHANGED = Verdict(
    Outcome.UNFAMILIAR,
    deviation=50,
    disturbed_share=0.1,
    stopped_share=0.1,
    band_levels_db=(-60,) * 8,
    severity=Severity.DANGER,
    level_db=-12.5,
    rpm=1797,
    findings=FINDINGS,
)


@pytest.mark.parametrize("severity", Severity)
def test_with_usual_ids_severity_and_three_findings_arrive_whole(severity):
    verdict = replace(CHANGED, severity=severity)
    reading = a_reading(verdict=verdict, counter=99_999, follows="0" * 10, marks=frozenset(Mark))
    assert received(written(reading)) == reading


def test_every_symptom_and_cause_has_its_own_letter():
    findings = tuple(Finding(each, 1, 2, 3, cause) for each in Symptom for cause in Cause)
    assert read_findings(write_findings(findings)) == findings


@pytest.mark.parametrize("id_length", [20, 26, 32])
@pytest.mark.parametrize("state", [None, State.WORN])
def test_long_ids_cost_findings_but_never_the_severity(id_length, state):
    verdict = CHANGED
    if state:
        verdict = replace(
            verdict, outcome=Outcome.OK, state=state, wear=3, confidence=1, deviation=1e9
        )
    reading = a_reading(
        recording_id=new_id(),
        machine="m" * id_length,
        counter=2**31 - 1,
        verdict=verdict,
        marks=frozenset(Mark),
        follows="0" * 10,
        time_source=TimeSource.NTP,
    )
    query = protocol.write_message(reading, "d" * id_length, KEY, protocol.new_nonce())
    assert len(f"{'u' * 80}{protocol.PATH}?{query}") <= 400
    arrived = received(query).verdict
    assert arrived.severity is Severity.DANGER
    assert arrived.findings == FINDINGS[: len(arrived.findings)]
