import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import permutations
from pathlib import Path

import pytest

from faster_device.formats import protocol
from faster_device.reading import Outcome, State, Verdict, new_id
from tests.support.fakes import a_reading

YESTERDAY = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
HEALTHY = Verdict(Outcome.OK, State.HEALTHY, wear=1.0, confidence=1.0)
NONCE = "nonce-nonce1"


def get(dashboard, query):
    return dashboard.app.test_client().get(f"/ingest?{query}")


def send(dashboard, reading, key=None):
    key = key or dashboard.key
    response = get(dashboard, protocol.write_reading(reading, key, NONCE))
    assert response.headers["Cache-Control"] == "no-store"
    return protocol.read_answer(response.data, key, NONCE).disposition.value


def test_a_known_id_changes_nothing(dashboard):
    reading = a_reading(recorded_at=YESTERDAY)
    altered = replace(reading, verdict=HEALTHY, recorded_at=YESTERDAY - timedelta(days=1))
    assert [send(dashboard, each) for each in (reading, altered)] == ["stored", "duplicate"]
    assert dashboard.readings("mill-a") == [reading]


def test_only_its_own_box_can_fill_in_an_unknown_time(dashboard):
    undated = a_reading(recorded_at=None)
    dated = replace(undated, recorded_at=YESTERDAY)
    send(dashboard, undated)
    send(dashboard, replace(dated, device="box-2"), dashboard.accounts.add_device("box-2"))
    assert dashboard.readings("mill-a") == [undated]
    send(dashboard, dated)
    assert dashboard.readings("mill-a") == [dated]


def test_simultaneous_repeats_are_stored_once(dashboard):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: send(dashboard, each), [a_reading()] * 16))
    assert (answers.count("stored"), len(dashboard.readings("mill-a"))) == (1, 1)


def test_a_late_undated_or_future_reading_does_not_pass_for_the_newest(dashboard):
    newest = a_reading(recorded_at=YESTERDAY)
    send(dashboard, newest)
    for when in (YESTERDAY - timedelta(days=9), None, YESTERDAY + timedelta(hours=25)):
        send(dashboard, a_reading(recorded_at=when, verdict=HEALTHY))
    [latest] = dashboard.history.latest()
    assert (latest.reading, latest.later_undated.recorded_at) == (newest, None)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_last_analysis_of_a_recording_stands_in_any_order_of_arrival(dashboard, order):
    first = a_reading(recorded_at=YESTERDAY, verdict=Verdict(Outcome.NO_MODEL))
    analyses = [first, *(replace(first, id=new_id(), counter=n, verdict=HEALTHY) for n in (2, 3))]
    for place in order:
        send(dashboard, analyses[place])
    assert dashboard.readings("mill-a") == [analyses[2]]


def test_a_stranger_gets_no_signed_answer_and_stores_nothing(dashboard):
    old_key = dashboard.key
    new_key = dashboard.accounts.add_device("box-1", replace_key=True)
    for reading, key in [(a_reading(), old_key), (a_reading(device="box-9"), new_key)]:
        response = get(dashboard, protocol.write_reading(reading, key, NONCE))
        assert (response.status_code, b"&s=" in response.data) == (403, False)
    assert dashboard.history.latest() == []


@pytest.mark.parametrize("query", ["", "v=2", "v=1&d=%FF", "v=1&" + "a" * 5000], ids=len)
def test_a_malformed_request_gets_400(dashboard, query):
    assert get(dashboard, query).status_code == 400


def test_a_signed_request_that_makes_no_sense_gets_a_signed_refusal(dashboard):
    response = get(
        dashboard, protocol.sign(f"v=1&d=box-1&k=reading&n={NONCE}", dashboard.key, "request")
    )
    assert response.status_code == 422
    assert protocol.read_answer(response.data, dashboard.key, NONCE).disposition == "refused"


def test_the_database_is_durable_and_private(dashboard):
    with dashboard.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    if os.name == "posix":
        files = Path(dashboard.engine.url.database).parent.iterdir()
        assert {path.stat().st_mode & 0o077 for path in files} == {0}


def test_a_silent_reading_does_not_hide_a_machine_that_needs_service(dashboard):
    due = a_reading(recorded_at=YESTERDAY, verdict=Verdict(Outcome.OK, State.SERVICE_NOW))
    silent = a_reading(recorded_at=YESTERDAY + timedelta(hours=1), verdict=Verdict(Outcome.SILENT))
    for reading in (due, silent, a_reading(machine="a-worn-fan", recorded_at=YESTERDAY)):
        send(dashboard, reading)
    worst = dashboard.history.latest()[0]
    assert (worst.reading, worst.last_with_state) == (silent, due)
