"""This module reads and writes, in words, how often a machine is measured."""

import re

from faster_device.formats.tables.cells import is_unknown
from faster_device.text import folded, quoted

_HOURS = {"minutes": 1 / 60, "hours": 1, "hrs": 1, "days": 24, "weeks": 168, "wks": 168}
_HOURS |= {"mins": 1 / 60, "months": 720, "years": 8760}
_ADVERBS = {"hourly": 1, "daily": 24, "weekly": 168, "fortnightly": 336, "monthly": 720}
_ADVERBS |= {"quarterly": 2160, "yearly": 8760}
_INTERVAL = re.compile(r"(?:every )?(\d{1,6}(?:[.,]\d+)?(?:e[+-]0\d)?)? ?([a-z]*)\.?")


def read_interval_h(text: str, unit: str = "") -> float | None:
    """`unit` is for a bare number. A ValueError says why a text cannot be read."""
    words = folded(text)
    if is_unknown(words):
        return None
    if words in _ADVERBS:
        return _ADVERBS[words]
    parts = _INTERVAL.fullmatch(words)
    # 1.500 is a fraction in one locale and thousands in another.
    if parts and (parts[1] or parts[2]) and not re.search(r"[1-9]\d*[.,]\d{3}(?!\d)", words):
        unit = parts[2] or unit
        hours = {value for name, value in _HOURS.items() if name.startswith(unit)}
        if len(hours) == 1:
            return round(float((parts[1] or "1").replace(",", ".")) * hours.pop(), 6)
    raise ValueError(f"the interval {quoted(text)} should be written like 7 days or 12 hours")


def interval_words(interval_h: float | None) -> str:
    if interval_h is None:
        return ""
    unit = "day" if interval_h % 24 == 0 else "hour" if interval_h % 1 == 0 else "minute"
    count = round(interval_h / _HOURS[f"{unit}s"], 2)
    return f"{count:.10g} {unit}{'' if count == 1 else 's'}"
