from dataclasses import replace
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faster_device.appliance import signals
from faster_device.appliance.menu import Menu, Page, advance
from faster_device.appliance.records import Delivery, Result, StoredRecording
from faster_device.appliance.screens import render
from faster_device.appliance.signals import Command, Failed, Finished, Progress, Signal, Status
from faster_device.hardware.buttons import Press
from faster_device.reading import Mark, Outcome, State, Verdict
from tests.support.fakes import NOON, a_reading

NEXT, OK, HOLD = Press.NEXT, Press.OK, Press.HOLD_NEXT
STATUS = Status("box-1", "mill-a", "0123456789ab", None, 0, 870, -78, NOON, "0.1.0")
RESULT = Result(a_reading(), Delivery.SENDING)
RECORDING = StoredRecording("0" * 24, "mill-a", 12, "a.wav", NOON, frozenset())
HOME = ("mill-a", "> Measure")


def after(*events, status=STATUS):
    """The screen after these events, and the actions on the way."""
    menu, actions = Menu(status), []
    for event in events:
        menu, action = advance(menu, event)
        actions += [action] if action else []
    return render(menu, UTC), actions


def test_one_press_measures_with_a_countdown_and_a_level_bar():
    assert after() == (HOME, [])
    frame, actions = after(OK, Progress(272, -30, None))
    assert (frame, actions) == (("Measuring   4:32", "##########......"), [Command.MEASURE])
    assert after(OK, Progress(9, -99, Outcome.SILENT))[0][1] == "No sound!"


def test_the_result_stays_until_dismissed_and_follows_its_delivery():
    waiting = replace(RESULT, delivery=Delivery.WAITING, sending_problem="No network")
    shown = (OK, Finished(RESULT), Signal.IDLE)
    assert after(*shown)[0] == ("3 Worn", "75% Sending")
    assert after(*shown, signals.Refreshed(waiting))[0] == ("3 Worn", "75% Not sent")
    assert after(*shown, signals.Refreshed(waiting), *[NEXT] * 3)[0] == (
        "Will retry:",
        "No network",
    )
    assert after(*shown, OK)[0] == HOME


def test_next_turns_the_pages_of_a_result_and_of_the_status():
    assert after(OK, Finished(RESULT), NEXT)[0] == ("mill-a", "01 Mar 12:00")
    assert after(*[NEXT] * 3, OK, *[NEXT] * 3)[0] == ("Card has room", "for 870 more")


def test_a_press_meant_to_cancel_does_not_dismiss_the_result_that_beat_it():
    assert after(OK, NEXT, Finished(RESULT), OK)[0][0] == "3 Worn"
    assert after(OK, NEXT, Finished(RESULT), OK, OK)[0] == HOME


def test_cancelling_takes_both_buttons():
    assert after(OK, NEXT, OK)[1] == [Command.MEASURE, Command.CANCEL]
    for presses in ([OK] * 9, [NEXT] * 9, [NEXT, Signal.IDLE, OK], [NEXT, NEXT, OK]):
        assert after(OK, *presses)[1] == [Command.MEASURE]


def test_shutting_down_asks_first():
    to_item = [NEXT] * 4
    assert after(*to_item, OK) == (("Shut down?", "NEXT:no   OK:yes"), [])
    assert after(*to_item, OK, NEXT) == (HOME, [])
    assert after(*to_item, OK, OK)[1] == [Command.POWER_OFF]


def test_a_stored_recording_is_picked_from_a_list_that_has_a_way_back():
    listed = (NEXT, OK, signals.RecordingsListed((RECORDING,)))
    assert after(*listed)[0] == ("Analyse #12", "01 Mar 12:00")
    assert after(*listed, OK)[1][-1] == signals.Analyse(RECORDING)
    for way_back in ([NEXT, OK], [NEXT, HOLD], [Signal.IDLE]):
        assert after(*listed, *way_back) == (HOME, [Command.LIST_RECORDINGS])


@pytest.mark.parametrize("problem", ["No model loaded", "Model unusable"])
def test_without_a_model_the_box_says_that_it_only_records(problem):
    status = replace(STATUS, model_id=None, model_problem=problem)
    assert after(status=status)[0] == (problem, "> Record only")
    assert after(OK, status=status)[0][0] == "Recording"
    assert after(NEXT, OK, status=status) == ((problem, "Press OK"), [])


times = st.sampled_from([None, NOON])
marks = st.frozensets(st.sampled_from(Mark))
problems = st.just("Sixteen letters!")
verdicts = st.builds(
    Verdict, st.sampled_from([o for o in Outcome if o is not Outcome.OK])
) | st.builds(
    Verdict,
    st.just(Outcome.OK),
    st.sampled_from(State),
    wear=st.floats(1, 4),
    confidence=st.floats(0, 0.99),
)
results = st.builds(
    Result,
    st.builds(
        a_reading,
        id=st.just("0" * 24),
        machine=st.just("m" * 32),
        recorded_at=times,
        verdict=verdicts,
        marks=marks,
    ),
    st.sampled_from(Delivery),
    st.none() | problems,
    problems,
)
recordings = st.builds(
    replace, st.just(RECORDING), counter=st.integers(1, 10**9), recorded_at=times, marks=marks
)
reports = st.one_of(
    st.sampled_from(Signal),
    st.builds(
        Progress, st.integers(0, 3600), st.floats(-200, 10), st.sampled_from([None, *Outcome])
    ),
    st.builds(Finished, results),
    st.builds(signals.Refreshed, results),
    st.builds(Failed, problems),
    st.builds(signals.RecordingsListed, st.lists(recordings, max_size=2).map(tuple)),
    st.builds(signals.ResultsListed, st.lists(results, max_size=2).map(tuple)),
    st.builds(
        replace,
        st.just(STATUS),
        machine=st.just("m" * 32),
        unsent=st.none() | st.integers(0, 10**6),
        recordings_that_fit=st.integers(0, 10**9),
        model_problem=st.none() | problems,
        now=times,
    ),
)


@settings(max_examples=200)
@given(st.lists(st.tuples(reports, st.lists(st.sampled_from([NEXT, NEXT, OK, HOLD]))), max_size=8))
def test_no_events_overflow_the_lcd_or_trap_the_operator(bursts):
    menu = Menu(STATUS)
    waiting_for_a_job = {Page.MEASURING, Page.ASK_CANCEL, Page.WORKING, Page.SHUTTING_DOWN}
    for event in (event for report, presses in bursts for event in (report, *presses)):
        menu, _ = advance(menu, event)
        assert all(len(line) <= 16 and line.isascii() for line in render(menu, UTC))
        assert menu.page in waiting_for_a_job or advance(menu, HOLD)[0] == Menu(menu.status)
