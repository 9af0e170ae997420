"""A model is called fit for use only on a test that could have shown otherwise."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import soundfile

from faster_device import classify, evaluate, train
from faster_device.analysis.judging.model import load_model
from faster_device.formats.tables.labels import LabelledRow, read_labels, write_labels
from faster_device.records.reading import Mark, State
from faster_device.training.reporting.fitness import fitness_of


@pytest.fixture(scope="module")
def labels(mill_table):
    return read_labels(mill_table)


def cut_into_clips(labels, folder, name_of):
    """Cut four healthy recordings into clips, and file one recording under each state."""
    for state, source in zip(State, labels, strict=False):
        sound, rate_hz = soundfile.read(source.path)
        (place := folder / str(state.value)).mkdir()
        for second in range(8):
            clip = sound[second * rate_hz : (second + 1) * rate_hz]
            soundfile.write(place / name_of(state, second), clip, rate_hz)
    return folder


@pytest.mark.parametrize("gap", [timedelta(minutes=5), timedelta(days=1)])
def test_a_state_heard_in_one_sitting_is_untested(labels, tmp_path, gap):
    def name_of(state, second):
        when = datetime(2026, 3, 1, 23, 59, 56, tzinfo=UTC) + (state - 1) * gap
        return f"{when + timedelta(seconds=second):%Y%m%d_%H%M%S}.WAV"

    training = train(cut_into_clips(labels, tmp_path, name_of))
    assert training.summary[0].startswith("Do not rely on this model")
    assert "State 4: not tested" in training.summary[-1]
    assert training.model.accuracy is None


def test_with_no_sign_of_independence_the_first_sentence_says_so(faster, labels, tmp_path):
    write_labels(
        table := tmp_path / "t.csv", [LabelledRow(each.path, each.state) for each in labels]
    )
    headline, remedy, *_ = faster("train", table, "-o", tmp_path / "m.json").stdout.splitlines()
    assert headline.startswith("Do not rely on this model: nothing shows that its recordings are")
    assert "recorded_at" in remedy
    model = load_model(tmp_path / "m.json")
    assert (model.accuracy.right, model.marks) == (24, {Mark.UNTRUSTED_MODEL})
    assert "cannot be trusted: nothing shows" in classify(model, labels[0].path).message
    assert evaluate(model, table).notes[0].startswith("Nothing shows")


def test_clips_of_no_known_sitting_do_not_settle_a_healthy_only_model(labels):
    healthy = [replace(each, state=State.HEALTHY) for each in labels[:10]]
    settled = train(healthy)
    assert (settled.model.provisional, fitness_of(settled.model).tone) == (False, "plain")
    assert 'cannot say "Service now"' in settled.summary[0]
    unproven = train([replace(each, group=None) for each in healthy])
    assert unproven.model.provisional
    assert "nothing shows" in unproven.summary[0].split(".")[0]


@pytest.mark.parametrize("unit", ["cycle", "group"])
def test_strays_are_named_and_learnt_but_leave_the_test_as_it_was(labels, unit):
    placed = [
        LabelledRow(each.path, each.state, **{unit: "abc"[index % 3]})
        for index, each in enumerate(labels[1:-1])
    ]
    strays = [
        LabelledRow(labels[0].path, State.SERVICE_NOW),
        LabelledRow(labels[-1].path, State.HEALTHY),
    ]
    alone, mixed = train(placed), train(placed + strays)
    assert mixed.held_out == alone.held_out
    assert (mixed.model.accuracy.held_out_by, mixed.recordings) == (unit, 24)
    assert f"Left out of the test for lack of a {unit}" in mixed.notes[0]
    assert all(each.path.name in mixed.notes[0] for each in strays)


def test_a_test_of_a_few_does_not_vouch_for_a_model_of_many(labels):
    few = [
        each if index % 6 < 2 else replace(each, group=None) for index, each in enumerate(labels)
    ]
    training = train(few)
    assert "16 of its 24 recordings could not be in the test" in training.summary[0]
    assert Mark.UNTRUSTED_MODEL in training.model.marks


@pytest.mark.parametrize("unheard", list(State))
def test_the_headline_names_what_a_model_cannot_say(labels, unheard):
    training = train([each for each in labels if each.state is not unheard])
    assert f'cannot say "{unheard.words}", because it has heard no' in training.summary[0]
    assert f"State {unheard.value}: not tested" in training.summary[2]
    assert fitness_of(training.model).tone == "warning"


def test_state_4_from_one_sitting_is_not_tested(labels):
    training = train([replace(each, group="x") if each.state == 4 else each for each in labels])
    assert "care: it was not tested on state 4" in training.summary[0]
    assert "State 4: not tested" in training.summary[2]
    assert (training.model.accuracy.recordings, training.model.accuracy.missed_4s) == (18, None)
    assert training.model.marks == {Mark.UNHEARD_STATES}


def test_evaluate_counts_no_mistakes_that_it_could_not_have_seen(
    faster, labels, model_path, tmp_path
):
    write_labels(table := tmp_path / "t.csv", labels[:6])
    text = faster("evaluate", model_path, table).stdout
    assert "State 4: not tested. Faulty but called healthy: not tested." in text
    assert "missed" not in text
    scores = json.loads(faster("evaluate", model_path, table, "--json").stdout)
    assert (scores["missed_4s"], scores["false_healthy"], scores["right"]) == (None, None, 6)


def test_a_stored_model_tested_by_recording_keeps_its_marks_but_is_not_called_fit(root):
    model = load_model(root / "tests/samples/0.1.0/models/auto.json")
    assert model.marks == {Mark.SIMULATED}
    assert "care: its file does not show" in fitness_of(model).headline


def test_groups_that_divide_one_sitting_do_not_make_a_model_fit(labels):
    noon = datetime(2026, 3, 1, 12, tzinfo=UTC)
    assert train(labels).summary[0] == "This model is fit for use."
    headline = train([replace(each, recorded_at=noon) for each in labels]).summary[0]
    assert headline.startswith("Use this model with care: it is untested on another sitting")
