import unicodedata

import openpyxl
import pytest

from faster_device.formats.labels import read_labels
from faster_device.formats.table import TableError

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
        (b"name,class\na.wav,1\n", "no header row with the columns file and state"),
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
