"""The history is a table of all the box's own readings, void and superseded ones included."""

from collections.abc import Iterator

from faster_device.appliance.card.box import Box
from faster_device.appliance.storage.results import read_recordings, settle
from faster_device.formats.rows import write_marks, write_verdict
from faster_device.formats.tables.table import csv_lines
from faster_device.records.reading import BAND_COLUMNS
from faster_device.records.standing import Standing
from faster_device.records.timeline import as_moved

_PAGE = 1000
_STATUS_WORDS = {Standing.VOID: "undone"}
_MEASURES = (
    *("outcome", "state", "condition", "wear", "confidence", "deviation"),
    *("disturbed_share", "stopped_share"),
)
_SEVERITY = ("severity", "level_db", "rpm")
_COLUMNS = (
    *("recorded_at", "machine", "status", *_MEASURES, "marks", "notes", "label"),
    *("device", "model_id", "id", "recording_id", "file"),
    *BAND_COLUMNS,
    *_SEVERITY,
    "findings",
)


def history_lines(box: Box, machine: str | None = None) -> Iterator[str]:
    """The oldest recording comes first, and times are in the site's zone."""
    return csv_lines(_COLUMNS, (cells for cells in _rows(box) if machine in (None, cells[1])))


def _rows(box: Box) -> Iterator[list[object]]:
    zone, page = box.settings.running.zone, "FROM recordings WHERE counter BETWEEN ? AND ?"
    for first in range(0, box.store.last_counter() + 1, _PAGE):
        span = first, first + _PAGE - 1
        rows = box.database.query(f"SELECT * {page} ORDER BY counter", *span)
        stored = box.table.about(f"SELECT id {page}", *span)
        notes = {each.record.id: "; ".join(each.notes) for each in stored}
        settled = settle(each.record for each in stored)
        for recording in (each for each in read_recordings(rows, stored) if each.id in settled):
            for made in settled[recording.id].readings:
                standing = settled[recording.id].standing_of(made)
                reading = as_moved(made, recording.machine) if standing is Standing.STANDS else made
                measures = write_verdict(reading.verdict)
                yield [
                    reading.recorded_at and reading.recorded_at.astimezone(zone),
                    reading.machine,
                    _STATUS_WORDS.get(standing, standing.value),
                    *(measures[name] for name in _MEASURES),
                    write_marks(reading.marks),
                    notes[reading.id],
                    recording.label and recording.label.value,
                    *(reading.device, reading.model_id, reading.id, recording.id, recording.file),
                    *(reading.verdict.band_levels_db or [None] * len(BAND_COLUMNS)),
                    *(measures[name] for name in _SEVERITY),
                    "; ".join(finding.text for finding in reading.verdict.findings),
                ]
