"""This module reads tables as people save them, and writes CSV that is safe in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from itertools import chain, compress, count, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from faster_device.errors import MOST_FAULTS_LISTED, TableError
from faster_device.formats.dates import TimeColumn
from faster_device.formats.source import read_bytes, read_text
from faster_device.formats.tables.headings import Columns, Headings
from faster_device.formats.tables.workbook import is_workbook, read_sheets
from faster_device.records.validation import list_faults
from faster_device.text import quoted

LIMIT_MB = 20
LIMIT_ROWS = 100_000

_MOST_ROWS_ABOVE_HEADER = 100
_MOST_COLUMNS = 500
_MOST_LINES = 1_100_000  # A spreadsheet may save every empty row that it has.
_LONGEST_LINE = 100_000
_MOST_FAULTS = 1000
_MOST_NAMED = 20
_IF_GARBLED = (
    "If letters look wrong here, the file is in a code page other than Windows-1252: "
    "save the table as CSV UTF-8 or .xlsx."
)
_SAVE_AGAIN = "Save it as CSV UTF-8 or .xlsx."

# A spreadsheet runs a formula wherever a cell starts, and where cells start depends on its
# locale. It also rewrites text that looks like a number or a date, such as 007, 1e5 and 1-2.
_FORMULA = r"""(?=(?:['"]|[^\S\t\r\n])*[=+@-])"""
_NUMBER = r"(?='*(?:0\d+|\d{12,}|\d+[eE]\d+|\d\d?[-/]\d\d?)$)"
_NEEDS_GUARD = re.compile(rf"(?:^|(?<=[;\t\r\n])){_FORMULA}|^{_NUMBER}")
_GUARD = re.compile(rf"(?:^|(?<=[;\t\r\n]))'{_FORMULA}|^'{_NUMBER}")

OnNote = Callable[[str], object]
"""It is told of what did not stop the reading, but which the table's author should know."""
_Grid = Iterator[list[str]]
_T = TypeVar("_T")


class NoHeaderError(TableError):
    pass


class _Grids(NamedTuple):
    """A grid is a sheet, or else a way to split the text. The header shows which is right."""

    each: list[_Grid]
    are_sheets: bool
    is_code_page: bool = False


class _Header(NamedTuple):
    known: int
    cells: list[str]
    rows_below: Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Upload:
    """This is a table that was uploaded or typed rather than saved."""

    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name


Source = Path | Upload


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]
    """It has every column that was asked for, and is empty where the table lacks one."""
    other_cells: list[str] = field(default_factory=list)
    """There is one for each of the table's `other_headings`, so that rewriting it loses none."""


class Column(NamedTuple):
    heading: str
    name: str | None
    """This is the column that the heading means, or None if it was not asked for."""
    cells: list[str]


class Table:
    """A table holds rows, and the faults found in them so far, which are reported together."""

    def __init__(
        self, source: Source, headings: Mapping[str, str], rows: Iterable[Row] = ()
    ) -> None:
        self.source = source
        self.headings = headings
        """It has the heading, as typed, of each column that the table has."""
        self.columns = frozenset(headings)
        self.is_code_page = False
        self.rows = list(rows)
        self.other_headings: list[str] = []
        self.rows_passed_over: list[Row] = []
        """These have cells in other columns only."""
        self.faults: list[tuple[int, str]] = []

    @contextmanager
    def checking(self, row: Row) -> Iterator[None]:
        """This notes a ValueError as a fault of this row, and goes on."""
        try:
            yield
        except ValueError as fault:
            self.faults.append((row.number, str(fault)))
            if len(self.faults) >= _MOST_FAULTS:
                self.raise_faults(f"Checking stopped at row {row.number}. Is this the right file?")

    def times(self, column: str, zone: tzinfo) -> dict[int, datetime | None]:
        """This gives a column of dates, by row number."""
        zone = UTC if "utc" in self.headings.get(column, "").lower() else zone
        dates = TimeColumn((row.cells[column] for row in self.rows), zone)
        times: dict[int, datetime | None] = dict.fromkeys(row.number for row in self.rows)
        for row in self.rows:
            with self.checking(row):
                times[row.number] = dates.read(row.cells[column])
        if dates.fault:
            named = (row.number for row in self.rows if repr(row.cells[column]) in dates.fault)
            self.faults.append((next(named), dates.fault))
        return times

    @property
    def ignored(self) -> dict[str, list[str]]:
        """This gives the cells of each other column that has any, by its heading."""
        columns = zip(*(row.other_cells for row in self.rows), strict=True)
        named = zip(self.other_headings, columns, strict=False)
        return {heading: list(cells) for heading, cells in named if any(cells)}

    def columns_of(self, rows: Sequence[Row], names: Collection[str]) -> list[Column]:
        """This gives the cells of `rows` in each other column, then in each column of `names`."""
        others = [
            Column(heading, None, [row.other_cells[at] for row in rows])
            for at, heading in enumerate(self.other_headings)
        ]
        return others + [
            Column(heading, name, [row.cells[name] for row in rows])
            for name, heading in self.headings.items()
            if name in names
        ]

    def tell(self, on_note: OnNote | None, consequence: str = "") -> None:
        """This says what was passed over, and which letters had to be guessed."""
        if on_note is None:
            return
        if ignored := [quoted(each) for each in self.ignored if each not in self.headings.values()]:
            columns = f"column{'s' if len(ignored) > 1 else ''} {', '.join(ignored[:_MOST_NAMED])}"
            on_note(f"{self.source}: ignored the {columns}. {consequence}".strip())
        # That a file was found shows that its name was read rightly.
        cells = (text for row in self.rows for name, text in row.cells.items() if name != "file")
        if self.is_code_page and (text := next((c for c in cells if not c.isascii()), None)):
            on_note(f"{self.source} was read as Windows-1252, giving {quoted(text)}. {_IF_GARBLED}")

    def raise_faults(self, remedy: str = "Correct or remove those rows.") -> None:
        if not self.faults:
            return
        faults = [f"row {number}: {fault}" for number, fault in sorted(self.faults)]
        if self.is_code_page and not all(fault.isascii() for fault in faults):
            remedy += f" {_IF_GARBLED}"
        error = TableError(f"{self.source}: {list_faults(faults, MOST_FAULTS_LISTED)}", remedy)
        error.source, error.faults = str(self.source), faults
        raise error


def read_table(source: Source, columns: Columns, required: Sequence[str]) -> Table:
    """This gives the rows below the header, which is the row that names the most columns."""
    names = Headings(columns)
    with _readable(source):
        grids, are_sheets, is_code_page = _grids(source)
        found = [each for grid in grids if (each := _find_header(grid, names, required))]
        best = [each for each in found if each.known == max(other.known for other in found)]
        tables = [_named_rows(source, each, names) for each in (best if are_sheets else best[:1])]
    if len(filled := [table for table in tables if table.rows or table.faults]) > 1:
        raise TableError(
            f"{source} has {len(filled)} sheets with these columns",
            "Put all rows on one sheet, and delete or hide the others.",
        )
    if tables:
        table = (filled or tables)[0]
        table.is_code_page = is_code_page
        return table
    plural = "s" if len(required) > 1 else ""
    raise NoHeaderError(
        f"{source} has no header row with the column{plural} {' and '.join(map(quoted, required))}",
        f"Put the heading{plural} above the data, within the first {_MOST_ROWS_ABOVE_HEADER} rows.",
    )


def read_lines(source: Source) -> list[str]:
    """This reads a list without a header, and runs each row's cells together."""
    with _readable(source):
        rows = _within_limit(source, chain.from_iterable(_grids(source).each[:1]))
        return [", ".join(cell.strip() for cell in cells if cell.strip()) for cells in rows]


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """This yields CSV by the line. Text is guarded so that it stays text, but numbers are not."""
    yield "\ufeff"  # Without it, Excel reads UTF-8 as the local code page.
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([header], rows):
        writer.writerow(map(_written, row))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    return "".join(csv_lines(header, rows)).encode(errors="replace")


def _written(cell: object) -> object:
    if isinstance(cell, str):
        return _NEEDS_GUARD.sub("'", cell.strip())
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return cell.isoformat(timespec="seconds") if isinstance(cell, datetime) else cell


@contextmanager
def _readable(source: Source) -> Iterator[None]:
    try:
        yield
    except (csv.Error, ValueError) as error:
        raise TableError(f"{source} is not a readable table: {error}", _SAVE_AGAIN) from error


def _grids(source: Source) -> _Grids:
    if isinstance(source, Path):
        content = read_bytes(source, "table", LIMIT_MB, TableError)
    elif len(content := source.content) > LIMIT_MB * 1_000_000:
        raise ValueError(f"it is over {LIMIT_MB} MB, the limit for a table")
    if is_workbook(content):
        return _Grids([iter(sheet) for sheet in read_sheets(content)], are_sheets=True)
    text, is_code_page = read_text(content)
    if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        raise ValueError(f"it has over {LIMIT_ROWS:,} rows")
    lines = io.StringIO(text, newline=None).readlines()
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise ValueError(f"it has a line of over {_LONGEST_LINE:,} characters")
    return _Grids([_split(lines, delimiter) for delimiter in ",;\t|"], False, is_code_page)


def _split(lines: list[str], delimiter: str) -> _Grid:
    # A quote that is never closed swallows every later row, and so the empty line added here.
    reader = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        if cells and reader.line_num > len(lines):
            raise ValueError(f'row {number} opens a quote (") that is never closed')
        yield cells


def _within_limit(source: Source, rows: Iterable[_T]) -> Iterator[_T]:
    for number, row in enumerate(rows, start=1):
        if number > LIMIT_ROWS:
            raise TableError(f"{source} has over {LIMIT_ROWS:,} rows", "Split it, or use fewer.")
        yield row


def _find_header(grid: _Grid, names: Headings, required: Sequence[str]) -> _Header | None:
    top: list[list[str]] = []
    broken = None
    try:
        top.extend(islice(grid, _MOST_ROWS_ABOVE_HEADER))
    except (csv.Error, ValueError) as error:  # It matters only if this is the right splitting.
        broken = error
    best = None
    for number, cells in enumerate(top, start=1):
        known = {names.column_of(cell) for cell in cells[:_MOST_COLUMNS] if cell} - {None}
        if known >= set(required) and (best is None or len(known) > best.known):
            best = _Header(len(known), cells, enumerate(chain(top[number:], grid), number + 1))
    if best and broken:
        raise broken
    return best


def _named_rows(source: Source, found: _Header, names: Headings) -> Table:
    headings = found.cells
    try:
        places = names.places([heading.strip() for heading in headings])
    except ValueError as doubt:
        raise TableError(f"{source} {doubt}", "Correct its heading, or rename it.") from None
    header = {name: headings[place].strip() for name, place in places.items()}
    table = Table(source, header)
    filled = list(_within_limit(source, (row for row in found.rows_below if any(row[1]))))
    used = {at for _, cells in filled for at in compress(range(len(headings)), cells)}
    others = sorted({*compress(count(), map(str.strip, headings)), *used} - {*places.values()})
    table.other_headings = [headings[at].strip() or f"no. {at + 1}" for at in others]
    empty = dict.fromkeys(names.columns, "")
    for number, cells in filled:
        named = {name: cells[at].strip() for name, at in places.items() if at < len(cells)}
        if any(cell.strip() for cell in cells[len(headings) :]):
            fault = "it has more cells than the header; quote any value that holds the separator"
            table.faults.append((number, fault))
        elif named != header:
            text = {name: _GUARD.sub("", cell) for name, cell in named.items() if "'" in cell}
            rest = [_GUARD.sub("", cells[at].strip()) if at < len(cells) else "" for at in others]
            rows = table.rows if any(named.values()) else table.rows_passed_over
            rows.append(Row(number, empty | named | text, rest))
    return table
