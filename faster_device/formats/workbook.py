"""A spreadsheet's own file, as sheets of text cells."""

import io
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_sheets(content: bytes) -> Iterator[Iterator[list[str]]]:
    """Raises ValueError with the reason if the file cannot be read."""
    knows_merges = b"opendocument" not in content[:100]
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=knows_merges)
            rows = sheet.to_python(skip_empty_area=False)
            # A group or state merged down over several rows belongs to each of them.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if knows_merges else []:
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            yield ([_cell_text(cell) for cell in row] for row in rows)
    except CalamineError as error:
        raise ValueError(error) from error


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
