"""Time zones as people type them."""

from difflib import get_close_matches
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator

from faster_device.formats.text import folded


@cache
def time_zones() -> dict[str, str]:
    """Each zone's name, by the ways to type it: `europe/berlin` and `berlin`."""
    names = sorted(available_timezones() - {"localtime", "Factory"})
    cities = {name.rpartition("/")[2]: name for name in names if not name.startswith("Etc/")}
    return {key.lower(): name for key, name in (cities | {name: name for name in names}).items()}


def read_time_zone(typed: str) -> str:
    """A zone's proper name. Raises ValueError with the nearest."""
    key = folded(typed).replace(" ", "_")
    if key not in time_zones():
        # Abbreviations that look alike, such as CEST and EST, can be far apart.
        places = [each for each, name in time_zones().items() if "/" in name]
        near = get_close_matches(key[:40], places, n=1, cutoff=0.75)
        example = time_zones()[near[0]] if near else "Europe/Podgorica or UTC"
        raise ValueError(f"should be a name such as {example}")
    return time_zones()[key]


TimeZone = Annotated[str, AfterValidator(read_time_zone)]
