"""This module reads dates and times as people and spreadsheets spell them, by the column."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import Enum
from zoneinfo import ZoneInfo

FIRST_YEAR, LAST_YEAR = 1990, 2089

_LONGEST_TEXT = 80
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_WRITE_AS_ISO = "write it like 2026-03-25 or 2026-03-25 14:30"

# In English, German, French, Spanish, Italian, Portuguese and Dutch. A word is any start of one.
_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_FILLER = re.compile(
    r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b|(?<=\d)(st|nd|rd|th|er)\b"
    r"|\b(of|de|at|um|uhr)\b|[年月日]"
)
_TIME = re.compile(
    r"""(?<=[\s_t,])(?P<hour>\d\d?)
    (?:[:.h-](?P<minute>\d\d)(?:[:.-](?P<second>\d\d)(?:[.,]\d+)?)?|(?=\s?[ap]\.?\s?m))
    \s?(?:(?P<half>[ap])\.?\s?m\.?)?
    \s?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?\s?$""",
    re.VERBOSE,
)


class _Order(Enum):
    """An order says where the year, the month and the day stand among three numbers."""

    DAY_FIRST = (2, 1, 0)
    MONTH_FIRST = (2, 0, 1)
    YEAR_FIRST = (0, 1, 2)


_Meanings = dict[_Order, datetime]


class TimeColumn:
    """This decides once, from all of a column's cells, whether the day or the month comes first.

    A time that names no offset is kept as written, and is taken to be in `zone`.
    """

    def __init__(self, cells: Iterable[str], zone: tzinfo = UTC) -> None:
        self._meanings = {cell: _meanings(cell, zone) for cell in dict.fromkeys(cells) if cell}
        dates = {cell: meanings for cell, meanings in self._meanings.items() if meanings}
        self._orders = _possible_orders(dates)
        self.fault = _doubt(dates, self._orders)
        """It says why the column as a whole cannot be read, if it cannot."""

    def read(self, cell: str) -> datetime | None:
        """The result is None for an empty cell, or if the column has a `fault`."""
        if not cell:
            return None
        if not self._meanings[cell]:
            raise ValueError(
                f"{cell[:_LONGEST_TEXT]!r} is not a date from {FIRST_YEAR} to {LAST_YEAR}: "
                f"{_WRITE_AS_ISO}"
            )
        return None if self.fault else self._meanings[cell][self._orders[0]]


def as_written(when: datetime | None) -> datetime | None:
    """This drops the zone that a time was taken to be in. An offset that it named stays."""
    return when.replace(tzinfo=None) if when and isinstance(when.tzinfo, ZoneInfo) else when


def _possible_orders(dates: dict[str, _Meanings]) -> list[_Order]:
    orders = [order for order in _Order if all(order in each for each in dates.values())]
    unsure = [cell for cell, meanings in dates.items() if not _is_plain(meanings)]
    if not unsure:
        return orders
    if _Order.YEAR_FIRST in orders and len(orders) > 1:
        # 25/03/26 and 02/04/26 are not the 26th of two months 23 years apart.
        spans = {order: _span([dates[cell][order] for cell in unsure]) for order in orders}
        rival = min(span for order, span in spans.items() if order is not _Order.YEAR_FIRST)
        has_dashes = all(re.match(r"\d+-", cell) for cell in unsure)
        if spans[_Order.YEAR_FIRST] > rival or (not rival and not has_dashes):
            orders.remove(_Order.YEAR_FIRST)
    # No locale writes the month first with dots.
    has_dots = all(re.search(r"(?<![\d:])\d\d?\. ?\d\d?\.", cell) for cell in unsure)
    if has_dots and {_Order.DAY_FIRST, _Order.MONTH_FIRST} <= set(orders):
        orders.remove(_Order.MONTH_FIRST)
    return orders


def _doubt(dates: dict[str, _Meanings], orders: list[_Order]) -> str | None:
    if not orders:
        examples = [
            next(repr(cell) for cell, meanings in dates.items() if order not in meanings)
            for order in (_Order.DAY_FIRST, _Order.MONTH_FIRST)
        ]
        return f"the dates {' and '.join(examples)} differ in the order of day and month"
    for cell, meanings in dates.items():
        if len(days := sorted({meanings[order] for order in orders})) > 1:
            either = " or ".join(f"{day.day} {day:%B %Y}" for day in days)
            return (
                f"the date {cell!r} is ambiguous: it could be {either}, and no other date shows "
                "the order of day and month; write the dates like 2026-03-25"
            )
    return None


def _is_plain(meanings: _Meanings) -> bool:
    return len(meanings) == len(_Order) and len(set(meanings.values())) == 1


def _span(times: list[datetime]) -> timedelta:
    return max(times) - min(times)


def _meanings(cell: str, zone: tzinfo) -> _Meanings:
    """This gives what a cell says under each order in which it is a date at all."""
    meanings: _Meanings = {}
    if len(cell) <= _LONGEST_TEXT:
        with suppress(ValueError, OverflowError):
            when = _machine_made(cell, zone)
            meanings = dict.fromkeys(_Order, when) if when else _spelt_out(cell, zone)
    return {order: when for order, when in meanings.items() if FIRST_YEAR <= when.year <= LAST_YEAR}


def _machine_made(cell: str, zone: tzinfo) -> datetime | None:
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):  # A date cell that lost its format.
        seconds = round(float(cell.replace(",", ".")) * 86_400)
        return (_SPREADSHEET_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone)
    if re.fullmatch(r"1\d{9}(\.\d+)?", cell):
        return datetime.fromtimestamp(int(float(cell)), UTC)
    # fromisoformat would take any character for the T, and 14.30 for a fraction of a second.
    if re.fullmatch(r"\d{4}-?\d\d-?\d\d([T _]\d\d:?\d\d(:?\d\d([.,]\d+)?)?(Z|[+-][\d:]+)?)?", cell):
        when = datetime.fromisoformat(cell)
        return when.replace(tzinfo=when.tzinfo or zone)
    return None


def _spelt_out(cell: str, zone: tzinfo) -> _Meanings:
    letters = unicodedata.normalize("NFKD", cell.casefold())
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = " ".join(_FILLER.sub(" ", text).split())
    clock = (0, 0, 0)
    if (time := _TIME.search(text)) and len(_parts(text[: time.start()])) >= 3:
        text = text[: time.start()].removesuffix("t")
        clock, zone = _clock(time), _offset(time) or zone
    meanings = {}
    for order, (year, month, day) in _days(_parts(text)).items():
        if len(year) == 2:
            year = ("19" if year >= str(FIRST_YEAR)[2:] else "20") + year
        with suppress(ValueError):
            meanings[order] = datetime(int(year), int(month), int(day), *clock, tzinfo=zone)
    return meanings


def _parts(text: str) -> list[str]:
    return re.findall(r"\d+|[^\d\s,./_'-]+", text)


def _days(parts: list[str]) -> dict[_Order, tuple[str, ...]]:
    """This gives the year, the month and the day under each order."""
    if len(parts) != 3:
        return {}
    if words := [part for part in parts if not part.isdigit()]:
        first, last = (part for part in parts if part.isdigit())
        year, day = (first, last) if len(first) == 4 else (last, first)
        return dict.fromkeys(_Order, (year, _month(words[0]), day))
    if len(parts[0]) == 4:
        return dict.fromkeys(_Order, tuple(parts))
    return {order: tuple(parts[place] for place in order.value) for order in _Order}


def _month(word: str) -> str:
    (month,) = (
        number
        for number, names in enumerate(_MONTHS, start=1)
        if len(word) >= 3 and f" {word}" in f" {names}"
    )
    return str(month)


def _clock(time: re.Match[str]) -> tuple[int, int, int]:
    hour = int(time["hour"])
    if time["half"]:
        if hour > 12:
            raise ValueError("no such hour")
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    return hour, int(time["minute"] or 0), int(time["second"] or 0)


def _offset(time: re.Match[str]) -> tzinfo | None:
    if not time["sign"]:
        return UTC if time["utc"] else None
    if time["sign"] == "-" and not (time["utc"] or len(time["hours"]) == 2):
        raise ValueError("a span of time, not an offset")
    offset = timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
    return timezone(-offset if time["sign"] == "-" else offset)
