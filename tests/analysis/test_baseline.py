import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faster_device import classify, train
from faster_device.analysis.baseline import is_provisional, learn_baseline
from faster_device.errors import TrainingError
from faster_device.formats.tables.labels import read_labels
from faster_device.records.reading import Mark, Outcome, State
from faster_device.simulator.sound.mill import Mill
from tests.support.sound import tone, verdict_of

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("healthy") / "mill.wav" for _ in range(5)]
    for day, path in enumerate(paths):
        Mill(1, day).write(path, 15, 48_000)
    return [(path, None) for path in paths]


@pytest.fixture(scope="module")
def baseline(recordings):
    return learn_baseline(recordings, machine="mill-a")


def test_five_recordings_answer_healthy_until_the_deviation_has_grown(baseline):
    verdicts = [verdict_of(baseline, Mill(w, 40).sound(15, 48_000), 48_000) for w in (1, 2, 3, 4)]
    assert (verdicts[0].state, verdicts[0].wear) == (State.HEALTHY, None)
    assert verdicts[-1].outcome is Outcome.UNFAMILIAR
    assert np.diff([verdict.deviation for verdict in verdicts]).min() > 0
    assert baseline.marks == {Mark.PROVISIONAL_MODEL, Mark.UNHEARD_STATES}
    assert all("never heard state 2 or 3 or 4" in verdict.message for verdict in verdicts)


def test_a_squeal_above_the_analysed_rate_is_not_missed(baseline):
    sound = Mill(1, 40).sound(15, 48_000)
    verdict = verdict_of(baseline, sound + tone(14_000, 15, 48_000, 1.4 * sound.std()), 48_000)
    assert "high-pitched" in verdict.message


def test_the_box_and_the_desk_make_the_same_model(recordings, baseline, tmp_path):
    (tmp_path / "t.csv").write_text("file,state\n" + "".join(f"{p},1\n" for p, _ in recordings))
    assert train(tmp_path / "t.csv", machine="mill-a").model.id == baseline.id


@pytest.mark.parametrize(("healthy_count", "worn_count"), [(4, 1), (5, 2), (5, 3)])
def test_worn_recordings_among_the_healthy_are_left_out(
    recordings, tmp_path, healthy_count, worn_count
):
    worn, outliers = [tmp_path / f"{day}.wav" for day in range(worn_count)], []
    for day, path in enumerate(worn, start=20):
        Mill(4, day).write(path, 15, 48_000)
    given = [*recordings[:healthy_count], *((path, None) for path in worn)]
    model = learn_baseline(given, machine="mill-a", on_outlier=outliers.append)
    assert (sorted(outliers), len(model.heard)) == (worn, healthy_count)
    assert classify(model, worn[0]).outcome is Outcome.UNFAMILIAR

    (tmp_path / "t.csv").write_text("file,state\n" + "".join(f"{p},1\n" for p, _ in given))
    training = train(tmp_path / "t.csv", machine="mill-a")
    assert training.model.id == model.id
    assert sorted(note for note in training.notes if "far from" in note)[0].count(str(worn[0])) == 1


def test_two_halves_that_differ_make_no_baseline(recordings, tmp_path):
    worn = [(tmp_path / f"{day}.wav", None) for day in range(4)]
    for day, (path, _) in enumerate(worn, start=20):
        Mill(4, day).write(path, 15, 48_000)
    with pytest.raises(TrainingError, match="Only 4 of the 8 recordings sound alike"):
        learn_baseline([*recordings[:4], *worn], machine="mill-a")


def test_a_real_chainsaw_does_not_become_healthy(recordings, data):
    chainsaws = sorted(data.glob("noise/chainsaw*"))
    for chainsaw in chainsaws:
        model = learn_baseline([*recordings[:4], (chainsaw, None)], machine="mill-a")
        assert classify(model, chainsaw).state is None
    assert len(chainsaws) == 8


def test_a_copy_does_not_make_up_the_number(recordings):
    with pytest.raises(TrainingError, match="needs 5 usable recordings, not 4"):
        learn_baseline([*recordings[:4], recordings[0]], machine="mill-a")


@pytest.mark.parametrize(
    ("count", "step", "expected"),
    [
        (9, timedelta(days=1), True),
        (12, timedelta(minutes=9), True),
        (10, timedelta(hours=3), False),
    ],
)
def test_it_is_provisional_under_ten_recordings_or_from_one_day(count, step, expected):
    assert is_provisional([(NOON + i * step).date() for i in range(count)]) is expected


def test_it_needs_no_scipy():
    code = "import sys, faster_device.analysis.baseline; sys.exit('scipy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_healthy_flights_on_different_paths_are_no_outliers(data):
    labels = read_labels(data / "propellers" / "labels.csv")
    healthy, outliers = [(each.path, None) for each in labels if each.state is State.HEALTHY], []
    for first in range(4):
        learn_baseline(healthy[first::7][:5], machine="drone", on_outlier=outliers.append)
    assert outliers == []


def test_five_real_flights_tell_damaged_propellers_from_sound_ones(data):
    labels = read_labels(data / "propellers" / "labels.csv")
    five = [label for label in labels if label.state is State.HEALTHY][::7]
    model = learn_baseline([(label.path, None) for label in five], machine="drone")
    rest = [label for label in labels[::3] if label not in five]
    called_healthy = [label.state for label in rest if classify(model, label.path).state]
    assert set(called_healthy) == {State.HEALTHY}
    assert len(called_healthy) >= 0.7 * sum(label.state is State.HEALTHY for label in rest)
