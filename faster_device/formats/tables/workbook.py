"""This module reads a spreadsheet's own file as sheets of text cells.

A workbook of a few kilobytes can ask calamine for any amount of memory, and a failed allocation
ends the whole process. So this file also runs as a child process, which does the reading.
"""

import io
import json
import subprocess
import sys
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_UNPACKED_LIMIT_MB = 150
_MEMORY_LIMIT_MB = 500
_TIME_LIMIT_S = 60
_MOST_CELLS = 3_000_000
_MOST_CHARACTERS = 30_000_000
_TOO_LARGE = "it is too large, or has a stray cell far below or beside the table"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Sheet = list[list[str]]
_Merge = tuple[tuple[int, int], tuple[int, int]]
"""A merge is given by the row and column of its first cell, and of its last."""


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_sheets(content: bytes) -> list[Sheet]:
    """This gives the visible sheets, or raises ValueError with the reason why it cannot."""
    if _unpacked_mb(content) > _UNPACKED_LIMIT_MB:
        raise ValueError(f"it unpacks to over {_UNPACKED_LIMIT_MB} MB, the limit for a workbook")
    command = [sys.executable, "-P", __file__]
    try:
        child = subprocess.run(command, input=content, capture_output=True, timeout=_TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise ValueError(_TOO_LARGE) from None
    if child.returncode:
        raise ValueError(_TOO_LARGE if b"memory" in child.stderr.lower() else "it is damaged")
    answer: list[Sheet] | str = json.loads(child.stdout)
    if isinstance(answer, str):
        raise ValueError(answer)
    return answer


def _unpacked_mb(content: bytes) -> float:
    try:
        return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist) / 1e6
    except (zipfile.BadZipFile, NotImplementedError):
        return 0


def _sheets_or_reason(content: bytes) -> list[Sheet] | str:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    ods_merges = _ods_merges(content) if b"opendocument" in content[:100] else None
    sheets, cells = [], 0
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for each in workbook.sheets_metadata:
            if each.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(each.name, load_merged_cells=ods_merges is None)
            bottom, right = sheet.end or (0, 0)
            merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges[each.name]
            cells += (bottom + 1) * (right + 1)
            cells += sum(abs(last - first) for (first, _), (last, _) in merges)
            if cells > _MOST_CELLS:
                return _TOO_LARGE
            rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            # A group or state merged down over several rows belongs to each of them.
            for (top, column), (bottom, _) in merges:
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            sheets.append(rows)
    except CalamineError as error:
        is_too_large = "limit exceeded" in str(error)
        return _TOO_LARGE if is_too_large else f"it is damaged, too large or locked ({error})"
    characters = sum(len(cell) for rows in sheets for row in rows for cell in row)
    return sheets if characters <= _MOST_CHARACTERS else _TOO_LARGE


def _ods_merges(content: bytes) -> dict[str, list[_Merge]]:
    """This finds each sheet's cells that are merged downwards, as calamine does only for Excel."""
    merges: dict[str, list[_Merge]] = defaultdict(list)
    sheet, row, column = "", 0, 0
    with zipfile.ZipFile(io.BytesIO(content)).open("content.xml") as xml:
        for event, element in ElementTree.iterparse(xml, ["start", "end"]):
            match event, element.tag.removeprefix(_ODS_TABLE):
                case "start", "table":
                    sheet, row = element.get(f"{_ODS_TABLE}name", ""), 0
                case "end", "table-cell" | "covered-table-cell":
                    repeats = _count(element, "columns-repeated")
                    rows = _count(element, "rows-spanned")
                    for at in range(column, column + repeats if rows > 1 else column):
                        merges[sheet].append(((row, at), (row + rows - 1, at)))
                    column += repeats
                case "end", "table-row":
                    row, column = row + _count(element, "rows-repeated"), 0
                    element.clear()
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        given = [limit for limit in resource.getrlimit(resource.RLIMIT_AS) if limit > 0]
        limit = min([_MEMORY_LIMIT_MB * 1_000_000, *given])
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    print(json.dumps(_sheets_or_reason(sys.stdin.buffer.read())))
