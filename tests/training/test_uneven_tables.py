"""What is said of tables that are small, lopsided or repetitive."""

import shutil

import numpy as np
import pytest
import soundfile

from faster_device import classify, evaluate, train
from faster_device.analysis.baseline import learn_baseline
from faster_device.analysis.judging.accuracy import Accuracy
from faster_device.formats.tables.labels import LabelledRow, read_labels
from faster_device.records.reading import Outcome, State
from faster_device.training.reporting.wording import summary


@pytest.fixture
def labels(mill_table):
    return [LabelledRow(each.path, each.state) for each in read_labels(mill_table)]


def scored(model, *confusion):
    units = [sum(row) for row in confusion]
    accuracy = Accuracy(confusion=confusion, units=units, held_out_by="group", groups=sum(units))
    return model.model_copy(update={"accuracy": accuracy, "heard": model.heard[: sum(units)]})


def test_a_model_that_misses_every_rare_state_4_is_not_called_fit(model):
    common = [60, 0, 0, 0], [0, 30, 0, 0], [0, 0, 20, 0]
    assert "fit for use" in summary(scored(model, *common, [0, 0, 0, 5]))[0]
    assert "mistakes that matter" in summary(scored(model, *common, [0, 0, 5, 0]))[0]


def test_four_right_answers_do_not_make_a_model_fit(model):
    few = scored(model, [2, 0, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 2])
    assert "too few recordings" in summary(few)[0]


def test_a_state_heard_in_one_group_is_not_blamed_on_its_labels(labels):
    rows = [
        LabelledRow(each.path, each.state, group="one day" if each.state == 3 else None)
        for each in labels
    ]
    training = train(rows, window_s=4)
    assert all(each.verdict.state != 3 for each in training.held_out)
    assert "not tested on state 3" in training.summary[0]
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
    copies = [
        LabelledRow(shutil.copy(once[0].path, tmp_path / f"{n}.wav"), State(1)) for n in range(3)
    ]
    evaluation = evaluate(model, once + copies)
    assert evaluation.scores.units == evaluate(model, once).scores.units
    assert "3 of these 6 recordings repeat" in " ".join(evaluation.notes)


def test_copies_do_not_settle_a_healthy_only_model(labels):
    five = [(each.path, None) for each in labels[:5]]
    assert learn_baseline(five * 2, machine="mill").provisional


def test_a_recording_that_is_left_out_does_not_lower_the_rate(labels, tmp_path):
    soundfile.write(tmp_path / "dead.wav", np.zeros(8000), 1000)
    rows = [labels[0], labels[-1]]
    training = train([*rows, LabelledRow(tmp_path / "dead.wav", State(1))])
    assert training.model.id == train(rows).model.id
    assert "dead.wav: The microphone heard nothing" in training.notes[0]


def test_the_state_with_most_conditions_does_not_win_for_lack_of_held_out_groups(tmp_path):
    rng, times_s, rows = np.random.default_rng(0), np.arange(8000) / 4000, []
    for index, state in enumerate([1] * 5 + [2] * 5):
        hum, whine = (np.sin(2 * np.pi * pitch_hz * times_s) for pitch_hz in (100, 700))
        sound = 0.02 * rng.normal(size=8000) + 0.05 * hum + 0.004 * state**2 * whine
        soundfile.write(path := tmp_path / f"{index}.wav", sound, 4000)
        load = f"load {index}" if state == 1 else None
        rows.append(LabelledRow(path, State(state), group=f"state {state}", condition=load))
    model = train(rows).model
    assert [classify(model, row.path).state for row in rows] == [row.state for row in rows]
