"""Exports, imports, backups and restores have these parts in common."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from faster_device.appliance.panel.signals import Copying
from faster_device.errors import FasterError, StorageError
from faster_device.files import make_directory, writing_atomically
from faster_device.formats.stick.layout import RecordingName, Stick, files_below, has_a_boxs_name

OnCopy = Callable[[Copying], bool]
"""Told before each recording is copied. False stops the copying."""


class WhichBoxError(FasterError):
    def __init__(self, devices: Iterable[str]) -> None:
        self.devices = sorted(devices)
        super().__init__(
            f"This box is new, and the stick is for {', '.join(self.devices)}",
            "Say which of them it is, with --as.",
        )


def chosen_box(offered: Mapping[str, Path], device: str | None) -> str | None:
    """A new box is the one that the operator named, or else the only one on offer."""
    if device in offered:
        return device
    if len(offered) > 1 or (offered and device):
        raise WhichBoxError(offered)
    return next(iter(offered), None)


@contextmanager
def blaming_the_stick(stick: Stick) -> Iterator[None]:
    try:
        yield
    except (StorageError, OSError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        briefs = {errno.ENOSPC: "Stick is full", errno.EROFS: "Stick read-only"}
        raise StorageError(
            error.cause if isinstance(error, StorageError) else f"{stick.folder}: {error}",
            "Use a writable stick with room, and leave it in until the copying ends. "
            "If it was ever pulled early, have a computer repair it.",
            brief=briefs.get(cause.errno or 0, "Stick error"),
        ) from error


def write_lines(path: Path, lines: Iterable[str]) -> None:
    make_directory(path.parent)
    with writing_atomically(path) as file:
        file.writelines(line.encode() for line in lines)


def recordings_on(stick: Stick) -> dict[str, Path]:
    """The result has every box's exported sound by id. A box's file outranks a person's copy."""
    folders = (stick.void_folder(), *stick.machine_folders().values())
    paths = sorted(
        (path for folder in folders for path in files_below(folder)),
        key=lambda path: (has_a_boxs_name(path), -len(path.parts)),
    )
    return {name.id: path for path in paths if (name := RecordingName.read(path.name))}


def lineage_of(model_path: Path) -> Path:
    """This file has the ids of the models that an offered model has replaced on its box."""
    return model_path.with_suffix(".replaces")
