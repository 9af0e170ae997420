"""A reading as a database row, which the box and the dashboard keep under the same names."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from faster_device.reading import Mark, Outcome, Reading, State, Verdict


def read_reading(row: Mapping[Any, Any]) -> Reading:
    verdict = Verdict(
        Outcome(row["outcome"]),
        row["state"] and State(row["state"]),
        wear=row["wear"],
        confidence=row["confidence"],
        message=row.get("message"),  # It is not sent, so only the box has it.
    )
    return Reading(
        id=row["id"],
        recording_id=row["recording_id"],
        device=row["device"],
        machine=row["machine"],
        counter=row["counter"],
        recorded_at=read_time(row["recorded_at_s"]),
        model_id=row["model_id"],
        verdict=verdict,
        marks=read_marks(row["marks"]),
    )


def write_time(when: datetime | None) -> int | None:
    return None if when is None else int(when.timestamp())


def read_time(seconds: int | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def write_marks(marks: frozenset[Mark]) -> str:
    return " ".join(sorted(marks))


def read_marks(text: str) -> frozenset[Mark]:
    return frozenset(map(Mark, text.split()))
