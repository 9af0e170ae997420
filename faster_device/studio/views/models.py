"""One machine's models: each result, comparing, trying and taking them away."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.analysis.judging.analyser import classify, classify_by_window
from faster_device.analysis.judging.model import load_model
from faster_device.errors import FasterError
from faster_device.files import make_directory, writing_atomically
from faster_device.records.reading import Mark, Outcome
from faster_device.server.layout.transfers import download
from faster_device.studio import labelling, runs
from faster_device.studio.jobs import Job
from faster_device.studio.views import common
from faster_device.studio.views.common import shelf, studio
from faster_device.studio.wording import safe_name
from faster_device.studio.workspace import Run
from faster_device.training.matlab import config_file
from faster_device.training.reporting import wording
from faster_device.training.reporting.report import report_page

routes = common.machine_pages("models")


@routes.get("/models")
def index() -> str:
    workspace, rows = shelf().load(), list[dict[str, object]]()
    for run in reversed(workspace.runs.values()):
        try:
            fitness = runs.fitness_of_run(shelf(), run)
            rows.append({"run": run, "model": shelf().model(run.number), "fitness": fitness})
        except FasterError as error:
            rows.append({"run": run, "error": str(error)})
    return render_template("models.html", workspace=workspace, rows=rows)


@routes.post("/models")
def add() -> ResponseReturnValue:
    with _uploaded("model") as path:
        found = config_file.read_mat(path) if path.suffix.lower() == ".mat" else load_model(path)
    run = runs.adopt_from_file(shelf(), found, path.name)
    return redirect(url_for(".model", number=run.number))


@routes.get("/models/<int:number>")
def model(number: int) -> str:
    workspace, run, model = shelf().load(), _run(number), shelf().model(number)
    training, comparison = runs.training_of(shelf(), run), runs.comparison_of(shelf(), run)
    labels_hash = labelling.hash_of(labelling.rows_of(shelf(), workspace))
    return render_template(
        "model.html",
        workspace=workspace,
        run=run,
        model=model,
        training=training,
        fitness=runs.fitness_of_run(shelf(), run),
        is_untrusted=Mark.UNTRUSTED_MODEL in model.marks,
        summary=training.summary if training else wording.summary(model),
        comparison=comparison,
        is_stale=run.labels_hash not in (None, labels_hash),
        no_mat=config_file.why_not_exportable(model),
        key_of=labelling.key_of,
    )


@routes.post("/models/<int:number>/use")
def use(number: int) -> ResponseReturnValue:
    run = _run(number)
    with shelf().editing() as workspace:
        workspace.in_use = number
    flash(f"{run.title} is now the one in use, and goes on each stick that you write.", "good")
    return redirect(url_for(".model", number=number))


@routes.post("/models/<int:number>/compare")
def compare(number: int) -> ResponseReturnValue:
    run, other = _run(number), _run(request.form.get("other", 0, type=int))
    job = Job(title=f"Comparing {run.title.lower()} with {other.title.lower()}")
    return common.start(job, partial(runs.compare, shelf(), number, other.number))


@routes.get("/models/<int:number>/<any(json, mat, html):kind>")
def take(number: int, kind: str) -> ResponseReturnValue:
    run, machine = _run(number), shelf().machine.id
    if kind == "json":
        return download(shelf().model(number).to_bytes(), f"{machine}.json", "application/json")
    if kind == "mat":
        content = config_file.to_mat(shelf().model(number))
        return download(content, config_file.FILE_NAME, "application/x-matlab-data")
    page = report_page(runs.training_of(shelf(), run) or abort(404))
    return download(page, f"{machine}-model-{number}.html", "text/html")


@routes.route("/models/<int:number>/try", methods=["GET", "POST"])
def try_out(number: int) -> str:
    run = _run(number)
    if request.method == "POST":
        with _uploaded("recording") as path:
            return _trial(run, path)
    if recording := shelf().load().recordings.get(request.args.get("key", "")):
        return _trial(run, shelf().path_of(recording))
    return render_template("try.html", run=run)


def _trial(run: Run, path: Path) -> str:
    model = shelf().model(run.number)
    verdict = classify(model, path)
    return render_template(
        "try.html",
        run=run,
        name=path.name,
        verdict=verdict,
        message=(verdict.message or "").replace(str(path), path.name),
        windows=[] if verdict.outcome is Outcome.ERROR else classify_by_window(model, path),
    )


def _run(number: int) -> Run:
    return shelf().load().runs.get(number) or abort(404, "This machine has no such model.")


@contextmanager
def _uploaded(field: str) -> Iterator[Path]:
    file = common.chosen_file(field)
    make_directory(studio().store.incoming)
    with TemporaryDirectory(dir=studio().store.incoming) as folder:
        path = Path(folder) / safe_name(file.filename or "")
        with writing_atomically(path) as copy:
            shutil.copyfileobj(file.stream, copy)
        try:
            yield path
        except FasterError as error:
            raise FasterError(error.cause.replace(str(path), path.name), error.remedy) from None
