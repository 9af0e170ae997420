"""A time has a source and a precision, which say how far to trust it."""

from datetime import timedelta
from enum import IntEnum, StrEnum

CLOCK_TOLERANCE = timedelta(minutes=15)
"""Two clocks that differ by less than this count as agreeing."""


class TimeSource(IntEnum):
    """A source never overrides one that is ranked above it."""

    HAND = 1
    MODEM = 2
    DASHBOARD = 3
    NTP = 4


class Precision(StrEnum):
    MOMENT = "moment"
    DAY = "day"
    """Only the day counts, in the machine's time zone."""
    ORDER = "order"
    """The time is unknown, and the one given only keeps the entry in its box's order."""
