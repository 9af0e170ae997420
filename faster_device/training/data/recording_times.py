"""This module dates the recordings whose rows give no time. A file's own date is no evidence."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import TypeVar

from faster_device.formats.recordings.metadata_times import time_in_metadata
from faster_device.formats.recordings.name_times import NameTimes
from faster_device.formats.recordings.sound_files import list_files
from faster_device.formats.stick.layout import RecordingName
from faster_device.formats.tables.labels import LabelRow
from faster_device.formats.tables.table import OnNote

AnyRow = TypeVar("AnyRow", bound=LabelRow)

_LAST_EPOCH_YEAR = 2001
"""A clock that was never set counts from 1970, 1980, 2000 or 2001, or else from some New Year."""
_SAME_MOMENT = timedelta(minutes=1)


def with_times(rows: Sequence[AnyRow], zone: tzinfo, on_note: OnNote) -> list[AnyRow]:
    """Missing times come from the files' names and metadata, in `zone` if they name none."""
    undated = [row.path for row in rows if not row.recorded_at]
    names = NameTimes((path.stem for path in undated), zone)
    times, unset = {}, []
    for path in undated:
        if box_name := RecordingName.read(path.name):
            times[path] = box_name.recorded_at
            continue
        stated = [names.read(path.stem), time_in_metadata(path, zone)]
        times[path] = _best_time(*(None if _is_from_unset_clock(each) else each for each in stated))
        if any(stated) and not times[path]:
            unset.append(path)
    if names.fault and None in times.values():
        on_note(f"Some file names give no time, since {names.fault}.")
    if unset:
        on_note(
            "The recorder's clock seems not to have been set, so these count as undated: "
            f"{list_files(unset, among=undated)}."
        )
    return [row if row.recorded_at else replace(row, recorded_at=times[row.path]) for row in rows]


def _is_from_unset_clock(when: datetime | None) -> bool:
    if when is None:
        return False
    is_first_hour_of_year = (when.month, when.day, when.hour) == (1, 1, 0)
    return when.year <= _LAST_EPOCH_YEAR or is_first_hour_of_year


def _best_time(in_name: datetime | None, in_metadata: datetime | None) -> datetime | None:
    """The name's time wins, since editors rewrite metadata, unless the metadata refines it.

    It may add the time of day, or the offset from UTC.
    """
    if not in_name or not in_metadata:
        return in_name or in_metadata
    adds_clock = in_name.time() == time() and in_name.date() == in_metadata.date()
    gap_as_written = abs(in_name.replace(tzinfo=UTC) - in_metadata.replace(tzinfo=UTC))
    return in_metadata if adds_clock or gap_as_written < _SAME_MOMENT else in_name
