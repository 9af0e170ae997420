import os
import struct
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile

from faster_device.formats.tables.labels import LabelRow
from faster_device.training.data.recording_times import with_times

ZONE = ZoneInfo("Europe/Podgorica")
AT_TEN = "2026-03-01T10:00:03+01:00"
THAT_DAY = "2026-03-01T00:00:00+01:00"


def times_of(*paths, notes=None):
    rows = [LabelRow(Path(path), None) for path in paths]
    found = with_times(rows, ZONE, ([] if notes is None else notes).append)
    return [row.recorded_at and row.recorded_at.isoformat() for row in found]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20260301_100003.WAV", AT_TEN),  # AudioMoth
        ("20260301_100003T.WAV", AT_TEN),
        ("24F319055FDF2F5B_20260301_100003.WAV", AT_TEN),
        ("69A40E23.WAV", "2026-03-01T10:00:03+00:00"),
        ("S4A01234_20260301_100003.wav", AT_TEN),  # Song Meter
        ("SM3_0+1_20260301$100003.wav", AT_TEN),
        ("260301-100003.WAV", AT_TEN),  # Zoom
        ("260301-T001.WAV", THAT_DAY),
        ("260301_0012S12.wav", THAT_DAY),  # Tascam
        ("260301_0001.MP3", THAT_DAY),  # Olympus
        ("260301_2358_01.mp3", "2026-03-01T23:58:00+01:00"),  # Sony
        ("Voice 260301_100003.wav", AT_TEN),  # Samsung
        ("20260301 100003-096B2196.wav", AT_TEN),  # Voice Memos
        ("PXL_20260301_100003123.wav", AT_TEN),
        ("REC20260301100003.mp3", AT_TEN),
        ("2026_03_01_10_00_03.wav", AT_TEN),
        ("PTT-20260301-WA0007.opus", THAT_DAY),
        ("WhatsApp Ptt 2026-03-01 at 10.00.03.ogg", AT_TEN),
        ("WhatsApp Audio 2026-03-01 at 4.38.44 PM (1).ogg", "2026-03-01T16:38:44+01:00"),
        ("2026-03-01 10-00-03.flac", AT_TEN),  # OBS
        ("mill_20260301T100003Z.wav", "2026-03-01T10:00:03+00:00"),
        ("mill_20260301T100003+0530.wav", "2026-03-01T10:00:03+05:30"),
        ("1772359203000.wav", "2026-03-01T10:00:03+00:00"),
        ("mill 1 Mar 2026 10.00.03.wav", AT_TEN),
        ("Mar 1, 2026 at 10-00-03 AM.wav", AT_TEN),
        ("03-25-2026_100003.wav", "2026-03-25T10:00:03+01:00"),
        ("20260101_100003.WAV", "2026-01-01T10:00:03+01:00"),
        *(
            (name, None)
            for name in (
                *("ZOOM0001.WAV", "New Recording 12.wav", "ball_1200_00lb.wav", "6a3f09bc.wav"),
                *("1-100032-A-0.wav", "20261345_100003.wav", "00000012.wav", "motor_4_2000.wav"),
            )
        ),
    ],
)
def test_the_time_in_a_recorders_name(name, expected):
    assert times_of(name) == [expected]


@pytest.mark.parametrize(
    "names", [("01-03-2026.wav", "02-03-2026.wav"), ("150326_100003.wav", "160326_100003.wav")]
)
def test_an_ambiguous_order_is_not_guessed(names):
    notes = []
    assert times_of(*names, notes=notes) == [None, None]
    assert "is ambiguous" in notes[0]


def test_one_name_settles_the_order_for_all():
    assert times_of("01-03-2026.wav", "25-03-2026.wav")[0] == THAT_DAY


