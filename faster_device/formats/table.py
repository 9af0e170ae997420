"""Tables as spreadsheets and people save them: find the header, then give named cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from faster_device.errors import LabelError
from faster_device.formats.source import decode_text, read_bytes

LIMIT_MB = 20
LIMIT_ROWS = 100_000

_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
_SAVE_AGAIN = "Save it as CSV UTF-8 or .xlsx."


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    """The rows below the first one that names every required column."""
    content = read_bytes(path, "table", LIMIT_MB, LabelError)
    suffix = path.suffix.lower()
    try:
        if suffix in _WORKBOOK_SUFFIXES:
            grids = _sheets(content, knows_merges=suffix != ".ods")
        else:
            grids = _splittings(decode_text(content))
        for grid in grids:
            numbered = enumerate(grid, start=1)
            for _, cells in numbered:
                header = _column_names(cells)
                if set(required) <= set(header):
                    return _named_rows(path, header, [*required, *optional], numbered)
    except (csv.Error, CalamineError, UnicodeError) as error:
        raise LabelError(f"{path} is not a readable table: {error}", _SAVE_AGAIN) from error
    raise LabelError(
        f"{path} has no header row with the columns {' and '.join(required)}",
        f"Put the line {','.join(required)} above the data. {_SAVE_AGAIN}",
    )


def _splittings(text: str) -> Iterator[Iterator[list[str]]]:
    """The header shows which delimiter is right, so none has to be guessed."""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline=None)
        yield csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _sheets(content: bytes, *, knows_merges: bool) -> Iterator[Iterator[list[str]]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=knows_merges)
        rows = sheet.to_python(skip_empty_area=False)
        # A group or state merged down over several rows belongs to each of them.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if knows_merges else []:
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
        yield ([_cell_text(cell) for cell in row] for row in rows)


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column_names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _named_rows(
    path: Path, header: list[str], wanted: list[str], numbered: Iterator[tuple[int, list[str]]]
) -> list[Row]:
    if repeated := [name for name in wanted if header.count(name) > 1]:
        raise LabelError(f"{path} has two columns named {repeated[0]}", "Remove or rename one.")
    rows: list[Row] = []
    for number, cells in numbered:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise LabelError(
                f"{path}: row {number} has more cells than the header",
                "Put quotes round any value that holds the separator, or name the extra column.",
            )
        named = dict(zip(header, cells, strict=False))
        row = Row(number, {name: named.get(name, "").strip() for name in wanted})
        if any(row.cells.values()) and _column_names(cells) != header:
            rows.append(row)
        if len(rows) > LIMIT_ROWS:
            raise LabelError(f"{path} has over {LIMIT_ROWS:,} rows", "Use fewer recordings.")
    return rows
