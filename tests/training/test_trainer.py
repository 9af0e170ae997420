import shutil

import numpy as np
import pytest
import soundfile

from faster_device import classify, evaluate, train
from faster_device.errors import LabelError, TrainingError
from faster_device.formats.labels import read_labels
from tests.support.sound import fold_of, rows_of, write_table

SHORT = {"window_s": 4, "shift_s": 2}


@pytest.fixture
def rows(mill_table):
    return rows_of(read_labels(mill_table))


@pytest.fixture
def train_on(tmp_path):
    def train_on(rows, header=("file", "state", "group"), **options):
        return train(write_table(tmp_path / "t.csv", rows, header), **SHORT | options)

    return train_on


def test_the_papers_recipe_gets_95_percent_of_unseen_flights_right(data, tmp_path):
    labels, right = read_labels(data / "propellers" / "labels.csv"), 0
    for fold in range(4):
        learning, unseen = (
            write_table(tmp_path / f"{side}.csv", rows_of(chosen))
            for side, chosen in enumerate(fold_of(labels, fold))
        )
        model = train(learning, recipe="paper", window_s=10, shift_s=5).model
        right += evaluate(model, unseen).scores.right
    assert right / len(labels) >= 0.95


def test_the_seed_alone_decides_the_model(rows, train_on):
    first = train_on(rows, seed=3).model.id
    assert train_on(rows[::-1], seed=3).model.id == first
    assert train_on(rows, seed=4).model.id != first


def test_options_reach_the_model(rows, train_on):
    model = train_on(rows, rate_hz=2400, levels=4, layers=[3, 6, 2], wavelet="haar").model
    assert [len(layer.biases) for layer in model.layers] == [3, 6, 2, 1]
    assert model.band_edges_hz == (0, 75, 150, 300, 600, 1200)
    assert classify(model, rows[-1][0]).state == 4


def test_shuffled_labels_get_a_low_accuracy_because_it_is_measured_on_unheard_sound(
    model, rows, train_on
):
    states = np.random.default_rng(0).permutation([state for _, state, _ in rows])
    shuffled = train_on([(row[0], state) for row, state in zip(rows, states, strict=True)]).model
    assert shuffled.accuracy.right <= 12 < 20 <= model.accuracy.right


def test_a_copy_of_a_recording_counts_once(rows, train_on, tmp_path):
    copy = shutil.copy(rows[0][0], tmp_path / "copy.wav")
    training = train_on([*rows, (copy, 1)])
    assert training.model.id == train_on(rows).model.id
    assert "used once" in training.notes[0]
    with pytest.raises(TrainingError, match="same sound under different labels"):
        train_on([*rows, (copy, 2)])


def test_a_silent_recording_is_left_out_by_name(rows, train_on, tmp_path):
    soundfile.write(tmp_path / "dead.wav", np.zeros(80_000), 8000)
    training = train_on([*rows, (tmp_path / "dead.wav", 1)])
    assert training.recordings == len(rows)
    assert "dead.wav: The microphone heard nothing" in training.notes[0]


def test_one_recording_a_state_trains_but_claims_no_accuracy(rows, train_on):
    training = train_on([rows[0], rows[-1]])
    assert training.model.accuracy is None
    message = classify(training.model, rows[-1][0]).message
    assert "never heard state 2 or 3" in message
    assert "not measured" in message


def test_mixed_machines_are_refused_unless_asked_for(rows, train_on):
    mixed = [(path, state, f"Mill {index % 2}") for index, (path, state, _) in enumerate(rows)]
    header = ("file", "state", "machine")
    with pytest.raises(LabelError, match="mixes the machines mill-0, mill-1"):
        train_on(mixed, header)
    assert train_on(mixed, header, mix_machines=True).model.machine is None
    assert train_on(mixed[::2], header).model.machine == "mill-0"


def test_a_model_is_not_scored_on_another_machine_unless_asked_for(model, mill_table):
    other = model.model_copy(update={"machine": "fan"})
    with pytest.raises(LabelError, match="the model is for fan"):
        evaluate(other, mill_table)
    assert evaluate(other, mill_table, mix_machines=True).scores.recordings == 24


def test_a_model_no_better_than_guessing_says_so(data):
    training = train(data / "bearing-lives" / "labels.csv", window_s=0.5, shift_s=0.5)
    assert "Do not use this model" in training.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window_s": 45}, "lasts 8 s and one window needs 45 s.*--window"),
        ({"window_s": float("nan")}, "finite"),
        ({"levels": 14}, "at most 12 levels"),
        ({"wavelet": "morl"}, "discrete wavelet"),
        ({"layers": [500, 500]}, "at most 2000"),
        ({"layers": []}, "needs a hidden layer"),
        ({"rate_hz": 16_000}, "sampled at 12000 Hz"),
        ({"seed": -1}, "seed"),
        ({"layers": "5,5"}, "layers should be a"),
        ({"window_s": 0, "shift_s": None}, r"the window should be [^;]*$"),
    ],
)
def test_impossible_options_name_their_cause(rows, train_on, options, cause):
    with pytest.raises(TrainingError, match=cause):
        train_on(rows, **options)


def test_one_state_is_not_enough(rows, train_on):
    with pytest.raises(TrainingError, match="Every recording is of state 1"):
        train_on(rows[:3])
