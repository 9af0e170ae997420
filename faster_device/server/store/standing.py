"""What corrections and later analyses make of a recording's readings. Pure, and blind to order."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from faster_device.records.reading import Outcome

Columns = Mapping[Any, Any]

HIGHEST_SEVERITY = 63
_UNFAMILIAR_SEVERITY = 34  # Between states 3 and 4.


class Standing(StrEnum):
    STANDS = "stands"
    SUPERSEDED = "superseded"
    VOID = "void"


def deciding(corrections: Sequence[Columns], owner: str | None) -> Columns | None:
    """Staff have the last word. Before them, only the box that made the target has any."""
    by_staff = [each for each in corrections if each["device"] is None]
    by_owner = [each for each in corrections if each["device"] == owner]
    return max(by_staff or by_owner, key=lambda c: (c["counter"], c["arrival"]), default=None)


def settle(analyses: Sequence[Columns], corrections: Sequence[Columns]) -> dict[str, Columns]:
    """The derived columns of each of one box's readings of one recording, by reading id."""
    # The first reading is the oldest even if the box's counter has since started again.
    ordered = sorted(analyses, key=lambda a: (a["id"] != a["recording_id"], a["counter"], a["id"]))
    first = ordered[0]
    correction = deciding(corrections, first["device"])
    is_void = correction is not None and correction["moved_to"] is None
    machine = (correction and correction["moved_to"]) or ordered[-1]["sent_machine"]
    standing = ([each for each in ordered if each["sent_machine"] == machine] or ordered)[-1]
    time_s = next((a["recorded_at_s"] for a in ordered if a["recorded_at_s"] is not None), None)
    # A machine's first verdict on a recording may alarm, be it after a move. A later one adds none.
    first_here = next(a for a in ordered if a["sent_machine"] == standing["sent_machine"])
    is_as_first = first["id"] == first["recording_id"] and all(
        first_here[name] == standing[name] for name in ("outcome", "state")
    )

    def derived(analysis: Columns) -> Columns:
        stands = analysis is standing and not is_void
        fallen = Standing.VOID if is_void else Standing.SUPERSEDED
        return {
            "machine": machine,
            "recorded_at_s": time_s,
            "standing": (Standing.STANDS if stands else fallen).value,
            "severity": _severity(analysis, machine) if stands else None,
            "may_alarm": stands and is_as_first,
        }

    return {analysis["id"]: derived(analysis) for analysis in ordered}


def _severity(analysis: Columns, machine: str) -> int:
    """Nil for a reading that says nothing of the machine, as another machine's verdict does."""
    if analysis["sent_machine"] != machine:
        return 0
    if analysis["outcome"] == Outcome.UNFAMILIAR:
        return _UNFAMILIAR_SEVERITY
    return round(10 * analysis["state"]) if analysis["state"] else 0
