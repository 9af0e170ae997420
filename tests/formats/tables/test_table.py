import csv
import io
import zipfile
from contextlib import suppress
from datetime import UTC

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faster_device.errors import TableError
from faster_device.formats.tables.table import LIMIT_ROWS, Upload, read_table, to_csv

COLUMNS = {"key": [], "text": ["remark"]}
TEXTS = st.text("=+-@'\";,\t\n 01e/aé", max_size=8) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\r")
)


def texts(content):
    table = read_table(Upload("table", content), COLUMNS, ["key"])
    table.raise_faults()
    return [row.cells["text"] for row in table.rows]


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def workbook_of(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    return workbook


def with_part(content, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w", 8) as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part.endswith(name) else old.read(part))
    return file.getvalue()


@given(st.lists(TEXTS, max_size=4))
def test_text_reads_back_as_it_was_written(written):
    content = to_csv(["key", "text"], enumerate(written))
    assert texts(content) == [text.strip() for text in written]


@given(TEXTS, st.sampled_from(",;\t"))
def test_no_text_becomes_a_formula_in_any_locale(text, delimiter):
    lines = io.StringIO(to_csv(["key", "text"], [[1, text], [text, 1]]).decode())
    cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_numbers_stay_numbers_and_text_stays_text():
    assert to_csv("abcd", [[-3.5, "007", None, "1-2"]]).endswith(b"-3.5,'007,,'1-2\r\n")


def test_the_header_is_the_row_that_names_most_columns():
    assert texts(b"Key;to the plant\n\nRemark;KEY\nhello;1\n") == ["hello"]


def test_an_exact_heading_wins_over_one_that_means_the_same():
    assert texts(b"key,remark,text\n1,no,yes\n") == ["yes"]


@pytest.mark.parametrize("rows_before", [0, 200])
def test_a_stray_quote_does_not_swallow_the_rows_below(rows_before):
    with pytest.raises(TableError, match=f"row {rows_before + 2} opens a quote"):
        texts(b"key,text\n" + b"0,a\n" * rows_before + b'1,"loud\n2,b\n')


def test_rows_on_a_second_sheet_are_not_dropped_unnoticed():
    workbook = workbook_of([["key", "text"], [1, "a"]], [["key", "text"], [2, "b"]])
    with pytest.raises(TableError, match="2 sheets with these columns"):
        texts(saved(workbook))
    workbook.worksheets[1].sheet_state = "hidden"
    assert texts(saved(workbook)) == ["b"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"key\n" + b"1\n" * (LIMIT_ROWS + 1), "over 100,000 rows"),
        (lambda: b"key\n" + b"\n" * 2_000_000, "over 100,000 rows"),
        (lambda: b"key" + b"," * 1_000_000, "a line of over"),
        (lambda: b"k" * 20_000_001, "over 20 MB"),
    ],
)
def test_a_table_past_a_limit_is_refused(make, cause):
    with pytest.raises(TableError, match=cause):
        texts(make())


@pytest.mark.parametrize("cell", ["XFD1048576", "Z200000"])
def test_a_stray_cell_far_away_cannot_take_the_memory(cell):
    workbook = workbook_of([["key", "text"], [1, "a"]])
    workbook.worksheets[1][cell] = "x"
    with pytest.raises(TableError, match="stray cell"):
        texts(saved(workbook))


def test_a_workbook_that_unpacks_to_too_much_is_refused():
    content = saved(workbook_of([["key"]]))
    with pytest.raises(TableError, match="unpacks to over"):
        texts(with_part(content, "sheet2.xml", lambda xml: xml + b" " * 151_000_000))


WORKBOOK = saved(workbook_of([["key", "text"], [1, "a"]]))


@settings(max_examples=15)
@given(st.integers(0, 600), st.binary(max_size=3))
def test_a_damaged_workbook_is_read_or_refused(position, damage):
    content = with_part(WORKBOOK, "sheet2.xml", lambda x: x[:position] + damage + x[position + 9 :])
    with suppress(TableError):
        assert len(texts(content)) <= 1


@given(st.sampled_from([b"", b"\xff\xfe", b"key,text\n", b"key;text\r"]), st.binary())
def test_any_bytes_are_read_or_refused(start, rest):
    with suppress(TableError):
        assert len(texts(start + rest)) <= len(rest)


def test_a_file_that_is_wrong_throughout_is_not_checked_to_its_end():
    table = read_table(Upload("table", b"key\n" + b"soon\n" * 5000), COLUMNS, ["key"])
    with pytest.raises(TableError, match="Checking stopped at row 1001"):
        table.times("key", UTC)


def test_a_cell_merged_downwards_in_an_ods_file_applies_to_each_row():
    def cell(text, rows=1):
        attributes = f'office:value-type="string" table:number-rows-spanned="{rows}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        [cell("key"), gap, cell("text")],
        [cell("a"), gap, cell("merged", rows=2)],
        [cell("b"), gap, "<table:covered-table-cell/>"],
        [cell("c"), gap, "<table:table-cell/>"],
    ]
    body = f'<table:table-row table:number-rows-repeated="3">{gap}</table:table-row>'
    body += "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as ods:
        ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        ods.writestr("META-INF/manifest.xml", "<manifest/>")
        ods.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Log">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert texts(file.getvalue()) == ["merged", "merged", ""]
