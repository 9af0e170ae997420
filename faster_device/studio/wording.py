"""Messages from the layers below, in the words of someone who sees only the studio."""

import re

from faster_device.errors import FasterError
from faster_device.formats.cells import quoted, read_slug
from faster_device.reading import SLUG_PATTERN
from faster_device.studio.store import Shelf

_REWORDED = {
    r" See `faster train --help`\.": "",
    r"(?<= )--(window|rate|shift)\b": r"\1",
    r"or take those rows out of the table": "or set those recordings aside",
    r"Take one of them out of the table": "Set one of them aside",
    r"Copy the file that `faster train` wrote": "Copy the file again",
}


def length(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min" + (f" {rest} s" if rest else "")


def plain(text: str, shelf: Shelf | None = None) -> str:
    """Without the command line's options, or the folders of the studio's own copies."""
    if shelf:
        text = re.sub(re.escape(str(shelf.folder_of(""))) + r"[/\\]\w+[/\\]", "", text)
    for pattern, words in _REWORDED.items():
        text = re.sub(pattern, words, text)
    return text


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
