"""Alarms that staff found to be wrong: the dashboard exports them, and the studio reviews them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime

from faster_device.formats.tables.cells import read_id, read_slug, read_state
from faster_device.formats.tables.table import Source, read_table, to_csv
from faster_device.records.reading import State
from faster_device.text import quoted


@dataclass(frozen=True)
class Finding:
    recording_id: str
    machine: str
    recorded_at: datetime | None
    state_given: State | None
    """None if the alarm was for an unfamiliar sound."""
    finding: str
    """What staff found, in words."""


_COLUMNS: dict[str, Sequence[str]] = {field.name: () for field in fields(Finding)}


def findings_to_csv(findings: Iterable[Finding]) -> bytes:
    return to_csv(list(_COLUMNS), (vars(finding).values() for finding in findings))


def read_findings(source: Source) -> list[Finding]:
    table = read_table(source, _COLUMNS, ["recording_id", "finding"])
    times = table.times("recorded_at", UTC)
    findings = []
    for row in table.rows:
        with table.checking(row):
            cells = row.cells
            if not (id_ := read_id(cells["recording_id"])):
                raise ValueError(f"{quoted(cells['recording_id'])} is not a recording's id")
            machine, state = read_slug(cells["machine"]), read_state(cells["state_given"])
            findings.append(Finding(id_, machine, times[row.number], state, cells["finding"]))
    table.raise_faults("Export the findings from the dashboard again.")
    return findings
