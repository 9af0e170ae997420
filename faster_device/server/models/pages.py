"""These pages show one machine's models, and compare, try and download them."""

import shutil
from dataclasses import replace
from pathlib import Path

from flask import abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.analysis.judging.analyser import classify, classify_by_window
from faster_device.analysis.judging.model import load_model
from faster_device.errors import FasterError
from faster_device.formats.stick import layout
from faster_device.records.reading import Mark, Outcome, State
from faster_device.server.accounts.guard import needs
from faster_device.server.accounts.users import Role
from faster_device.server.jobs.pages import start
from faster_device.server.layout.common import actor, connection, server
from faster_device.server.layout.machine_pages import catalogue, machine_pages
from faster_device.server.layout.transfers import download, saved_upload
from faster_device.server.models import registry
from faster_device.server.models.registry import StoredModel
from faster_device.server.recordings import proposals
from faster_device.server.recordings.places import upload_path
from faster_device.training.matlab import config_file
from faster_device.training.reporting import wording
from faster_device.training.reporting.report import report_page

routes = machine_pages("models")


@routes.get("/models")
@needs(Role.VIEWER)
def index() -> str:
    return render_template("models/list.html", models=_all().values())


@routes.post("/models")
def add() -> ResponseReturnValue:
    path = saved_upload("model", server().folder)
    try:
        found = config_file.read_mat(path) if path.suffix.lower() == ".mat" else load_model(path)
    finally:
        shutil.rmtree(path.parent)
    with server().database.writing() as writing:
        number = registry.adopt(writing, g.machine.id, found, "file", path.name, actor())
    return redirect(url_for(".model", number=number))


@routes.get("/models/<int:number>")
@needs(Role.VIEWER)
def model(number: int) -> str:
    stored = stored_model(number)
    labels_hash = proposals.hash_of(proposals.training_rows(catalogue()))
    return render_template(
        "models/one.html",
        stored=stored,
        models=_all(),
        in_use=registry.in_use(_all()),
        summary=_summary(stored),
        is_untrusted=Mark.UNTRUSTED_MODEL in stored.model.marks,
        is_stale=stored.labels_hash not in (None, labels_hash),
        no_mat=config_file.why_not_exportable(stored.model),
        recordings={each.digest: each for each in catalogue().recordings.values()},
    )


@routes.post("/models/<int:number>/use")
def use(number: int) -> ResponseReturnValue:
    title = stored_model(number).title
    with server().database.writing() as writing:
        registry.use(writing, g.machine.id, number, actor())
    flash(f"{title} is now the one in use, and goes in each stick folder from now on.", "good")
    return redirect(url_for(".model", number=number))


@routes.post("/models/<int:number>/compare")
def compare(number: int) -> ResponseReturnValue:
    new, old = map(stored_model, (number, request.form.get("other", 0, type=int)))
    title = f"Comparing model {new.number} with model {old.number}"
    return start("compare", title, g.machine.id, number=new.number, other=old.number)


@routes.get("/models/<int:number>/<any(json, mat, html):kind>")
@needs(Role.VIEWER)
def take(number: int, kind: str) -> ResponseReturnValue:
    stored, machine = stored_model(number), g.machine.id
    if kind == "json":
        return download(stored.model.to_bytes(), f"{machine}.json", "application/json")
    if kind == "mat":
        content = config_file.to_mat(stored.model)
        return download(content, config_file.FILE_NAME, "application/x-matlab-data")
    page = report_page(replace(stored.training or abort(404), summary=_summary(stored)))
    return download(page, f"{machine}-model-{number}.html", "text/html")


@routes.route("/models/<int:number>/try", methods=["GET", "POST"])
@needs(Role.TECHNICIAN)
def try_out(number: int) -> str:
    stored = stored_model(number)
    if request.method == "POST":
        upload = upload_path(server().folder, request.form["upload"])
        try:
            if request.form.get("failed") or not (files := layout.entries(upload)):
                raise FasterError(request.form.get("failed", "No file arrived"), "")
            return _trial(stored, files[0])
        finally:
            shutil.rmtree(upload, ignore_errors=True)
    if recording := catalogue().recordings.get(request.args.get("recording", "")):
        return _trial(stored, recording.path)
    return render_template("models/try.html", stored=stored)


def stored_model(number: int) -> StoredModel:
    return _all().get(number) or abort(404, "This machine has no such model.")


def _all() -> dict[int, StoredModel]:
    return registry.models_of(connection(), g.machine.id)


def _summary(stored: StoredModel) -> list[str]:
    """The stored summary may come from an earlier release, and knows nothing of the service log."""
    if not stored.training:
        return wording.summary(stored.model)
    headline, *rest = wording.summary(stored.model, stored.training.held_out)
    cause = State.SERVICE_NOW not in stored.model.states and proposals.why_no_state_4(catalogue())
    return [f"{headline} {cause}" if cause else headline, *rest]


def _trial(stored: StoredModel, path: Path) -> str:
    verdict = classify(stored.model, path, mechanics=g.machine.mechanics, limits=g.machine.limits)
    windows = [] if verdict.outcome is Outcome.ERROR else classify_by_window(stored.model, path)
    return render_template(
        "models/try.html", stored=stored, name=path.name, verdict=verdict, windows=windows
    )
