from faster_device.reading import State
from faster_device.training.evaluation import Scores


def test_the_metrics_reproduce_tables_3_and_4():
    scores = Scores([[64, 0, 0, 0], [0, 82, 0, 0], [0, 3, 64, 7], [0, 0, 2, 73]])
    figures = (scores.accuracy, scores.precision, scores.recall, scores.f1)
    assert [round(figure, 2) for figure in figures] == [0.96, 0.91, 0.97, 0.94]
    assert (scores.precision, scores.recall) == (73 / (73 + 7), 73 / (73 + 2))


def test_a_withheld_verdict_counts_as_wrong_and_as_a_missed_state_4():
    four = State.SERVICE_NOW
    scores = Scores.count([(four, four), (four, None)])
    assert (scores.accuracy, scores.precision, scores.recall) == (0.5, 1, 0.5)


def test_without_state_4_its_figures_are_absent_rather_than_zero():
    scores = Scores.count([(State.HEALTHY, State.WORN)])
    assert scores.confusion[0] == [0, 0, 1, 0]
    assert (scores.accuracy, scores.precision, scores.recall, scores.f1) == (0, None, None, None)
