import unicodedata
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import TableError
from faster_device.formats.tables.cells import read_state
from faster_device.formats.tables.label_updates import update_labels
from faster_device.formats.tables.labels import (
    LabelRow,
    read_label_rows,
    read_labels,
    write_labels,
)
from faster_device.records.reading import State

CLEAN = "file,state,group\nsub/a.wav,1,x\nmoulin é.wav,4,y\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/a.wav", "moulin é.wav"):
        (tmp_path / name).touch()
    return tmp_path / "labels.csv"


def summary(table):
    return [(label.path.name, label.state, label.group) for label in read_labels(table)]


EXPECTED = [("a.wav", 1, "x"), ("moulin é.wav", 4, "y")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_spreadsheet_may_save_in_any_locale(table, encoding, delimiter):
    table.write_bytes(CLEAN.replace(",", delimiter).replace("\n", "\r\n").encode(encoding))
    assert summary(table) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Mill A, spring\n\n" + CLEAN + ",,\n\n",
        "Notes, GROUP , State ,File\nhi, X , 1.0 , sub\\a.wav\n,y,Service now,moulin é.wav",
        'sep=;\nfile;state;group\n"sub/a.wav";1,0;x\nmoulin é.wav;4 service now;y',
        unicodedata.normalize("NFD", CLEAN),
        CLEAN + CLEAN,
    ],
)
def test_a_table_may_be_typed_loosely(table, text):
    table.write_text(text, encoding="utf-8")
    assert summary(table) == EXPECTED


def test_group_names_that_look_alike_are_one_group(table):
    table.write_text(CLEAN.replace(",x", ",Day\xa01").replace(",y", ",day  1"), encoding="utf-8")
    assert [group for *_, group in summary(table)] == ["day 1", "day 1"]


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(table):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in [[], ["file", "state", "group"], ["sub/a.wav", 1, 7], ["moulin é.wav", 4.0, "y"]]:
        sheet.append(row)
    workbook.save(table.with_suffix(".XLSX"))
    assert summary(table.with_suffix(".XLSX")) == [("a.wav", 1, "7"), EXPECTED[1]]


def test_a_merged_cell_applies_to_each_of_its_rows(table):
    workbook = openpyxl.Workbook()
    for row in [["file", "state", "group"], ["sub/a.wav", 1, "x"], ["moulin é.wav", 4]]:
        workbook.active.append(row)
    workbook.active.merge_cells("C2:C3")
    workbook.save(table.with_suffix(".xlsx"))
    assert [group for *_, group in summary(table.with_suffix(".xlsx"))] == ["x", "x"]


def test_all_faults_are_listed_at_once_with_their_rows(table):
    table.write_text(
        "file,state\nsub/a.wav,1\n\ngone.wav,2\nsub/a.wav,5\nsub/a.wav,2\nsub/a.wav,\n"
    )
    expected = (
        "row 4: there is no file gone.wav; row 5: the state '5' .*; "
        "row 6: a.wav is labelled differently in row 2\\. "
    )
    with pytest.raises(TableError, match=expected):
        read_labels(table)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row"),
        (b"name,class\na.wav,1\n", "no header row with the columns 'file' and 'state'"),
        (b"file,state\nsub/a.wav,2,5\n", "row 2: it has more cells than the header"),
        (b"file,state\n", "lists no recordings"),
        (b"file,state,state\nsub/a.wav,1,2\n", "two columns named state"),
        (b"file,state\nsub/a.wav,2.5\n", "'2.5' is not 1 to 4"),
        ("file,state\nшил.wav,1\n".encode("cp1251"), "save the table as CSV UTF-8"),
        (b"\xff\xfe\x00", "not a readable table"),
    ],
)
def test_a_wrong_table_names_its_cause(table, content, cause):
    table.write_bytes(content)
    with pytest.raises(TableError, match=cause):
        read_labels(table)


def test_every_column_reads_back(table):
    when = datetime(2026, 3, 25, 14, 30, tzinfo=ZoneInfo("Asia/Tokyo"))
    (table.parent / "=1.wav").touch()
    rows = [
        LabelRow(table.parent / "=1.wav", State.WORN, "007", "m", "Bearing", when, "2", "0" * 24),
        LabelRow(table.parent / "sub/a.wav", None, note="-3 dB; =loud"),
    ]
    write_labels(table, rows)
    assert read_label_rows(table) == rows == read_label_rows(table.parent)


def test_blank_states_are_left_out_with_a_note(table):
    table.write_text("file,state\nsub/a.wav,\nmoulin é.wav,4\ngone.wav,\n", encoding="utf-8")
    notes = []
    assert [label.state for label in read_labels(table, notes.append)] == [4]
    assert notes == ["Left out 2 of 3 recordings for lack of a state: a.wav, gone.wav"]


def test_a_condition_has_one_spelling_one_state_and_a_limit(table):
    rows = "file,state,condition\nsub/a.wav,3,Bad  bearing\nmoulin é.wav,{},{}\n"
    table.write_text(rows.format(3, "bad bearing"), encoding="utf-8")
    assert len({label.condition for label in read_labels(table)}) == 1
    for state, name, cause in [(4, "BAD bearing", "state 3 in row 2"), (3, "x" * 33, "over 32")]:
        table.write_text(rows.format(state, name), encoding="utf-8")
        with pytest.raises(TableError, match=cause):
            read_labels(table)


