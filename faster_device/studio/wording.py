"""Lengths, ids and file names as the studio shows and keeps them."""

import re

from faster_device.errors import FasterError
from faster_device.formats.tables.cells import read_slug
from faster_device.records.reading import SLUG_PATTERN
from faster_device.text import quoted


def length(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min" + (f" {rest} s" if rest else "")


def machine_id(name: str) -> str:
    if not re.fullmatch(SLUG_PATTERN, id_ := read_slug(name)[:32]):
        raise FasterError(
            f"The name {quoted(name)} gives no id in Latin letters or digits",
            "Add the machine in the Machine list, where it can have an id of its own.",
        )
    return id_


def safe_name(name: str) -> str:
    """A file's name, in Unicode that JSON and every file system take."""
    cleaned = re.sub(r'[\\/:*?"<>|\x00-\x1f\ud800-\udfff]', "_", name).rstrip(". ")
    return cleaned.encode()[-200:].decode(errors="ignore") or "_"
