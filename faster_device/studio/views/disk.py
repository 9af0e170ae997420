"""Choosing a folder on this computer, to read from or to write models to.

A browser's own dialog gives a page no path, and could not write a stick.
"""

import os
import string
from functools import partial
from pathlib import Path

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError
from faster_device.files import make_directory
from faster_device.formats.stick import layout
from faster_device.studio import folders
from faster_device.studio.jobs import Job
from faster_device.studio.views.common import browsers_zone, enter, start, studio
from faster_device.studio.wording import safe_name
from faster_device.text import plural

routes = Blueprint("disk", __name__, url_prefix="/folder")

_MOST_SHOWN = 300
_MOUNTS = ("media/*/*", "run/media/*/*", "Volumes/*")


@routes.get("/<any(open, write):purpose>")
def choose(purpose: str) -> str:
    enter(request.args.get("machine"))
    try:
        folder = _folder(request.args.get("path") or str(Path.home()))
    except FasterError as error:
        flash(str(error), "error")
        folder = Path.home()
    inside = layout.entries(folder)
    return render_template(
        "folder.html",
        purpose=purpose,
        folder=folder,
        places=[Path.home(), *_drives()],
        subfolders=[path for path in inside if _is_offered(path)][:_MOST_SHOWN],
        sounds=sum(path.suffix.lower() in layout.READABLE_SOUND for path in inside),
        is_export=bool(folders.export_in(folder)),
        kept={name: request.args[name] for name in ("machine", "model") if name in request.args},
    )


@routes.post("/open")
def open_folder() -> ResponseReturnValue:
    shelf, folder = enter(request.args.get("machine")), _folder(request.form["path"])
    if folder == Path.home().resolve():  # Where the page starts, so one hasty press leads here.
        raise FasterError("That is your whole home folder", "Pick the one with the recordings.")
    work = partial(folders.open_folder, studio().store, folder, shelf, browsers_zone())
    return start(Job(title=f"Opening {safe_name(folder.name or str(folder))}"), work)


@routes.post("/write")
def write_stick() -> ResponseReturnValue:
    """One model, which becomes the one in use, or else every machine's."""
    shelf, store = enter(request.args.get("machine")), studio().store
    target = layout.Stick.at(_folder(request.form["path"]))
    if shelf:
        number = request.args.get("model", 0, type=int)
        if number not in shelf.load().runs:
            abort(404)
        chosen, onward = [(shelf, number)], url_for("models.model", number=number)
    else:
        shelves = map(store.shelf, store.load().machines)
        chosen = [(each, in_use) for each in shelves if (in_use := each.load().in_use)]
        onward = url_for("home.index")
    if not chosen:
        raise FasterError("No machine has a model in use", "Train one, and mark it as in use.")
    for each, number in chosen:
        path = target.model(each.machine.id)
        make_directory(path.parent)
        each.model(number).save(path)
        with each.editing() as workspace:
            workspace.in_use = number
    flash(
        f"Wrote {plural(len(chosen), 'model')} to {target.folder}. Eject the stick, plug it into "
        "the box, and choose USB stick, then Import.",
        "good",
    )
    return redirect(onward)


def _folder(typed: str) -> Path:
    name = typed.strip().strip('"')  # Windows puts quotes round a copied path.
    try:
        folder = Path(name).expanduser()
        if folder.is_absolute() and folder.is_dir():
            return folder.resolve()
    except (OSError, ValueError, RuntimeError):
        pass
    raise FasterError(f"There is no folder {name[:300]}", "Type its whole path, or pick it below.")


def _is_offered(path: Path) -> bool:
    """A name that is not valid Unicode cannot go in a link."""
    return str(path).isprintable() and os.path.isdir(path)  # noqa: PTH112 (it never raises)


def _drives() -> list[Path]:
    if os.name == "nt":
        places = [Path(f"{letter}:/") for letter in string.ascii_uppercase]
    else:
        places = [path for pattern in _MOUNTS for path in sorted(Path("/").glob(pattern))]
    return list(filter(_is_offered, places))
