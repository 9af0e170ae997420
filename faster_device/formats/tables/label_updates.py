"""This module adds a box's recordings to a label table that people also type into."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from faster_device.files import has_content, write_atomically
from faster_device.formats.stick import layout
from faster_device.formats.tables.cells import read_state
from faster_device.formats.tables.labels import (
    BOX_STATE,
    COLUMNS,
    WRITTEN,
    LabelRow,
    cells_of,
    file_cell,
)
from faster_device.formats.tables.named_files import NamedFiles
from faster_device.formats.tables.table import Row, Table, read_table, to_csv


def update_labels(table: Path, rows: Iterable[LabelRow], places: Mapping[str, Path]) -> None:
    """Add a box's rows to a table. What a person typed stands, cell for cell.

    `places` has each recording on the stick by its id, so that a row can follow its file.
    """
    typed = read_table(table, COLUMNS, ["file"]) if has_content(table) else Table(table, {})
    typed.raise_faults()
    folder, files = table.parent, NamedFiles(table.parent)
    kept: list[tuple[Path, Row]] = []
    for row in typed.rows:
        name = layout.RecordingName.read(row.cells["file"])
        path = files.guess(row.cells["file"])
        if name and not path.is_file():
            place = places.get(name.id)
            if place and place.is_relative_to(folder):
                path, row.cells["file"] = place, file_cell(place, folder)
            elif place or not _says_anything(row):
                continue
        kept.append((path, row))
    lines, by_path = [row for _, row in kept], dict(kept)
    for new in rows:
        if new.path not in by_path:
            blank = Row(0, dict.fromkeys(COLUMNS, ""), [""] * len(typed.other_headings))
            lines.append(by_path.setdefault(new.path, blank))
        _fill_in(by_path[new.path].cells, new, folder)
    columns = [*WRITTEN, BOX_STATE]
    cells = ([*(row.cells[name] for name in columns), *row.other_cells] for row in lines)
    write_atomically(table, to_csv([*columns, *typed.other_headings], cells))


def _says_anything(row: Row) -> bool:
    said = (row.cells[name] for name in ("state", "group", "condition", "cycle", "note"))
    return any((*said, *row.other_cells))


def _fill_in(cells: dict[str, Any], new: LabelRow, folder: Path) -> None:
    with suppress(ValueError):
        if read_state(cells["state"]) == read_state(cells[BOX_STATE]) != new.state:
            cells["state"] = new.state
    cells[BOX_STATE] = new.state
    for name, value in zip(WRITTEN, cells_of(new, folder), strict=True):
        if name != "state":
            cells[name] = cells[name] or value
