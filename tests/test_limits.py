"""The limits of docs/limits.md, each tried in a process with little memory and processor time."""

import io
import json
import os
import struct
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from scipy.io import loadmat, savemat

from faster_device import train
from faster_device.formats.settings.toml_file import load_settings
from faster_device.server.recordings import listing
from faster_device.training.matlab.config_file import to_mat
from tests.support.studio import RunningStudio

CAPPED = """
from resource import *
setrlimit(RLIMIT_AS, (2**30, 2**30))
setrlimit(RLIMIT_CPU, (20, 20))
from faster_device.__main__ import main
main()
"""


@pytest.fixture
def refusal(tmp_path):
    if sys.platform != "linux":
        pytest.skip("the caps need Linux")

    def refusal(*arguments):
        command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        [line] = (result.stdout + result.stderr).splitlines()
        assert result.returncode in (1, 2)
        assert len(line) < 1000
        return line

    return refusal


def machines(count):
    block = '[[machines]]\nid = "m{0}"\nname = "Mill 1.2.{0}, east"\ninterval_h = 1.5\n'
    return "".join(map(block.format, range(count)))


SETTINGS = {
    "over 1 MB": lambda: "#" * 1_000_001,
    "over 50,000 values": lambda: "routes = [" + "{}," * 300_000 + "]",
    "over 200 dots": lambda: "a." * 400_000 + "a = 1",
    "at most 1,000 entries": lambda: machines(1001),
    "and 48990 more": lambda: "".join(f"k{number} = 1\n" for number in range(49_000)),
    "unknown key aaa": lambda: "a" * 900_000 + " = 1",
}


@pytest.mark.parametrize("cause", SETTINGS)
def test_settings(refusal, tmp_path, cause):
    (tmp_path / "box.toml").write_text(f'data_dir = "card"\n{SETTINGS[cause]()}')
    assert cause in refusal("box", "history", "--config", "box.toml")


def test_the_largest_plant_fits_a_settings_file(tmp_path):
    ids = [f"m{number}" for number in range(1000)]
    routes = "".join(f'[[routes]]\nname = "{name}"\nmachines = {ids}\n' for name in range(20))
    (tmp_path / "box.toml").write_text(machines(1000) + routes)
    assert len(load_settings(tmp_path / "box.toml").routes[19].machines) == 1000


@pytest.mark.parametrize(
    ("layers", "cause"),
    [(3_000_000, "over 10 MB"), (2_000_000, "over 200,000 values"), (80_000, "and 159990 more")],
)
def test_a_model_file(refusal, model_path, layers, cause):
    content = json.loads(model_path.read_text()) | {"layers": [{}] * layers}
    model_path.write_text(json.dumps(content))
    assert cause in refusal("classify", model_path, "any.wav")


def test_a_model_inside_a_matlab_file(refusal, mill_table, tmp_path):
    variables = loadmat(io.BytesIO(to_mat(train(mill_table, recipe="paper", window_s=4).model)))
    own = json.loads(variables["faster_model"][0]) | {"kinds": [[]] * 2_000_000}
    kept = {name: value for name, value in variables.items() if not name.startswith("__")}
    savemat(tmp_path / "in.mat", kept | {"faster_model": json.dumps(own)}, do_compression=True)
    assert "over 200,000 values" in refusal("convert", "in.mat", "out.json")


@pytest.mark.parametrize(
    ("rate_hz", "channels", "cause"),
    [(48_000, 1, "over 6 hours"), (384_001, 1, "384000 Hz"), (48_000, 9, "8 channels")],
)
def test_a_recording(refusal, model_path, tmp_path, rate_hz, channels, cause):
    size = 2_100_000_000
    form = struct.pack(
        "<IHHIIHH", 16, 1, channels, rate_hz, rate_hz * channels * 2, channels * 2, 16
    )
    header = struct.pack("<4sI8s20s4sI", b"RIFF", 36 + size, b"WAVEfmt ", form, b"data", size)
    (path := tmp_path / "long.wav").write_bytes(header)
    os.truncate(path, len(header) + size)  # Sparse, so it takes no room.
    assert cause in refusal("classify", model_path, path)


def test_a_table(refusal, tmp_path):
    (tmp_path / "labels.csv").write_text("file,state\n" + "a.wav,1\n" * 1_000_000)
    assert "over 100,000 rows" in refusal("train", "labels.csv", "-o", "model.json")


def test_conditions(refusal, tmp_path):
    for number in range(41):
        (tmp_path / f"{number}.wav").touch()
    rows = "".join(f"{number}.wav,3,fault {number}\n" for number in range(41))
    (tmp_path / "labels.csv").write_text(f"file,state,condition\n{rows}")
    assert "41 conditions, and the limit is 40" in refusal("train", "labels.csv", "-o", "m.json")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--window 3600 --rate 96000", "at most 15,000,000 samples"),
        ("--window 4 --shift 0.01", "a hundredth of the window"),
        ("--window 4 --layers 999999,99999", "at most 2000 weights"),
    ],
)
def test_training_options(refusal, mill_table, options, cause):
    assert cause in refusal("train", mill_table, "-o", "model.json", *options.split())


def test_the_studio_refuses_a_folder_of_too_many_files(tmp_path, stack):
    (folder := tmp_path / "sounds").mkdir()
    for number in range(listing.MOST_FILES + 1):
        (folder / f"{number}.wav").touch()
    assert "over 20,000 files" in RunningStudio(tmp_path / "studio", stack).open(folder)


def test_the_studio_refuses_too_large_an_upload_unread(tmp_path, stack):
    server = HTTPConnection(urlsplit(RunningStudio(tmp_path, stack).url).netloc)
    stack.callback(server.close)
    server.request("PUT", "/uploads/1", headers={"Content-Length": "32000001"})
    assert server.getresponse().status == 413
