import numpy as np
import pytest
from scipy.stats import binomtest

from faster_device.analysis.judging.accuracy import Scores, score
from faster_device.records.reading import State

ONE, TWO, THREE, FOUR = State


def ungrouped(pairs):
    return score((true, given, str(index)) for index, (true, given) in enumerate(pairs))


def test_the_metrics_reproduce_tables_3_and_4():
    scores = Scores(confusion=[[64, 0, 0, 0], [0, 82, 0, 0], [0, 3, 64, 7], [0, 0, 2, 73]])
    figures = (scores.accuracy, scores.precision, scores.recall, scores.f1)
    assert [round(figure, 2) for figure in figures] == [0.96, 0.91, 0.97, 0.94]
    assert (scores.missed_4s, scores.false_4s, scores.majority) == (2, 7, 82 / 295)


def test_a_withheld_verdict_counts_as_wrong_and_as_a_missed_state_4():
    scores = ungrouped([(FOUR, FOUR), (FOUR, None)])
    assert (scores.accuracy, scores.precision, scores.recall) == (0.5, 1, 0.5)


def test_without_state_4_its_figures_are_absent_rather_than_zero():
    scores = ungrouped([(THREE, ONE)])
    assert (scores.accuracy, scores.precision, scores.recall, scores.f1) == (0, None, None, None)
    assert scores.false_healthy == 1


def test_the_interval_is_wilsons_and_repeats_within_a_group_do_not_narrow_it():
    answers = [(ONE, ONE if index < 17 else TWO, str(index)) for index in range(20)]
    wilson = binomtest(17, 20).proportion_ci(method="wilson")
    assert score(answers).interval == score(answers * 9).interval == pytest.approx(wilson, abs=1e-4)


def test_guessing_rarely_passes_for_better_than_chance():
    rng = np.random.default_rng(0)
    runs = [ungrouped(rng.integers(1, 5, (40, 2)).tolist()).beats_chance for _ in range(400)]
    assert np.mean(runs) < 0.04


def test_with_unequal_classes_the_rare_one_must_be_found():
    common = [(ONE, ONE)] * 90
    assert not ungrouped([*common, (FOUR, FOUR), *[(FOUR, ONE)] * 9]).beats_chance
    assert ungrouped([*common, *[(FOUR, FOUR)] * 9, (FOUR, ONE)]).beats_chance
