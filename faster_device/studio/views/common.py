"""What the studio's pages share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from textwrap import shorten
from typing import Any

from flask import (
    Blueprint,
    Response,
    abort,
    current_app,
    flash,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage

from faster_device.errors import FasterError
from faster_device.formats.dates import TimeColumn
from faster_device.formats.tables.table import Upload
from faster_device.records.time_zones import time_zones
from faster_device.server.layout.transfers import uploaded_table
from faster_device.studio.folders import WriteSamples
from faster_device.studio.jobs import Account, Job, Jobs
from faster_device.studio.store import Shelf, Store

_LONGEST_FLASH = 600  # It travels in a cookie.


@dataclass(frozen=True)
class Studio:
    store: Store
    jobs: Jobs
    write_samples: WriteSamples


def studio() -> Studio:
    found: Studio = current_app.extensions["studio"]
    return found


def machine_pages(name: str) -> Blueprint:
    """Their URLs carry the machine, which the views get from `shelf` and need not pass on."""
    pages = Blueprint(name, __name__, url_prefix="/machines/<machine>")

    @pages.url_value_preprocessor
    def take(endpoint: str | None, values: dict[str, Any] | None) -> None:
        g.machine_id = (values or {}).pop("machine")

    @pages.url_defaults
    def give(endpoint: str, values: dict[str, Any]) -> None:
        values.setdefault("machine", g.get("machine_id"))

    @pages.before_request
    def find() -> None:
        enter(g.machine_id)

    return pages


def enter(machine_id: str | None) -> Shelf | None:
    """Make this a page of that machine, if one is named."""
    if machine_id:
        store = studio().store
        machine = store.load().machine(machine_id) or abort(404, "The list has no such machine.")
        g.machine_id, g.machine, g.shelf = machine_id, machine, store.shelf(machine)
    found: Shelf | None = g.get("shelf")
    return found


def shelf() -> Shelf:
    found: Shelf = g.shelf
    return found


def start(job: Job, work: Callable[[Job], object]) -> ResponseReturnValue:
    job.machine = g.get("machine_id")
    studio().jobs.start(job, work)
    return redirect(url_for("progress.job", id_=job.id))


def tell(account: Account, title: str, onward: str) -> ResponseReturnValue:
    """Good news goes along to the next page. Anything more gets a page of its own."""
    if account.problems or sum(map(len, account.lines)) > _LONGEST_FLASH:
        return render_template("account.html", account=account, title=title, onward=onward)
    if account.lines:
        flash(" ".join(account.lines), "good")
    return redirect(onward)


def import_upload(
    name: str, work: Callable[[Upload, Account], object], onward: str
) -> ResponseReturnValue:
    account, table = Account(), uploaded_table(chosen_file(name))
    try:
        work(table, account)
    except FasterError as error:
        account.failed(error)
    return tell(account, f"Importing {table}", onward)


def chosen_file(field: str) -> FileStorage:
    if not (file := request.files.get(field)):
        raise FasterError("No file was chosen", "Choose one first.")
    return file


def back(otherwise: str) -> ResponseReturnValue:
    came_from = request.referrer or ""
    return redirect(came_from if came_from.startswith(request.host_url) else otherwise)


def show_error(error: FasterError) -> ResponseReturnValue:
    text = plain(str(error))
    if "X-CSRFToken" in request.headers:  # Our script asked, and will show it.
        return Response(text, 422, mimetype="text/plain")
    if request.method == "GET":
        account = Account(problems=[text])
        return render_template("account.html", account=account, title="That did not work"), 422
    flash(shorten(text, _LONGEST_FLASH), "error")
    return back(url_for("home.index"))


def browsers_zone() -> str:
    return time_zones().get(request.form.get("time_zone", "").lower(), "UTC")


def typed_time(text: str) -> datetime | None:
    try:
        return TimeColumn([text], shelf().machine.zone).read(text)
    except ValueError as fault:
        raise FasterError(f"That is no usable date: {fault}", "Type it again.") from None


def local_time(when: datetime | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return when.astimezone(shelf().machine.zone).strftime(pattern) if when else ""


def plain(text: str) -> str:
    return shelf().without_folders(text) if "shelf" in g else text
