import json

import pytest
import soundfile

from faster_device import train
from faster_device.analysis.judging.model import load_model
from faster_device.simulator.sound.mill import Mill
from faster_device.simulator.sound.samples import write_samples

KEYS = ["file", "outcome", "state", "condition", "wear", "confidence", "deviation"]
KEYS += ["severity", "level_db", "rpm", "findings", "heard_s", "message"]


def test_the_command_and_the_python_verb_train_the_same_model(faster, mill_table, tmp_path):
    options = ["--recipe", "paper", "--window", 3, "--layers", "4,3", "--seed", 7]
    result = faster("train", mill_table, "-o", tmp_path / "m.json", *options)
    expected = train(mill_table, window_s=3, shift_s=1, layers=[4, 3], seed=7).model
    assert load_model(tmp_path / "m.json").id == expected.id
    assert f"{expected.accuracy.right} of 24 recordings" in result.stdout


def test_classify_prints_a_verdict_per_file_in_order(faster, model_path, tmp_path):
    worn, silent = tmp_path / "worn.wav", tmp_path / "silent.wav"
    Mill(4, day=900).write(worn, 6)
    soundfile.write(silent, [0.0] * 96_000, 16_000)

    result = faster("classify", model_path, worn, silent, "--json")
    objects = [json.loads(line) for line in result.stdout.splitlines()]
    assert [list(each) for each in objects] == [KEYS, KEYS]
    assert [(each["file"], each["outcome"], each["state"]) for each in objects] == [
        (str(worn), "ok", 4),
        (str(silent), "silent", None),
    ]
    assert result.exit_code == 0

    result = faster("classify", model_path, tmp_path / "gone.wav", worn)
    assert "worn.wav: 4 Service now (wear" in result.stdout.splitlines()[1]
    assert result.exit_code == 1


def test_evaluate_prints_the_matrix_and_the_papers_metrics(faster, model_path, tmp_path):
    table = write_samples(tmp_path / "later", per_state=1, duration_s=6, first_day=100)
    table.write_text(table.read_text().replace("day102.wav,3", "day102.wav,4"))
    scores = json.loads(faster("evaluate", model_path, table, "--json").stdout)
    assert scores["confusion"] == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1]]
    text = faster("evaluate", model_path, table).stdout
    assert "Right on 3 of 4 recordings (75.0%" in text
    assert "State 4: precision 1.000, recall 0.500, F1 0.667" in text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("classify {gone} a.wav", "Cannot read the model file"),
        ("classify {table} a.wav", "not a model file"),
        ("evaluate {model} {model}", "model.json"),
        ("train {table} -o {gone}/m.json", "missing or read-only"),
        ("train {table} -o {table}", "exists and is not a model"),
        ("train {table} -o {model} --recipe paper", "shorter window"),
        ("dashboard restore {model} --data {gone}" + "g" * 300, "File name too long"),
        ("dashboard add-device Box! --data {gone}", "not a device id"),
        ("dashboard add-device box-9 --new-key --data {gone}", "no device box-9"),
    ],
)
def test_a_wrong_file_gets_one_line_and_nothing_is_lost(
    faster, mill_table, model_path, call, cause
):
    paths = {"table": mill_table, "model": model_path, "gone": model_path.with_name("gone")}
    before = mill_table.read_bytes(), model_path.read_bytes()
    result = faster(*(word.format(**paths) for word in call.split()))
    [line] = result.output.splitlines()
    assert (result.exit_code, cause in line) == (1, True)
    assert (mill_table.read_bytes(), model_path.read_bytes()) == before


@pytest.mark.parametrize(
    "call", ["nonesuch", "classify m.json", "train t -o m --layers x", "train t -o m --window 0"]
)
def test_a_wrong_call_exits_with_2(faster, call):
    assert faster(*call.split()).exit_code == 2


def test_a_tables_problems_get_a_line_each(faster, tmp_path):
    (tmp_path / "labels.csv").write_text("file,state\na.wav,1\nb.wav,2\n")
    heading, *rows = faster("train", tmp_path, "-o", tmp_path / "m.json").output.splitlines()
    assert "has 2 problems" in heading
    assert rows == ["  row 2: there is no file a.wav", "  row 3: there is no file b.wav"]
