"""This module reads the times that recorders, phones and apps write into file names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from faster_device.formats.dates import TimeColumn

# 20260301 or 2026-03-01: AudioMoth, Song Meter, Voice Memos, Android, WhatsApp and OBS.
_YEAR_FIRST = (
    re.compile(r"(?<!\d)((?:19|20)\d\d)(\d\d)(\d\d)(?=\D|$|\d{4}(?:\d\d|\d{5})?(?!\d))"),
    re.compile(r"(?<!\d)((?:19|20)\d\d)(?=-\d\d?-|_\d\d?_|\.\d\d?\.).(\d\d?).(\d\d?)(?!\d)"),
)
# 260301, before a time or a file number: Zoom, Tascam, Sony, Olympus and Samsung.
_SHORT_YEAR_FIRST = re.compile(r"(?<!\d)([0-3]\d)(\d\d)(\d\d)(?=[-_ ]T?\d{3,6}(?!\d))")
_TIME_AND_NUMBER = re.compile(r"(?:[01]\d|2[0-3])[0-5]\d[0-5]\d[-_ ]T?\d{3,5}(?!\d)")
# 25-03-2026, 25 Mar 2026 or Mar 25, 2026, as people and some apps write it.
_YEAR_LAST = re.compile(
    r"""(?<!\d)
    (?: \d\d? [-_.] \d\d? [-_.]
      | \d\d? [-_. ]* [^\W\d_]{3,9} [-_. ]*
      | [^\W\d_]{3,9} [-_. ] \d\d? ,? [-_ ] )
    20\d\d (?!\d)""",
    re.VERBOSE,
)
# Seconds since 1970: in hexadecimal from older AudioMoths, and in decimal from some apps.
_HEXADECIMAL_SECONDS = re.compile(r"[5-7][0-9A-F]{7}(?![0-9A-Za-z])")
_DECIMAL_SECONDS = re.compile(r"(?<![0-9A-Za-z])(1[4-9]\d{8})(?:\d{3})?(?![0-9A-Za-z])")

_BEFORE_CLOCK = r"(?:[-_ ,.@$T]{0,3}|[_ ](?:[^\W\d_]{1,4}[_ ]){1,2})"  # Such as " at ".
_AFTER_CLOCK = r"(?!\d)(?:[\s_]?(?P<half>[AaPp])\.?[Mm](?![A-Za-z]))?(?P<offset>Z\b|\+\d{4}\b)?"
_CLOCKS = tuple(
    re.compile(_BEFORE_CLOCK + digits + _AFTER_CLOCK)
    for digits in (
        r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:\d{3})?",
        r"(?P<hour>\d\d?)[-_.:h ](?P<minute>\d\d)(?:[-_.:m ](?P<second>\d\d))?",
        # Sony's 0930 is a time and Tascam's is a file number, which seldom reaches 1000.
        r"(?P<hour>[12]\d)(?P<minute>\d\d)(?P<second>)",
    )
)


class NameTimes:
    """The names in a set decide together whether the day comes first in their dates.

    A name that gives only a day reads as midnight. One that names no offset is in `zone`.
    """

    def __init__(self, stems: Iterable[str], zone: tzinfo = UTC) -> None:
        self._zone = zone
        others = [stem for stem in stems if not self._with_year_first(stem)]
        self._year_last = TimeColumn(
            (found[0] for stem in others if (found := _YEAR_LAST.search(stem))), zone
        )
        self._short_year_fault = _doubt_about_short_years(others)
        self.fault = self._year_last.fault or self._short_year_fault
        """It says why the dates in some of the names cannot be read, if they cannot."""

    def read(self, stem: str) -> datetime | None:
        """This gives the time in one of the names, or None if it has none that can be read."""
        return (
            self._with_year_first(stem)
            or self._with_year_last(stem)
            or self._with_short_year(stem)
            or _from_seconds(stem)
        )

    def _with_year_first(self, stem: str) -> datetime | None:
        for pattern in _YEAR_FIRST:
            for found in pattern.finditer(stem):
                if day := _day(*map(int, found.groups()), zone=self._zone):
                    return _with_clock(day, stem[found.end() :])
        return None

    def _with_year_last(self, stem: str) -> datetime | None:
        if found := _YEAR_LAST.search(stem):
            with suppress(ValueError):
                if day := self._year_last.read(found[0]):
                    return _with_clock(day, stem[found.end() :])
        return None

    def _with_short_year(self, stem: str) -> datetime | None:
        if self._short_year_fault or not (found := _SHORT_YEAR_FIRST.search(stem)):
            return None
        year, month, day_of_month = map(int, found.groups())
        day = _day(2000 + year, month, day_of_month, zone=self._zone)
        return day and _with_clock(day, stem[found.end() :])


def _doubt_about_short_years(stems: Iterable[str]) -> str | None:
    """Recorders put the year first, but 150326 and 160326 are likelier a day than a year apart."""
    spellings, year_first, day_first = [], [], []
    matches = list(filter(None, map(_SHORT_YEAR_FIRST.search, stems)))
    if matches and all(_TIME_AND_NUMBER.match(each.string, each.start()) for each in matches):
        return f"{matches[0][0]!r} is ambiguous: it could be a date or a time of day"
    for found in matches:
        first, month, last = map(int, found.groups())
        if not (with_day_first := _day(2000 + last, month, first)):
            return None
        if with_year_first := _day(2000 + first, month, last):
            spellings.append(found[0])
            year_first.append(with_year_first)
            day_first.append(with_day_first)
    if spellings and max(day_first) - min(day_first) < max(year_first) - min(year_first):
        return f"the date {spellings[0]!r} is ambiguous: it could start with the year or the day"
    return None


def _day(year: int, month: int, day: int, *, zone: tzinfo = UTC) -> datetime | None:
    with suppress(ValueError):
        return datetime(year, month, day, tzinfo=zone)
    return None


def _with_clock(day: datetime, rest_of_name: str) -> datetime:
    """This adds the time of day that follows the date, if one does."""
    for found in filter(None, (pattern.match(rest_of_name) for pattern in _CLOCKS)):
        hour, zone = int(found["hour"]), day.tzinfo
        if found["half"]:
            hour = hour % 12 + (12 if found["half"].lower() == "p" else 0)
        with suppress(ValueError):
            if found["offset"] == "Z":
                zone = UTC
            elif offset := found["offset"]:
                zone = timezone(timedelta(hours=int(offset[1:3]), minutes=int(offset[3:])))
            clock = time(hour, int(found["minute"]), int(found["second"] or 0))
            return datetime.combine(day, clock, zone)
    return day


def _from_seconds(stem: str) -> datetime | None:
    if found := _HEXADECIMAL_SECONDS.match(stem):
        return datetime.fromtimestamp(int(found[0], 16), UTC)
    if found := _DECIMAL_SECONDS.search(stem):
        return datetime.fromtimestamp(int(found[1]), UTC)
    return None
