"""This module reads time zones as people type them."""

import re
from difflib import get_close_matches
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator

from faster_device.text import folded, quoted

# Not Brazil/West or US/Central, whose last word names no one place.
_CITY = re.compile(r"(?!Etc|US|Brazil|Canada|Chile|Mexico)\w+/(?!North$|South$|West$)[^/]+$")


@cache
def time_zones() -> dict[str, str]:
    """This maps the ways to type a zone, such as `europe/berlin` and `berlin`, to its name."""
    names = sorted(available_timezones() - {"localtime", "Factory"})
    cities = {name.rpartition("/")[2]: name for name in names if _CITY.match(name)}
    return {key.lower(): name for key, name in (cities | {name: name for name in names}).items()}


def read_time_zone(typed: str) -> str:
    """This gives a zone's proper name, or raises ValueError with the nearest."""
    key = folded(typed).replace(" ", "_")
    if key not in time_zones():
        # Abbreviations that look alike, such as CEST and EST, can be hours apart.
        cities = [each for each, name in time_zones().items() if _CITY.match(name)]
        near = get_close_matches(key[:40], cities, n=1, cutoff=0.75)
        example = time_zones()[near[0]] if near else "Europe/Podgorica"
        raise ValueError(f"should be a name such as {example}, not {quoted(typed)}")
    return time_zones()[key]


TimeZone = Annotated[str, AfterValidator(read_time_zone)]
