"""No file that may hold sound is passed over unnamed, and no state is lost quietly."""

import shutil

import numpy as np
import pytest
import soundfile

from faster_device import FasterError, train
from faster_device.formats.tables.labels import read_labels
from faster_device.records.reading import State

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(100)


@pytest.fixture
def folder(mill_table, tmp_path):
    """States 1 to 3 in subfolders, with an empty one for state 4. Its recordings lie outside."""
    for each in read_labels(mill_table):
        place = tmp_path / ("outside" if each.state == 4 else f"mill/{each.state.value}")
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(each.path, place)
    (tmp_path / "mill/4").mkdir()
    return tmp_path / "mill"


@pytest.mark.parametrize(
    "name",
    ["a.mp4", "a.MOV", "a.aac", "a.xyz", "take 1", "day/a.wma", ".a.wav.icloud", "a.csv", "a.zip"],
)
def test_a_state_that_cannot_be_read_stops_the_training(faster, folder, tmp_path, name):
    (path := folder / "4" / name).parent.mkdir(exist_ok=True)
    path.write_bytes(VIDEO)
    result = faster("train", folder, "-o", tmp_path / "m.json")
    assert (result.exit_code, name in result.stderr) == (1, True)
    assert not (tmp_path / "m.json").exists()


def test_every_unreadable_file_is_named(folder):
    names = [f"clip{index:02}.webm" for index in range(30)]
    for name in names:
        (folder / "2" / name).write_bytes(VIDEO)
    with pytest.raises(FasterError) as refusal:
        train(folder)
    assert [name for name in names if name not in str(refusal.value)] == []


@pytest.mark.parametrize("link", ["4/a.wav", "3/more", "service now"])
def test_a_broken_link_stops_the_training(folder, link):
    (folder / link).symlink_to("unplugged")
    with pytest.raises(FasterError, match=f"state . has {link}"):
        train(folder)


def test_a_state_of_unusable_recordings_stops_the_training(folder):
    soundfile.write(folder / "4/dead.wav", np.zeros(80_000), 12_000)
    with pytest.raises(FasterError, match=r"No recording of state 4 remains .* dead\.wav"):
        train(folder)


def test_links_are_followed_and_sound_is_read_whatever_its_suffix(folder):
    (folder / "4/linked").symlink_to(folder.parent / "outside")
    (folder / "4/loop").symlink_to(folder.parent)
    first = min((folder / "1").iterdir())
    first.rename(first.with_suffix(""))
    training = train(folder)
    assert (training.recordings, training.model.states) == (24, tuple(State))
    assert "a link to a folder that holds it: 4/loop" in training.notes[0]


def test_only_what_holds_no_sound_goes_unmentioned(faster, folder, model_path, tmp_path):
    named = [*(f"loose{n}.mkv" for n in range(5)), "faulty/b.amr", "faulty/c", "1/.d.wav"]
    silent = ["1/photo.JPG", "1/Thumbs.db", "1/._d.wav", "1/.DS_Store", "README", "4/notes.txt"]
    (folder / "faulty").mkdir()
    for name in named + silent:
        (folder / name).write_bytes(VIDEO)
    for arguments in (
        ("train", folder, "-o", tmp_path / "m.json"),
        ("evaluate", model_path, folder),
    ):
        result = faster(*arguments)
        assert result.exit_code == 0
        assert [name for name in named + silent if name.split("/")[-1] in result.stderr] == named


def test_evaluate_names_a_file_that_it_cannot_read(faster, folder, model_path):
    (folder / "4/a.webm").write_bytes(VIDEO)
    result = faster("evaluate", model_path, folder)
    assert (result.exit_code, "a.webm" in result.stderr) == (1, True)


def test_what_a_folders_table_does_not_list_is_named(folder):
    rows = "".join(f"1/{path.name},1\n" for path in (folder / "1").iterdir())
    (folder / "labels.csv").write_text(f"file,state\n{rows}")
    notes = []
    read_labels(folder, notes.append)
    assert "labels.csv does not list: 2/simulated_day006.wav" in notes[0]
    assert "3/simulated_day017.wav" in notes[0]


def test_label_lists_every_recording_with_its_recorders_time(faster, tmp_path):
    for name in ("20260105_100003.WAV", "VID_20260228_090000.mp4", "memo", ".hidden.wav"):
        (tmp_path / name).write_bytes(VIDEO)
    (tmp_path / "service-log.csv").write_text("2026-01-01\n2026-03-02\n")
    result = faster("label", tmp_path, "--time-zone", "UTC")
    table = (tmp_path / "proposed-labels.csv").read_text("utf-8-sig")
    assert "20260105_100003.WAV,1," in table
    assert "VID_20260228_090000.mp4,," in table
    assert "memo,," in table
    assert ".hidden.wav" in result.stderr
    assert 'unable to say "Service now"' in result.stdout


@pytest.mark.parametrize(
    ("name", "is_named"),
    [
        ("a.zip", True),
        ("a.aup3", True),
        ("FOUND.000/FILE0000.CHK", True),
        ("a.lnk", False),
        ("SHA256SUMS", False),
        ("@eaDir/a.wav@SynoEAStream", False),
    ],
)
def test_clutter_beside_a_states_recordings_does_not_stop_the_training(folder, name, is_named):
    (path := folder / "2" / name).parent.mkdir(exist_ok=True)
    path.write_bytes(VIDEO)
    assert len(read_labels(folder, (notes := []).append)) == 18
    assert (name.split("/")[0] in "".join(notes)) == is_named
