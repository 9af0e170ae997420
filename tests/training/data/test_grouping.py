from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from faster_device.formats.tables.labels import LabelledRow
from faster_device.records.reading import State
from faster_device.training.data.grouping import group_labels, sitting_days

START = datetime(2026, 2, 28, tzinfo=UTC)


def label(day=None, state=1, hour=8, **fields):
    when = day and START + timedelta(days=day, hours=hour)
    return LabelledRow(Path("a.wav"), State(state), recorded_at=when, **fields)


def test_a_day_is_one_group_whatever_its_states():
    labels = [label(1), label(1, 4, hour=17), label(2), label(3, group="x"), label(4, group="x")]
    assert group_labels(labels).groups == [0, 0, 2, 3, 3]


def test_midnight_neither_divides_a_sitting_nor_chains_a_night_shift():
    labels = [label(day, hour=hour) for day in (1, 2, 3) for hour in (23.9, 24.1)]
    assert group_labels(labels).groups == [0, 0, 2, 2, 4, 4]


def test_a_recorder_that_never_pauses_has_a_sitting_each_day():
    days = sitting_days([START + timedelta(hours=hour) for hour in range(5, 5 + 72)])
    assert [days.count(day) for day in sorted(set(days))] == [24, 24, 24]


def test_named_groups_may_share_a_day():
    assert group_labels([label(1, group=name) for name in "aab"]).groups == [0, 0, 2]


def test_a_recording_joins_the_group_that_names_its_sitting():
    labels = [label(1, group="a"), label(2, group="b"), label(3, group="c"), label(1), label(4)]
    grouping = group_labels(labels)
    assert (grouping.groups, grouping.strays) == ([0, 1, 2, 0, 4], [])


def test_a_copy_joins_the_groups_of_both_its_names():
    labels = [label(group=name) for name in "aabbc"]
    assert group_labels(labels, [(1, 3)]).groups == [0, 0, 0, 0, 4]


def test_a_healthy_day_after_a_worn_one_starts_a_cycle():
    labels = [label(day, state) for day, state in enumerate([1, 2, 1, 3, 4, 1, 2, 4], start=1)]
    assert group_labels(labels).cycles == [0, 0, 0, 0, 0, 5, 5, 5]


def test_the_day_of_a_service_does_not_join_its_two_cycles():
    labels = [label(1, cycle="a"), label(5, 4, cycle="a"), label(5, hour=17, cycle="b")]
    grouping = group_labels([*labels, label(9, 4, cycle="b")])
    assert (grouping.groups, grouping.cycles) == ([0, 1, 1, 3], [0, 0, 2, 2])


NAMED_CYCLES = [label(state=state, cycle=name) for name in "abc" for state in (1, 2, 3)]
DATED_CYCLES = [label(day + 1, day % 3 + 1) for day in range(9)]
GROUPS = [label(state=state, group=name) for name in "abc" for state in (1, 2, 3)]
DAYS = [label(day + 1, day // 3 + 1) for day in range(9)]


@pytest.mark.parametrize("count", [1, 3, 20])
@pytest.mark.parametrize(
    ("labels", "stray", "lack"),
    [
        (NAMED_CYCLES, label(), "a cycle"),
        (NAMED_CYCLES, label(20, 4, group="x"), "a cycle"),
        (DATED_CYCLES, label(state=4), "a time"),
        (DATED_CYCLES, label(group="x"), "a time"),
        (GROUPS, label(cycle="x"), "a group"),
        (DAYS, label(), "a time or a group"),
    ],
)
def test_strays_change_nothing_for_the_rest(labels, stray, lack, count):
    alone, mixed = group_labels(labels), group_labels([*labels, *[stray] * count])
    assert (mixed.held_out_by, mixed.units[:9]) == (alone.held_out_by, alone.units)
    assert (mixed.strays, mixed.strays_lack) == (list(range(9, 9 + count)), lack)


def test_a_time_does_not_place_a_recording_among_undated_groups():
    assert group_labels([*GROUPS, label(1)]).strays == [9]


def test_a_rare_state_does_not_make_the_test_easier_for_the_rest():
    assert group_labels([*NAMED_CYCLES, label(state=4, cycle="a")]).held_out_by == "cycle"


def test_strays_do_not_turn_single_sittings_into_a_test():
    sittings = [label(state, state) for state in State for _ in range(3)]
    grouping = group_labels([*sittings, *(label(state=state) for state in State)])
    assert (grouping.held_out_by, grouping.strays) == ("group", [12, 13, 14, 15])


def test_a_few_times_do_not_vouch_for_the_rest():
    labels = [label(1), label(1), *(label(state=state) for state in State)]
    grouping = group_labels(labels)
    assert (grouping.held_out_by, grouping.groups) == ("file", [0, 0, 2, 3, 4, 5])
