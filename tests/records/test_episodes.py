from dataclasses import replace
from datetime import timedelta

import pytest

from faster_device.records.episodes import Ending, episodes
from faster_device.records.reading import new_id
from faster_device.records.types import ActionTaken, AlarmKind, InspectionResult, Resolution
from tests.support.stories import story, timeline, voided


def endings(records, **options):
    return [each.ending for each in episodes(timeline(records), **options)]


def open_alarms(records):
    return [each.kind for each in episodes(timeline(records)) if each.is_open_alarm]


def resolved(first, last=None, action=ActionTaken.NOTHING):
    until = (last or first).recorded_at
    is_replaced = action is ActionTaken.PARTS_REPLACED
    found = InspectionResult.AS_REPORTED, action, is_replaced
    about = "mill-a", AlarmKind.SERVICE_NOW, first.id, first.recorded_at, until
    return Resolution(new_id(), *about, *found, 1, received_at=until + timedelta(minutes=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1234", 3),
        ("3434", 1),
        ("3c4", 1),
        ("4c1", 0),
        ("41", 0),
        ("33u", None),
        ("1uu", None),
        ("1uuu", 1),
        ("u1uu", 0),
        ("u1u1u1u", None),
        ("1U", None),
        ("1UU", 1),
        ("uuRu", None),
        ("O4", None),
        ("O4B4", 3),
        ("", None),
    ],
)
def test_what_opens_an_episode(text, cause):
    events = story(text)
    causes = [each.readings[0].reading for each in episodes(timeline(events))]
    assert causes == ([] if cause is None else [events[cause]])


@pytest.mark.parametrize(
    ("text", "is_resolved", "expected"),
    [
        ("4333333", False, [None]),
        ("4333", True, [Ending.CLEARED]),
        ("43334", True, [Ending.CLEARED, None]),
        ("4221", False, [Ending.CLEARED]),
        ("422422", False, [None]),
        ("4c1c1c1c1", True, [None]),
        ("411c41", False, [None]),
        ("4uu", True, [None]),
        ("44R4", False, [Ending.PARTS_REPLACED, None]),
        ("uuu11u11", False, [None]),
        ("uuu133", False, [Ending.CLEARED]),
        ("uuu11c1", False, [None]),
    ],
)
def test_what_ends_one(text, is_resolved, expected):
    events = story(text)
    assert endings([*events, *[resolved(events[0])] * is_resolved]) == expected


@pytest.mark.parametrize(("text", "ending"), [("42", "not_repeated"), ("43", None), ("4c1", None)])
def test_only_a_whole_and_calm_repeat_takes_back_a_state_4(text, ending):
    assert endings(story(text, timedelta(minutes=6))) == [ending]


@pytest.mark.parametrize(("text", "count"), [("O4", 1), ("414", 2), ("434", 1), ("O414", 2)])
def test_a_box_assumes_the_worst_of_what_was_logged_elsewhere(text, count):
    assert len(endings(story(text), is_log_complete=False)) == count


def test_a_resolution_outlives_the_voiding_of_its_first_reading():
    first, second, third = story("444")
    assert open_alarms([first, second, third, resolved(first, second), voided(first)]) == []


def test_a_resolution_by_new_parts_holds_only_while_they_end_the_episode():
    reading, entry = story("4R")
    resolution = resolved(reading, action=ActionTaken.PARTS_REPLACED)
    assert open_alarms([reading, entry, resolution]) == []
    assert open_alarms([reading, entry, resolution, voided(entry)]) == ["service_now"]
    earlier = replace(entry, happened_at=reading.recorded_at - timedelta(hours=1), follows=None)
    assert open_alarms([reading, earlier, resolution]) == ["service_now"]


def test_an_old_resolution_does_not_cover_an_episode_that_an_undo_has_joined_to_its_own():
    first, entry, second = story("4R4")
    assert open_alarms([first, resolved(first), entry, second, voided(entry)]) == ["service_now"]
