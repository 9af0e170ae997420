"""These pages list, play and label one machine's recordings."""

import io
from collections.abc import Callable, Iterable
from datetime import datetime
from math import ceil
from typing import Any

from flask import abort, flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError, RecordingError
from faster_device.formats.dates import TimeColumn
from faster_device.formats.tables.labels import REVISED, labels_to_csv
from faster_device.records.reading import State
from faster_device.records.types import LabelField, LabelOrigin
from faster_device.server.accounts.guard import needs
from faster_device.server.accounts.users import Role
from faster_device.server.layout.common import actor, back, connection, number, server, typed
from faster_device.server.layout.machine_pages import catalogue, machine_pages
from faster_device.server.layout.transfers import download
from faster_device.server.models import registry
from faster_device.server.recordings import sound
from faster_device.server.recordings.catalogue import delete_unlisted_sound, remove
from faster_device.server.recordings.proposals import training_rows
from faster_device.server.recordings.recording import STATES_BY_DIGIT, LabelValues, Recording
from faster_device.server.store import audit
from faster_device.text import folded, plural

_PAGE_SIZE = 100
_BY_HAND = "Left out by hand"
_VIEWS: dict[str, tuple[str, Callable[[Recording], bool]]] = {
    "all": ("All", lambda each: not each.left_out),
    **{
        str(state or "blank"): (
            state.words if state else "No state",
            lambda each, state=state: not each.left_out and each.state is state,
        )
        for state in (None, *State)
    },
    "review": ("To review", lambda each: each.is_to_review),
    "problems": ("Quality problem", lambda each: not each.left_out and bool(each.problem)),
    "left-out": ("Left out", lambda each: bool(each.left_out)),
}

routes = machine_pages("recordings")


@routes.get("/recordings")
@needs(Role.VIEWER)
def index() -> str:
    found = _found()
    pages = max(1, ceil(len(found) / _PAGE_SIZE))
    page = min(max(1, number("page", 1)), pages)
    return render_template(
        "recordings/list.html",
        catalogue=catalogue(),
        views=[(name, _VIEWS[name][0], count) for name, count in _counts().items()],
        show=request.args.get("show", "all"),
        found=len(found),
        recordings=found[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE],
        page=page,
        pages=pages,
    )


@routes.post("/recordings")
@needs(Role.TECHNICIAN)
def change_many() -> ResponseReturnValue:
    action, chosen = request.form["action"], _ticked()
    if action == "state" and request.args.get("show") != "review":
        if disputed := sum(each.is_to_review for each in chosen):
            flash(f"Passed over {plural(disputed, 'recording')} that must be reviewed.", "warning")
        chosen = [each for each in chosen if not each.is_to_review]
    if action in ("state", "group", "condition"):
        save(chosen, _typed_values(action))
        done = f"Set the {action} of"
    elif action == "leave-out":
        save(chosen, {LabelField.LEFT_OUT: _BY_HAND})
        done = "Left out"
    else:
        if any(each.is_void for each in chosen):
            flash("A recording whose reading is void stays out until that is restored.", "warning")
        save(chosen := [each for each in chosen if not each.is_void], {LabelField.LEFT_OUT: None})
        done = "Put back"
    flash(f"{done} {plural(len(chosen), 'recording')}.", "good")
    return back()


@routes.post("/recordings/delete")
def delete_many() -> ResponseReturnValue:
    chosen = [each for each in _ticked() if each.left_out]
    what = f"Deleted the sound of {plural(len(chosen), 'recording')}"
    with server().database.writing() as writing:
        remove(writing, chosen)
        audit.record(writing, actor(), what, ", ".join(e.name for e in chosen), g.machine.id)
    delete_unlisted_sound(connection(), [each.path for each in chosen])
    flash(f"{what}.", "good")
    return back()


@routes.post("/recordings/<id_>/state")
@needs(Role.TECHNICIAN)
def set_state(id_: str) -> ResponseReturnValue:
    """It saves one row's menu, and gives the counts for the tabs."""
    save([_recording(id_)], _typed_values("state"))
    return _counts()