@pytest.mark.parametrize("name", ["19700101_000512.WAV", "000103-101010.WAV", "250101_0004.wav"])
def test_an_unset_clock_gives_no_time(name):
    notes = []
    assert times_of(name, notes=notes) == [None]
    assert f"not to have been set, so these count as undated: {name}" in notes[0]


def sound_file(path, chunk=None, **tags):
    with soundfile.SoundFile(path, "w", 8000, 1) as file:
        for name, text in tags.items():
            setattr(file, name, text)
        file.write(np.zeros(8000))
    if chunk:
        name, content = chunk
        body = path.read_bytes()[8:] + name + struct.pack("<I", len(content)) + content
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def bext(date_and_time):
    return b"bext", (b"M\xfchle".ljust(320, b"\0") + date_and_time).ljust(602, b"\0")


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("ZOOM0001.WAV", {"chunk": bext(b"2026-03-0110:00:03")}, AT_TEN),
        ("a.wav", {"chunk": bext(b"2026:03:0110-00-03")}, AT_TEN),
        ("a.wav", {"chunk": bext(b"")}, None),
        ("a.wav", {"chunk": (b"bext", b"cut!")}, None),
        (
            "a.wav",
            {"chunk": (b"guan", b"GUANO|Version:1.0\nTimestamp: 2026-03-01T10:00:03-04:00\n\n\n")},
            "2026-03-01T10:00:03-04:00",
        ),
        (
            "20260301_100003.WAV",
            {"comment": "Recorded at 10:00:03 01/03/2026 (UTC-3:30) by AudioMoth 24F3 at gain 2."},
            "2026-03-01T10:00:03-03:30",
        ),
        (
            "a.wav",
            {"comment": "Recorded at 10:00:03 01/03/2026 (UTC) by AudioMoth 24F3"},
            "2026-03-01T10:00:03+00:00",
        ),
        ("a.wav", {"date": "2026-03-01"}, THAT_DAY),
        ("a.flac", {"date": "2026-03-01T10:00:03"}, AT_TEN),
        ("a.ogg", {"date": "2026-03-01 10:00:03"}, AT_TEN),
        ("a.flac", {"date": "2026"}, None),
        ("a.flac", {"date": "01/03/2026"}, None),
        ("260301_0001.wav", {"chunk": bext(b"2026-03-0110:00:03")}, AT_TEN),
        ("20260301_100003.wav", {"chunk": bext(b"2026-05-0512:00:00")}, AT_TEN),
    ],
)
def test_the_time_in_metadata(tmp_path, name, metadata, expected):
    assert times_of(sound_file(tmp_path / name, **metadata)) == [expected]


@pytest.mark.parametrize(
    ("version", "frames"),
    [(3, {"TYER": "2026", "TDAT": "0103", "TIME": "1000"}), (4, {"TDRC": "2026-03-01T10:00"})],
)
def test_the_time_in_an_id3_tag(tmp_path, version, frames):
    path = sound_file(tmp_path / "a.mp3")
    body = b"".join(
        name.encode() + struct.pack(">IHB", len(text) + 1, 0, 0) + text.encode()
        for name, text in frames.items()
    )
    path.write_bytes(b"ID3" + struct.pack(">BHI", version, 0, len(body)) + body + path.read_bytes())
    assert times_of(path) == ["2026-03-01T10:00:00+01:00"]


def test_a_files_own_date_is_no_evidence_and_a_typed_time_stands(tmp_path):
    os.utime(path := sound_file(tmp_path / "a.wav"), (1772359203, 1772359203))
    assert times_of(path) == [None]
    typed = LabelRow(Path("20260301_100003.WAV"), None, recorded_at=datetime.now(UTC))
    assert with_times([typed], ZONE, print) == [typed]


@pytest.mark.parametrize(
    "names", [["100501_001.wav", "100504_001.wav"], ["2026-02_01.wav", "2026-02_02.wav"]]
)
def test_a_time_of_day_or_a_clips_number_is_not_read_as_a_date(names):
    assert times_of(*names) == [None, None]
