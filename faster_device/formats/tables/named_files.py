"""This module finds the files of a table that may come from another kind of computer."""

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from faster_device.formats.stick import layout
from faster_device.text import folded


class NamedFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(self._list)

    def find(self, name: str) -> Path:
        with suppress(OSError):
            if (path := self.guess(name)).is_file():
                return path
        raise ValueError(f"there is no file {name[:300]}")

    def guess(self, name: str) -> Path:
        """This gives where the file is, or would be."""
        with suppress(OSError):
            if (self._folder / name).is_file():
                return self._folder / name
            # Windows writes backslashes, ignores case and adds quotes to a copied path.
            # macOS stores accents apart from their letters.
            parts = PurePosixPath(name.strip('"').replace("\\", "/")).parts
            if parts and (parts[0].endswith(":") or name.strip('"').startswith("\\\\")):
                parts = self._below_the_table(parts)
            path = self._folder
            for part in parts:
                alike = self._listing(path).get(folded(part), [])
                path = alike[0] if len(alike) == 1 else path / part
            return path
        return self._folder / name

    def _below_the_table(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """This gives what follows the table's own folder in a full path from another computer."""
        names = [folded(part) for part in parts[:-1]]
        own = folded(self._folder.resolve().name)
        return parts[names.index(own) + 1 :] if names.count(own) == 1 else parts

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        listing: dict[str, list[Path]] = {}
        for path in layout.entries(folder):
            listing.setdefault(folded(path.name), []).append(path)
        return listing
