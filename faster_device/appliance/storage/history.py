"""Every reading as CSV, the undone and the superseded included."""

import sqlite3
from collections.abc import Iterator

from faster_device.appliance.storage.box import Box
from faster_device.formats.rows import read_reading
from faster_device.formats.tables.table import csv_lines
from faster_device.records.reading import BAND_COLUMNS

_MEASURES = (
    *("outcome", "state", "condition", "wear", "confidence", "deviation"),
    *("disturbed_share", "stopped_share"),
)
_COLUMNS = (
    *("recorded_at", "machine", "status", *_MEASURES, "marks", "notes", "label"),
    *("device", "model_id", "id", "recording_id", "file"),
    *BAND_COLUMNS,
)


def history_lines(box: Box, machine: str | None = None) -> Iterator[str]:
    """Oldest recording first, with times in the site's zone."""
    zone = box.settings.running.zone

    def cells(row: sqlite3.Row) -> list[object]:
        reading = read_reading(dict(row))
        return [
            reading.recorded_at and reading.recorded_at.astimezone(zone),
            reading.machine,
            "undone" if row["is_void"] else "stands" if row["stands"] else "superseded",
            *(row[name] for name in _MEASURES),
            row["marks"],
            row["notes"].replace("\n", "; "),
            *(row[name] for name in ("label", "device", "model_id", "id", "recording_id", "file")),
            *(reading.verdict.band_levels_db or [None] * len(BAND_COLUMNS)),
        ]

    rows = (row for row in box.store.every_reading() if machine in (None, row["machine"]))
    return csv_lines(_COLUMNS, map(cells, rows))
