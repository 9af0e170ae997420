"""The first page: every machine, and the ways in that concern more than one."""

from functools import partial
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError
from faster_device.records.machine_list import Machine, make
from faster_device.studio import folders, runs, service
from faster_device.studio.jobs import Job
from faster_device.studio.store import Shelf
from faster_device.studio.views.common import browsers_zone, import_upload, start, studio
from faster_device.studio.wording import machine_id

routes = Blueprint("home", __name__)


@routes.get("/")
def index() -> str:
    store = studio().store
    rows = [_standing(store.shelf(machine)) for machine in store.load().machines]
    return render_template("home.html", rows=rows)


@routes.post("/machines")
def add_machine() -> ResponseReturnValue:
    store, name = studio().store, request.form["name"]
    id_ = machine_id(name)
    zone = store.zone_for_new_machine(browsers_zone())
    machine = make(Machine, {"id": id_, "name": name, "time_zone": zone.key})
    if store.load().machine(id_):
        raise FasterError(f"There is already a machine with the id {id_}", "Give another name.")
    store.edit(lambda plant: plant.with_machine(machine))
    return redirect(url_for("recordings.index", machine=id_))


@routes.post("/samples")
def samples() -> ResponseReturnValue:
    work = partial(folders.add_samples, studio().store, studio().write_samples, browsers_zone())
    return start(Job(title="Making sample recordings"), work)


@routes.get("/dashboard-exports")
def exports() -> str:
    return render_template("exports.html")


@routes.post("/dashboard-exports/<any(log, findings):kind>")
def import_export(kind: str) -> ResponseReturnValue:
    take = service.import_dashboard_log if kind == "log" else service.import_findings
    return import_upload(
        kind,
        lambda table, account: take(studio().store, table, browsers_zone(), account),
        url_for(".index"),
    )


def _standing(shelf: Shelf) -> dict[str, Any]:
    """One machine's damaged file must not hide the others."""
    try:
        workspace = shelf.load()
        run = workspace.runs.get(workspace.in_use or 0)
        model = shelf.model(run.number) if run else None
        fitness = runs.fitness_of_run(shelf, run) if run else None
    except FasterError as error:
        return {"machine": shelf.machine, "error": str(error)}
    return {"machine": shelf.machine, "workspace": workspace, "model": model, "fitness": fitness}