@routes.get("/recordings/<id_>")
@needs(Role.VIEWER)
def recording(id_: str) -> str:
    found, inspection, fault = _recording(id_), None, None
    try:
        inspection = sound.inspect(found.path, catalogue().cache_dir)
    except RecordingError as error:
        fault = f"{error.cause.rstrip('.')}. Add the file again to restore it."
    ids = [None, *(each.id for each in _in_order()), None]
    models = registry.models_of(connection(), g.machine.id)
    return render_template(
        "recordings/one.html",
        recording=found,
        inspection=inspection,
        fault=fault,
        previous=ids[ids.index(id_) - 1],
        following=ids[ids.index(id_) + 1],
        came_from=models.get(number("model")),
        model=models.get(number("model")) or registry.in_use(models) or models.get(len(models)),
        recorded_at=_to_the_minute(found.recorded_at),
    )


@routes.post("/recordings/<id_>")
@needs(Role.TECHNICIAN)
def change_one(id_: str) -> ResponseReturnValue:
    old, values = _recording(id_), _typed_values("state", "group", "condition", "note")
    if (text := typed("recorded_at")) != _to_the_minute(old.recorded_at):
        try:
            values[LabelField.RECORDED_AT] = (
                TimeColumn([text], old.zone).read(text) if text else None
            )
        except ValueError as fault:
            raise FasterError(f"That is no usable date: {fault}", "Type it again.") from None
    if not old.is_void:
        values[LabelField.LEFT_OUT] = (old.left_out or _BY_HAND) if typed("left_out") else None
    changes = {field: value for field, value in values.items() if value != old.value(field)}
    if old.is_to_review:  # Saving confirms its state.
        changes[LabelField.STATE] = values[LabelField.STATE]
    save([old], changes)
    flash(f"Saved {old.path.name}.", "good")
    if model_number := number("model"):
        return redirect(url_for("models.model", number=model_number))
    return redirect(url_for(".recording", id_=id_))


@routes.get("/recordings/<id_>/sound")
@needs(Role.VIEWER)
def listen(id_: str) -> ResponseReturnValue:
    response = send_file(io.BytesIO(sound.playable(_recording(id_).path)), "audio/wav")
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.get("/labels.csv")
@needs(Role.VIEWER)
def export_table() -> ResponseReturnValue:
    """The studio gives full paths, so that `faster train` reads the table anywhere."""
    base = catalogue().cache_dir if server().is_studio else server().folder
    content = labels_to_csv(training_rows(catalogue()), base, REVISED)
    return download(content, f"{g.machine.id}-labels.csv", "text/csv")


def save(chosen: Iterable[Recording], values: LabelValues) -> None:
    by = actor()
    changed = [each.labelled(values, LabelOrigin.STAFF, by) for each in chosen]
    with server().database.writing() as writing:
        catalogue().save_labels(writing, changed, by)


def _recording(id_: str) -> Recording:
    return catalogue().recordings.get(id_) or abort(404, "This machine has no such recording.")


def _counts() -> dict[str, int]:
    recordings = catalogue().recordings.values()
    return {name: sum(map(holds, recordings)) for name, (_, holds) in _VIEWS.items()}


def _in_order() -> list[Recording]:
    def place(each: Recording) -> tuple[float, str]:
        when = each.recorded_at
        return when.timestamp() if when else float("inf"), each.name.casefold()

    return sorted(catalogue().recordings.values(), key=place)


def _found() -> list[Recording]:
    _, holds = _VIEWS.get(request.args.get("show", "all")) or abort(404)
    sought = folded(request.args.get("q", ""))

    def words(each: Recording) -> str:
        labels = map(each.value, ("group", "condition", "note"))
        return folded(
            " ".join(filter(None, [each.name, _to_the_minute(each.recorded_at), *labels]))
        )

    return [each for each in _in_order() if holds(each) and (not sought or sought in words(each))]


def _ticked() -> list[Recording]:
    ids = set(request.form.getlist("keys"))
    if not (chosen := [each for each in _found() if "every" in request.form or each.id in ids]):
        raise FasterError("No recording is ticked", "Tick the rows to change first.")
    return chosen


def _to_the_minute(when: datetime | None) -> str:
    return f"{when.astimezone(g.machine.zone):%Y-%m-%dT%H:%M}" if when else ""


def _typed_values(*names: str) -> dict[LabelField, Any]:
    """The form's fields are read as the label table would read them."""
    readers: dict[str, Callable[[str], Any]] = {
        "state": lambda text: STATES_BY_DIGIT.get(text) or abort(400),
        "group": folded,
        "condition": lambda text: catalogue().spellings().get(folded(text), " ".join(text.split())),
        "note": str,
    }
    return {LabelField(name): readers[name](typed(name)) if typed(name) else None for name in names}
