from datetime import UTC, datetime
from pathlib import Path

from faster_device.formats.labels import Label
from faster_device.reading import State
from faster_device.training.grouping import groups_and_cycles


def label(day=None, state=1, hour=8, **fields):
    when = day and datetime(2026, 3, day, hour, tzinfo=UTC)
    return Label(Path("a.wav"), State(state), recorded_at=when, **fields)


def test_a_day_is_a_group_unless_one_is_named():
    labels = [label(1), label(1, hour=17), label(2), label(), label(), label(1, group="x")]
    assert groups_and_cycles(labels, []) == ([0, 0, 2, 3, 4, 5], None)


def test_a_copy_joins_the_groups_of_both_its_names():
    labels = [label(group=name) for name in "aabbc"]
    assert groups_and_cycles(labels, [(1, 3)])[0] == [0, 0, 0, 0, 4]


def test_a_healthy_day_after_a_worn_one_starts_a_cycle():
    labels = [label(day, state) for day, state in enumerate([1, 2, 1, 3, 4, 1, 2, 4], start=1)]
    assert groups_and_cycles(labels, [])[1] == [0, 0, 0, 0, 0, 5, 5, 5]


def test_the_day_of_a_service_does_not_join_its_two_cycles():
    labels = [label(1, cycle="a"), label(5, 4, cycle="a"), label(5, hour=17, cycle="b")]
    assert groups_and_cycles(labels, []) == ([0, 1, 1], [0, 0, 2])
