"""The rules alone. A digit is a state, u unfamiliar, U strongly so, and c cuts the next short."""

import re
from datetime import timedelta

import pytest

from faster_device.records.cycles import Period
from faster_device.records.episodes import Ending, Heard, ending, opening
from faster_device.records.types import AlarmKind
from faster_device.server.machines.rounds import count_rounds
from tests.support.fakes import NOON

DAY = timedelta(days=1)


def heard(story, every=timedelta(hours=1)):
    return [
        Heard(
            str(place),
            NOON + place * every,
            int(sound) if sound.isdigit() else None,
            {"u": 1.2, "U": 2.5}.get(sound, 0.5),
            may_end=not cut,
        )
        for place, (cut, sound) in enumerate(re.findall("(c?)(.)", story))
    ]


@pytest.mark.parametrize(
    ("kind", "story", "cause"),
    [
        (AlarmKind.SERVICE_NOW, "1234", 3),
        (AlarmKind.SERVICE_NOW, "3434", 1),
        (AlarmKind.SERVICE_NOW, "3c4", 1),
        (AlarmKind.SERVICE_NOW, "4c1", 0),
        (AlarmKind.SERVICE_NOW, "41", None),
        (AlarmKind.SERVICE_NOW, "33u", None),
        (AlarmKind.UNFAMILIAR, "1uu", None),
        (AlarmKind.UNFAMILIAR, "1uuu", 1),
        (AlarmKind.UNFAMILIAR, "u1uu", 0),
        (AlarmKind.UNFAMILIAR, "u1u1u1u", None),
        (AlarmKind.UNFAMILIAR, "uuu1", None),
        (AlarmKind.UNFAMILIAR, "1U", None),
        (AlarmKind.UNFAMILIAR, "1UU", 1),
        (AlarmKind.UNFAMILIAR, "", None),
    ],
)
def test_what_opens_an_episode(kind, story, cause):
    readings = heard(story)
    assert opening(kind, readings) == (None if cause is None else readings[cause])


@pytest.mark.parametrize(
    ("kind", "story", "is_resolved", "has_ended"),
    [
        (AlarmKind.SERVICE_NOW, "4333333", False, False),
        (AlarmKind.SERVICE_NOW, "4333", True, True),
        (AlarmKind.SERVICE_NOW, "43334", True, False),
        (AlarmKind.SERVICE_NOW, "4221", False, True),
        (AlarmKind.SERVICE_NOW, "422422", False, False),
        (AlarmKind.SERVICE_NOW, "4c1c1c1c1", True, False),
        (AlarmKind.SERVICE_NOW, "411c41", False, False),
        (AlarmKind.SERVICE_NOW, "4uuu", True, False),
        (AlarmKind.UNFAMILIAR, "uuu11u11", False, False),
        (AlarmKind.UNFAMILIAR, "uuu133", False, True),
        (AlarmKind.UNFAMILIAR, "uuu11c1", False, False),
    ],
)
def test_what_ends_one(kind, story, is_resolved, has_ended):
    readings = heard(story)
    end = ending(kind, readings, None, readings[-1].at if is_resolved else None)
    assert end == ((Ending.CLEARED, readings[-1].at) if has_ended else None)


@pytest.mark.parametrize(("story", "is_withdrawn"), [("42", True), ("43", False), ("4c1", False)])
def test_only_a_whole_and_calm_repeat_withdraws_a_state_4(story, is_withdrawn):
    end = ending(AlarmKind.SERVICE_NOW, heard(story, timedelta(minutes=6)), None, None)
    assert (end and end[0]) == (Ending.NOT_REPEATED if is_withdrawn else None)


@pytest.mark.parametrize(
    ("days", "out", "done", "due"),
    [
        ([0, 6.5, 14.5, 21, 28], [], 5, 5),
        ([0, 0.01, 7, 7.01, 28], [], 3, 5),
        ([0, 7, 28], [Period(NOON + 8 * DAY, NOON + 26 * DAY)], 3, 3),
        ([], [], 0, 3),
    ],
)
def test_weekly_rounds_are_counted(days, out, done, due):
    rounds = count_rounds([NOON + n * DAY for n in days], NOON, NOON + 29 * DAY, 7 * DAY, out)
    assert (rounds.done, rounds.due) == (done, due)
