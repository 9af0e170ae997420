from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import LabelError
from faster_device.formats.tables.labels import LabelRow
from faster_device.records.reading import State
from faster_device.records.types import ServiceEntry, Work
from faster_device.training.proposals import propose, with_proposals


def day(number):
    return datetime(2026, 1, 1, 9, tzinfo=UTC) + timedelta(days=number)


def entry(number, worn=True, work=Work.PARTS_REPLACED, machine="mill-a"):
    return ServiceEntry("id", machine, None if number is None else day(number), work, worn)


def states(days, *entries):
    return [proposal.state for proposal in propose(map(day, days), entries)]


@pytest.mark.parametrize("scale", [0.5, 1, 6])
def test_the_papers_rule_scales_to_the_cycle(scale):
    days = [scale * number for number in (1, 12, 14, 21, 28, 35, 49, 54, 59.9)]
    assert states(days, entry(0), entry(60 * scale)) == [1, 1, None, 2, None, 3, None, 4, 4]


@pytest.mark.parametrize(("worn", "expected"), [(None, [1, 2, 3, None]), (False, [1, *[None] * 3])])
def test_state_4_needs_a_service_that_found_the_parts_worn(worn, expected):
    assert states([5, 21, 35, 58], entry(0), entry(60, worn)) == expected


def test_a_cycle_with_one_end_unknown_is_labelled_only_near_the_other():
    days = [-20, -6, -2, 35, 40, 90]
    assert states(days, entry(0), entry(30)) == [None, None, 4, 1, None, None]


def test_a_period_out_of_service_is_unlabelled_and_does_not_age_the_parts():
    log = [entry(0), entry(160), entry(5, work=Work.OUT_OF_SERVICE)]
    log.append(entry(105, work=Work.BACK_IN_SERVICE))
    assert states([50, 110, 121, 158], *log) == [None, 1, 2, 4]


def test_a_recording_on_the_day_of_a_service_with_no_time_is_in_doubt():
    assert states([59, 60, 61], entry(0), entry(60 - 9 / 24)) == [4, None, 1]
    assert states([59.9, 60.1, 60.3], entry(0), entry(60), entry(60.2)) == [4, None, 1]


def test_an_undated_replacement_could_split_any_cycle():
    assert states([5, 58], entry(0), entry(None), entry(60)) == [None, None]


def test_each_recording_gets_its_cycle_and_a_reason():
    proposals = propose([day(-30), day(35), None], [entry(0), entry(60)])
    assert [each.cycle for each in proposals] == ["to 2026-01-01", "from 2026-01-01", None]
    assert [each.reason for each in proposals[1:]] == [
        "Day 35 of a 60-day cycle",
        "The recording's time is unknown",
    ]


def test_a_persons_state_stands_and_each_machine_has_its_own_log():
    rows = [
        LabelRow(Path("a"), state, machine=machine, recorded_at=day(58), note="Loud")
        for state, machine in [(State.WORN, "mill-a"), (None, "mill-a"), (None, "fan")]
    ]
    log = [entry(0), entry(60), entry(55, machine="fan")]
    proposed = with_proposals(rows, log)
    assert [row.state for row in proposed] == [3, 4, 1]
    assert proposed[0].note == "Loud | The service log suggests 4: Day 58 of a 60-day cycle"
    assert with_proposals(proposed, log) == proposed
    with pytest.raises(LabelError, match="mixes the machines fan, mill-a"):
        with_proposals([LabelRow(Path("a"), None)], log)


@given(
    st.lists(
        st.builds(entry, st.integers(0, 40), st.none() | st.booleans(), st.from_type(Work)),
        max_size=8,
    )
)
def test_states_only_rise_within_a_cycle_whatever_the_log(log):
    highest = {}
    for number, each in enumerate(propose(map(day, range(-9, 50)), log), start=-9):
        assert each.reason
        if each.state:
            assert each.state >= highest.get(each.cycle, 1)
            highest[each.cycle] = each.state
        if each.state == 4:
            assert any(one.found_worn and one.happened_at > day(number) for one in log)


def test_a_recording_dated_by_day_alone_gets_no_state_on_the_day_of_a_timed_service():
    midnight, just_before = day(60).replace(hour=0), day(60).replace(hour=8)
    by_day, timed = propose([midnight, just_before], [entry(0), entry(60)])
    assert (by_day.state, timed.state) == (None, State.SERVICE_NOW)
