from datetime import UTC, datetime

import pytest

from faster_device.formats.stick.layout import RecordingName, Stick


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize("folder", ["faster", "FASTER", "box-1-stick/faster"])
def test_a_stick_is_read_in_any_letter_case_and_without_its_clutter(tmp_path, folder):
    put(tmp_path, "System Volume Information/faster/x", "__MACOSX/faster/models/fan.json")
    put(tmp_path / folder, "Settings/BOX-1.TOML", "Settings/._b.toml", "Settings/read me.txt")
    stick = Stick.at(tmp_path)
    assert stick.all_settings() == {"box-1": tmp_path / folder / "Settings/BOX-1.TOML"}
    assert stick.settings("box-1") == stick.all_settings()["box-1"]
    assert Stick.at(tmp_path / folder) == stick


def test_what_is_written_to_an_empty_stick_is_found_again(tmp_path):
    stick = Stick.at(tmp_path)
    assert (stick.boxes(), stick.all_settings(), stick.backups()) == ([], {}, {})
    put(tmp_path, stick.settings("b"), stick.box_model("b", "m"), stick.labels("m"))
    put(stick.backup("b"), "store")
    found = Stick.at(tmp_path)
    assert [*found.boxes(), *found.all_settings(), *found.backups()] == ["b"] * 3
    assert [*found.box_models("b"), *found.machine_folders()] == ["m"] * 2


@pytest.mark.parametrize("when", [None, datetime(2026, 3, 25, 14, 30, tzinfo=UTC)])
def test_a_recordings_name_says_its_id_and_time(when):
    name = RecordingName("ab" * 12, when, is_simulated=True)
    assert RecordingName.read(name.file_name(17).upper()) == name
    assert RecordingName.read("20260325_143000.wav") is None
