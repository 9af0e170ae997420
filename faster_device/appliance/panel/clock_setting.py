"""Setting the clock with two buttons, for a box that no network tells the time."""

from calendar import month_abbr, monthrange
from datetime import UTC, datetime, tzinfo

from faster_device.appliance.panel import pages
from faster_device.appliance.panel.screens import when
from faster_device.appliance.panel.signals import Choice, Page, SetClock
from faster_device.appliance.storage.clock import BoxClock
from faster_device.records.times import TimeSource

OFFER = pages.question("Set the clock?", SetClock())

_FIRST_YEAR, _LAST_YEAR = 2026, 2060
_MINUTE_STEP = 5
_TITLES = ("Year", "Month", "Day", "Hour, 0 to 23", "Minutes")


def step(action: SetClock, clock: BoxClock, zone: tzinfo) -> Page:
    """The next thing to ask. Once all is confirmed, it dates everything since switching on."""
    if clock.source not in (None, TimeSource.HAND):
        return pages.notice("Set by network", when(clock.utc_now(), zone))
    if len(action.chosen) < len(_TITLES):
        hint = clock.utc_now() or clock.last_known() or datetime(_FIRST_YEAR, 1, 1, tzinfo=UTC)
        return _next_part(action.chosen, hint.astimezone(zone))
    year, month, day, hour, minute = action.chosen
    time = datetime(year, month, day, hour, minute, tzinfo=zone)
    if not action.is_confirmed:
        return pages.question(f"{time:%d %b %y %H:%M}?", SetClock(action.chosen, True))
    clock.learn(time.timestamp(), TimeSource.HAND)
    return pages.notice("Clock is set", when(time, zone))


def _next_part(chosen: tuple[int, ...], hint: datetime) -> Page:
    """Each list starts at the last time that the box knew, so that few presses are needed."""
    place = len(chosen)
    days = monthrange(*chosen[:2])[1] if place >= 2 else 31
    values = (
        range(_FIRST_YEAR, _LAST_YEAR + 1),
        range(1, 13),
        range(1, days + 1),
        range(24),
        range(0, 60, _MINUTE_STEP),
    )[place]
    hinted = hint.timetuple()[: place + 1]
    # A later month starts at its first day, but a round is walked at much the same hour.
    start = hinted[place] if hinted[:place] == chosen or place == 3 else 0
    return Page(
        tuple(
            Choice(
                (_TITLES[place], f"> {month_abbr[value] if place == 1 else f'{value:02}'}"),
                SetClock((*chosen, value)),
            )
            for value in sorted(values, key=lambda value: value < start)
        )
    )
