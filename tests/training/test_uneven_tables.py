"""What is said of tables that are small, lopsided or repetitive."""

import shutil

import pytest

from faster_device import classify, evaluate, train
from faster_device.analysis.accuracy import Accuracy
from faster_device.analysis.baseline import learn_baseline
from faster_device.formats.labels import Label, read_labels
from faster_device.reading import Outcome, State
from faster_device.training.wording import summary


@pytest.fixture
def labels(mill_table):
    return [Label(each.path, each.state) for each in read_labels(mill_table)]


def scored(model, *confusion):
    units = [sum(row) for row in confusion]
    accuracy = Accuracy(confusion=confusion, units=units, held_out_by="group", groups=sum(units))
    return model.model_copy(update={"accuracy": accuracy})


def test_a_model_that_misses_every_rare_state_4_is_not_called_fit(model):
    common = [60, 0, 0, 0], [0, 30, 0, 0], [0, 0, 20, 0]
    assert "fit for use" in summary(scored(model, *common, [0, 0, 0, 5]))[0]
    assert "mistakes that matter" in summary(scored(model, *common, [0, 0, 5, 0]))[0]


def test_four_right_answers_do_not_make_a_model_fit(model):
    few = scored(model, [2, 0, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 2])
    assert "too few recordings" in summary(few)[0]


def test_a_state_heard_in_one_group_is_not_blamed_on_its_labels(labels):
    rows = [
        Label(each.path, each.state, group="one day" if each.state == 3 else None)
        for each in labels
    ]
    training = train(rows, window_s=4)
    assert all(each.verdict.state != 3 for each in training.held_out)
    assert "State 3 could not be tested" in " ".join(training.notes)
    assert 3 not in {each.label.state for each in training.suspects}
    assert "Review" not in " ".join(training.advice)


def test_a_network_that_never_heard_state_1_never_says_healthy(labels):
    model = train([labels[0], labels[-1]], recipe="paper", window_s=4).model
    assert classify(model, labels[0].path).state is State.HEALTHY
    # As if the same network had overshot its least worn state.
    overshooting = model.model_copy(update={"kinds": ((State(2), ""), (State(4), ""))})
    verdict = classify(overshooting, labels[0].path)
    assert (verdict.outcome, verdict.state) == (Outcome.UNFAMILIAR, None)


def test_copies_do_not_narrow_an_evaluations_interval(model, labels, tmp_path):
    once = labels[:3]
    copies = [Label(shutil.copy(once[0].path, tmp_path / f"{n}.wav"), State(1)) for n in range(3)]
    evaluation = evaluate(model, once + copies)
    assert evaluation.scores.units == evaluate(model, once).scores.units
    assert "3 of these 6 recordings repeat" in " ".join(evaluation.notes)


def test_copies_do_not_settle_a_healthy_only_model(labels):
    five = [(each.path, None) for each in labels[:5]]
    assert learn_baseline(five * 2, machine="mill").provisional