@pytest.mark.parametrize(
    "name",
    ["SUB\\A.WAV", ".\\sub\\a.wav", '"""C:\\Users\\me\\{}\\sub\\a.wav"""', "sub/../sub/a.wav"],
)
def test_a_path_from_windows_finds_its_file(table, name):
    table.write_text(f"file,state\n{name.format(table.parent.name)},1\nsub/._a.wav,1\n")
    assert [label.path.resolve() for label in read_labels(table)] == [table.parent / "sub/a.wav"]


def test_a_folder_with_a_subfolder_per_state_needs_no_table(tmp_path):
    names = ["1/a.WAV", "1/._a.WAV", "1/a.txt", "2_early_wear/may/b.flac", "Worn/c.mp3"]
    for name in [*names, "4 - Service now/d.ogg", "unsorted/e.wav", "f.wav", ".Trashes/1/g.wav"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    states = {row.path.stem: row.state for row in read_label_rows(tmp_path)}
    assert states == {"a": 1, "b": 2, "c": 3, "d": 4, "e": None, "f": None}


def test_a_folder_with_two_tables_is_not_guessed_at(table):
    table.write_text(CLEAN, encoding="utf-8")
    table.with_suffix(".xlsx").touch()
    with pytest.raises(TableError, match=r"both labels\.csv and labels\.xlsx"):
        read_labels(table.parent)


def test_an_export_keeps_what_a_person_typed(table):
    table.write_text("file;state;group;Heard by\nsub/a.wav;2;x;night shift\n")
    new = [table.parent / "sub/a.wav", table.parent / "moulin é.wav"]
    update_labels(table, [LabelRow(path, State.WORN, machine="m") for path in new], {})
    assert summary(table) == [("a.wav", 2, "x"), ("moulin é.wav", 3, None)]
    assert "night shift" in table.read_text(encoding="utf-8")


@pytest.mark.parametrize(("typed", "expected"), [("3", 4), ("2", 2), ("", None)])
def test_a_new_label_on_the_box_replaces_only_the_boxs_own(table, typed, expected):
    update_labels(table, [LabelRow(table.parent / "sub/a.wav", State.WORN)], {})
    table.write_bytes(table.read_bytes().replace(b"a.wav,3", f"a.wav,{typed}".encode()))
    update_labels(table, [LabelRow(table.parent / "sub/a.wav", State.SERVICE_NOW)], {})
    assert read_label_rows(table)[0].state == expected


@pytest.mark.parametrize("text", ["-1", "1 worn", "12", "1-2", "0", "not worn", "2?"])
def test_a_doubtful_state_is_refused(text):
    with pytest.raises(ValueError, match="is not 1 to 4"):
        read_state(text)


@given(st.lists(st.sampled_from([*',,;\n\n"14/\\\0é', "a.wav", "..", "C:", "2026-03-01"])))
def test_any_table_gives_labels_of_real_files_or_a_reason(tmp_path_factory, pieces):
    table = tmp_path_factory.getbasetemp() / "any.csv"
    table.with_name("a.wav").touch()
    table.write_text("file,state,recorded_at\na.wav,1\n" + "".join(pieces), encoding="utf-8")
    with suppress(TableError):
        assert all(label.path.is_file() for label in read_labels(table))


def test_a_folders_table_outranks_its_subfolders_in_any_form(tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "a.wav").touch()
    (tmp_path / "Labels.TSV").write_text("file\tstate\n1/a.wav\t3\n")
    assert [label.state for label in read_labels(tmp_path)] == [3]


@pytest.mark.parametrize("heading", ["Date", "Recorded on", "Timestamp", "recorded at (local)"])
def test_the_usual_headings_for_a_time_are_understood(table, heading):
    table.write_text(f"File name,State (1-4),{heading}\nsub/a.wav,2,2026-03-25 14:30\n")
    [label] = read_labels(table)
    assert (label.state, label.recorded_at.hour) == (2, 14)


def test_a_heading_that_names_utc_outranks_the_zone(table):
    table.write_text("file,Recorded (UTC)\nsub/a.wav,2026-03-25 14:30\n")
    [row] = read_label_rows(table, ZoneInfo("Asia/Tokyo"))
    assert row.recorded_at.isoformat() == "2026-03-25T14:30:00+00:00"


@pytest.mark.parametrize(
    ("heading", "meant"),
    [
        ("recoded_at", "recorded_at"),
        ("Gruop", "group"),
        ("Cycles", "cycle"),
        ("Maschine", "machine"),
        ("Konditions", None),
    ],
)
def test_a_misspelt_heading_is_refused_and_any_other_is_named(table, heading, meant):
    table.write_text(f"file,state,{heading}\nsub/a.wav,1,x\n")
    if meant:
        with pytest.raises(TableError, match=f"'{heading}' that may mean {meant}"):
            read_labels(table)
    else:
        read_labels(table, (notes := []).append)
        assert notes == [f"{table}: ignored the column '{heading}'."]


def test_columns_of_a_plants_own_are_no_misspellings(table):
    own = ["Recorded by", "Rate", "Data", "Status", "Tone", "Size", "Recording", "Machine name"]
    table.write_text(f"file,state,machine id,{','.join(own)}\nsub/a.wav,1,m1{',x' * len(own)}\n")
    [label] = read_labels(table, (notes := []).append)
    assert label.machine == "m1"
    assert all(heading in notes[0] for heading in own)
