"""Adding, hearing and labelling one machine's recordings."""

import io
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

from flask import abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError, RecordingError
from faster_device.files import make_directory, write_atomically, writing_atomically
from faster_device.records.reading import State
from faster_device.server.layout.transfers import download
from faster_device.studio import folders, labelling, sound
from faster_device.studio.jobs import Job
from faster_device.studio.views import common
from faster_device.studio.views.common import back, local_time, shelf, studio
from faster_device.studio.wording import safe_name
from faster_device.studio.workspace import Recording, Workspace
from faster_device.text import folded, plural

routes = common.machine_pages("recordings")

_PAGE_SIZE = 100
_DEEPEST_DROP = 8
_BY_YOU = "Set aside by you"
_TO_THE_MINUTE = "%Y-%m-%dT%H:%M"


@routes.get("/")
def index() -> str:
    workspace = shelf().load()
    found = _found(workspace)
    pages = max(1, ceil(len(found) / _PAGE_SIZE))
    page = min(max(1, request.args.get("page", 1, type=int)), pages)
    return render_template(
        "recordings.html",
        workspace=workspace,
        views=[
            (name, words, sum(map(holds, workspace.recordings.values())))
            for name, (words, holds) in _views(workspace).items()
        ],
        show=request.args.get("show", "all"),
        found=len(found),
        recordings=found[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE],
        page=page,
        pages=pages,
    )


@routes.post("/")
def change_many() -> ResponseReturnValue:
    action, ticked = request.form["action"], set(request.form.getlist("keys"))
    with shelf().editing() as workspace:
        chosen = [
            each for each in _found(workspace) if "every" in request.form or each.key in ticked
        ]
        if not chosen:
            raise FasterError("No recording is ticked", "Tick the rows to change first.")
        if action in ("state", "group", "condition"):
            if action == "state":  # Even the state that the log gave is now a person's.
                chosen = [each.model_copy(update={"is_proposed": False}) for each in chosen]
            workspace.retag(chosen, **_typed(workspace, action))
            if action == "state" and request.args.get("show") == "review":
                workspace.mark_reviewed(chosen)
        elif action == "delete":
            chosen = [workspace.recordings.pop(each.key) for each in chosen if each.aside]
        else:
            for each in chosen:
                workspace.put(each, aside=_BY_YOU if action == "aside" else None)
    if action == "delete":
        for each in chosen:
            shutil.rmtree(shelf().folder_of(each.key), ignore_errors=True)
    done = {"aside": "Set aside", "keep": "Put back", "delete": "Deleted the studio's copy of"}
    flash(f"{done.get(action, f'Set the {action} of')} {plural(len(chosen), 'recording')}.", "good")
    return back(url_for(".index"))


@routes.post("/recordings/<key>/state")
def set_state(key: str) -> ResponseReturnValue:
    """Saves one row's menu, and gives the counts for the tabs."""
    with shelf().editing() as workspace:
        chosen = [_recording(workspace, key)]
        workspace.retag(chosen, **_typed(workspace, "state"))
        workspace.mark_reviewed(chosen)
    recordings = workspace.recordings.values()
    return {name: sum(map(holds, recordings)) for name, (_, holds) in _views(workspace).items()}


@routes.get("/recordings/<key>")
def recording(key: str) -> str:
    workspace = shelf().load()
    found, inspection, fault = _recording(workspace, key), None, None
    try:
        inspection = sound.inspect(shelf().path_of(found), shelf().cache_dir)
    except RecordingError as error:
        fault = f"{error.cause.rstrip('.')}. Add the file again to restore the studio's copy."
    keys = [None, *(each.key for each in _in_order(workspace)), None]
    return render_template(
        "recording.html",
        workspace=workspace,
        recording=found,
        inspection=inspection,
        fault=fault,
        previous=keys[keys.index(key) - 1],
        following=keys[keys.index(key) + 1],
        run=workspace.runs.get(request.args.get("model", 0, type=int)),
        to_the_minute=_TO_THE_MINUTE,
    )


