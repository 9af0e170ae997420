import random
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.records.episodes import episodes
from faster_device.records.reading import new_id
from faster_device.records.standing import standing_labels
from faster_device.records.times import Precision, TimeSource
from faster_device.records.types import (
    Label,
    LabelField,
    LabelOrigin,
    ServiceEntry,
    Work,
    time_of,
    with_better_time,
    with_time,
)
from tests.support.fakes import NOON
from tests.support.stories import DAY, HOUR, states, story, timeline, voided


def misdated(events, places, by, source=None):
    return [
        with_time(each, by and time_of(each) + by, source) if place in places else each
        for place, each in enumerate(events)
    ]


def test_a_time_that_contradicts_the_boxs_order_is_not_believed():
    assert states(misdated(story("13444"), {0}, 30 * DAY)) == "1? 3 4 4 4"
    assert states(misdated(story("11124"), {4}, -30 * DAY)) == "1 1 1 2 4?"


def test_a_better_source_outweighs_any_number_of_times_set_by_hand():
    assert states(misdated(story("1444"), {1, 2, 3}, -7 * DAY, TimeSource.HAND)) == "1 4? 4? 4?"


def test_between_equals_the_later_time_is_believed_so_that_no_service_hides_a_state_4():
    events = misdated(story("14"), {1}, -7 * DAY)
    service = ServiceEntry(new_id(), "mill-a", NOON - DAY, Work.PARTS_REPLACED)
    [episode] = episodes(timeline([*events, service]))
    assert episode.is_open_alarm


def test_a_time_from_the_future_is_believed_once_it_comes():
    [reading] = story("1")
    reading = replace(reading, received_at=NOON - HOUR)
    assert (states([reading], now=NOON - HOUR), states([reading], now=NOON)) == ("1?", "1")


@pytest.mark.parametrize(("source", "shown"), [(TimeSource.HAND, "1?"), (TimeSource.NTP, "1")])
def test_only_ntp_is_believed_to_be_days_ahead_of_the_server(source, shown):
    [reading] = story("1")
    assert states([replace(reading, received_at=NOON - 30 * DAY, time_source=source)]) == shown


def test_a_new_card_starts_a_new_order():
    assert states([*story("111"), *story("34", start=NOON + DAY)]) == "1 1 1 3 4"


def test_a_void_reading_still_links_its_neighbours():
    events = misdated(story("1134"), {3}, -DAY)
    assert states([*events, voided(events[2])]) == "1 1 4?"


def test_links_in_a_circle_lose_no_reading():
    first, second = story("14")
    assert len(timeline([replace(first, follows=second.id[:10]), second]).readings) == 2


def test_with_no_clock_at_all_the_order_alone_decides():
    events = misdated(story("44R14"), range(5), None)
    found = episodes(timeline(events, now=None))
    assert [(len(each.readings), each.ending) for each in found] == [
        (2, "parts_replaced"),
        (1, None),
    ]


def test_an_undated_replacement_hides_no_other_boxs_state_4():
    events = misdated(story("3R"), {1}, None)
    assert episodes(timeline([*events, *story("4", start=NOON + DAY, device="box-2")]))[
        0
    ].is_open_alarm


@given(
    st.lists(
        st.tuples(
            st.sampled_from("1234R"), st.none() | st.integers(-99, 99), st.sampled_from(TimeSource)
        )
    ),
    st.randoms(),
)
def test_any_clock_keeps_the_boxs_order_and_arrival_changes_nothing(steps, rng: random.Random):
    events = [
        with_time(event, None if hours is None else NOON + hours * HOUR, source)
        for event, (_, hours, source) in zip(
            story("".join(s[0] for s in steps)), steps, strict=True
        )
    ]
    found = timeline(rng.sample(events, len(events)), now=NOON + 50 * HOUR)
    places = [at for each in events if (at := found.places[each.id].at)]
    assert places == sorted(set(places))
    assert found.places == timeline(events, now=NOON + 50 * HOUR).places


@pytest.mark.parametrize(
    ("text", "since_replacement"), [("4", 0), ("41", 1), ("411", 2), ("11", 0), ("414", 2)]
)
def test_a_replacement_known_by_its_day_follows_that_days_worn_readings(text, since_replacement):
    zone = ZoneInfo("Pacific/Auckland")
    day = datetime(2027, 3, 1, 8, tzinfo=zone)
    entry = ServiceEntry(new_id(), "mill-a", day, Work.PARTS_REPLACED, precision=Precision.DAY)
    found = timeline([entry, *story(text, start=day + timedelta(hours=10))], zone=zone)
    assert sum(found.cycles[-1].holds(each.at) for each in found.readings) == since_replacement
    assert found.cycles[-1].start.astimezone(zone).date() == day.date()


def test_a_second_copy_changes_a_time_only_if_it_knows_it_better():
    [reading] = story("1")
    by_hand, by_ntp = (with_time(reading, NOON + n * HOUR, TimeSource(n)) for n in (1, 4))
    assert with_better_time(with_time(reading, None, None), by_hand) == by_hand
    assert with_better_time(by_hand, by_ntp) == with_better_time(by_ntp, by_hand) == by_ntp
    assert with_better_time(reading, by_ntp) == reading


@pytest.mark.parametrize(
    ("given_in_turn", "expected"),
    [
        ([("box", "2"), ("box", "3")], "3"),
        ([("staff", "4"), ("folder", "2"), ("box", "2")], "4"),
        ([("box", "2"), ("proposal", "1")], "2"),
        ([("staff", "4"), ("staff", ""), ("proposal", "1")], "1"),
    ],
)
def test_which_label_stands(given_in_turn, expected):
    labels = [
        Label(new_id(), None, "mill-a", "r", LabelField.STATE, value, LabelOrigin(origin), counter)
        for counter, (origin, value) in enumerate(given_in_turn)
    ]
    assert standing_labels(labels[::-1])["r"][LabelField.STATE].value == expected