@routes.post("/recordings/<key>")
def change_one(key: str) -> ResponseReturnValue:
    with shelf().editing() as workspace:
        old = _recording(workspace, key)
        changes = _typed(workspace, "state", "group", "condition", "note")
        if changes["condition"] == old.tags.condition:
            del changes["condition"]  # So that it goes if the state changes.
        if (typed := request.form["recorded_at"]) != local_time(
            old.tags.recorded_at, _TO_THE_MINUTE
        ):
            changes["recorded_at"] = common.typed_time(typed) if typed else None
        workspace.retag([old], **changes)
        workspace.mark_reviewed([old])
        aside = (old.aside or _BY_YOU) if "aside" in request.form else None
        workspace.put(workspace.recordings[key], aside=aside)
    flash(f"Saved {old.file_name}.", "good")
    if (number := request.args.get("model", type=int)) in workspace.runs:
        return redirect(url_for("models.model", number=number))
    return redirect(url_for(".recording", key=key))


@routes.get("/recordings/<key>/sound")
def listen(key: str) -> ResponseReturnValue:
    content = sound.playable(shelf().path_of(_recording(shelf().load(), key)))
    return send_file(io.BytesIO(content), "audio/wav")


@routes.get("/labels.csv")
def export_table() -> ResponseReturnValue:
    name = f"{shelf().machine.id}-labels.csv"
    return download(labelling.export_table(shelf()), name, "text/csv")


@routes.post("/labels")
def import_table() -> ResponseReturnValue:
    return common.import_upload(
        "table", partial(labelling.import_table, shelf()), url_for(".index")
    )


@routes.put("/drops")
def receive() -> ResponseReturnValue:
    """One dropped file, as the request's body."""
    path = _place_in_batch(request.args["path"])
    with writing_atomically(path) as file:
        shutil.copyfileobj(request.stream, file)
    with suppress(OSError, OverflowError, ValueError, KeyError):
        os.utime(path, (int(request.args["modified"]) // 1000,) * 2)
    return "", 204


@routes.post("/drops")
def add_dropped() -> ResponseReturnValue:
    # An empty file stands for each that did not arrive, so that its state is known to be missed.
    for name in request.form.getlist("missing"):
        write_atomically(_place_in_batch(name), b"")
    job = Job(title="Adding recordings", problems=request.form.getlist("failed"))
    return common.start(job, partial(folders.open_dropped, studio().store, _batch(), shelf()))


def _place_in_batch(dropped_path: str) -> Path:
    """Make the folder for a dropped file, and give the file's path in it."""
    path = _batch().joinpath(*map(safe_name, dropped_path.split("/")[-_DEEPEST_DROP:]))
    make_directory(path.parent)
    return path


def _batch() -> Path:
    name = request.args["batch"]
    return studio().store.incoming / (name if name.isalnum() and len(name) <= 32 else abort(400))


def _recording(workspace: Workspace, key: str) -> Recording:
    return workspace.recordings.get(key) or abort(404, "That recording has been deleted.")


def _views(workspace: Workspace) -> dict[str, tuple[str, Callable[[Recording], bool]]]:
    def has(state: State | None) -> Callable[[Recording], bool]:
        return lambda each: not each.aside and each.tags.state is state

    return {
        "all": ("All", lambda each: not each.aside),
        "blank": ("No state", has(None)),
        **{str(state.value): (state.words, has(state)) for state in State},
        "review": ("To review", lambda each: not each.aside and bool(workspace.open_finding(each))),
        "problems": ("Quality problem", lambda each: not each.aside and bool(each.problem)),
        "aside": ("Set aside", lambda each: bool(each.aside)),
    }


def _in_order(workspace: Workspace) -> list[Recording]:
    def place(each: Recording) -> tuple[float, str]:
        when = each.tags.recorded_at
        return when.timestamp() if when else float("inf"), each.name.casefold()

    return sorted(workspace.recordings.values(), key=place)


def _found(workspace: Workspace) -> list[Recording]:
    _, holds = _views(workspace).get(request.args.get("show", "all")) or abort(404)
    sought = folded(request.args.get("q", ""))

    def words(each: Recording) -> str:
        tags = each.tags
        parts = each.name, local_time(tags.recorded_at), tags.group, tags.condition, tags.note
        return folded(" ".join(filter(None, parts)))

    found = filter(holds, _in_order(workspace))
    return [each for each in found if not sought or sought in words(each)]


def _typed(workspace: Workspace, *names: str) -> dict[str, Any]:
    """The form's fields as the label table would read them."""
    readers: dict[str, Callable[[str], Any]] = {
        "state": lambda text: {str(state.value): state for state in State}.get(text) or abort(400),
        "group": folded,
        "condition": workspace.spelling_of,
        "note": str,
    }
    texts = {name: request.form[name].strip() for name in names}
    return {name: readers[name](text) if text else None for name, text in texts.items()}
