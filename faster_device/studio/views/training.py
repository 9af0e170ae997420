"""The Train page."""

import re
from collections import Counter
from functools import partial
from typing import Any

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.analysis.baseline import FEWEST_RECORDINGS
from faster_device.analysis.features.auto_settings import SoundHeader
from faster_device.errors import OptionError
from faster_device.records.reading import State
from faster_device.studio import runs, service
from faster_device.studio.jobs import Job
from faster_device.studio.views import common
from faster_device.studio.views.common import shelf, studio
from faster_device.studio.workspace import Workspace
from faster_device.training.recipes.options import Options, checked_options

routes = common.machine_pages("training")

_PAPER_ONLY = ("levels", "layers", "wavelet")


@routes.route("/train", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    for job in studio().jobs.unfinished():
        if job.is_training and job.machine == shelf().machine.id:
            return redirect(url_for("progress.job", id_=job.id))
    workspace = shelf().load()
    if request.method == "GET" or _obstacle(workspace) or workspace.lost_states:
        newest = workspace.newest_run
        return _page(workspace, _values(newest.options if newest else None))
    try:
        options = _options(workspace)
    except OptionError as error:
        flash(str(error), "error")
        return _page(workspace, request.form.to_dict()), 422
    job = Job(title=f"Training {shelf().machine.title}", is_training=True)
    return common.start(job, partial(runs.train_workspace, shelf(), options))


@routes.post("/train/unreadable")
def forget_unreadable() -> ResponseReturnValue:
    """Lets training go on without the states whose files could not be added."""
    with shelf().editing() as workspace:
        workspace.unreadable.clear()
    return redirect(url_for(".form"))


def _page(workspace: Workspace, values: dict[str, str]) -> str:
    labelled = [each for each in workspace.usable if each.tags.state]
    return render_template(
        "train.html",
        workspace=workspace,
        counts=Counter(each.tags.state for each in workspace.usable),
        shortest_s=min((each.duration_s for each in labelled), default=None),
        outdated=service.count_outdated(workspace),
        obstacle=_obstacle(workspace),
        why_no_state_4=service.why_no_state_4(workspace),
        values=values,
    )


def _obstacle(workspace: Workspace) -> str | None:
    counts = Counter(each.tags.state for each in workspace.usable if each.tags.state)
    if len(counts) > 1 or counts[State.HEALTHY] >= FEWEST_RECORDINGS:
        return None
    return (
        "Training needs recordings of two states or more, "
        f"or {FEWEST_RECORDINGS} of the healthy machine."
    )


def _values(options: Options | None) -> dict[str, str]:
    given = options.model_dump(exclude_defaults=True) if options else {}
    return {
        name: ", ".join(map(str, value)) if name == "layers" else str(value).removesuffix(".0")
        for name, value in given.items()
    }


def _options(workspace: Workspace) -> Options:
    typed = {name: text.strip() for name, text in request.form.items() if text.strip()}
    if typed.get("recipe") != "paper":
        typed = {name: typed[name] for name in typed.keys() - {"recipe", *_PAPER_ONLY}}
    given: dict[str, Any] = {name: typed[name] for name in Options.model_fields if name in typed}
    if "layers" in given:
        given["layers"] = re.findall(r"[^][\s,;]+", given["layers"])
    options = checked_options(**given)
    labelled = [each for each in workspace.usable if each.tags.state]
    spectrum, _ = options.settle([SoundHeader(each.duration_s, each.rate_hz) for each in labelled])
    if spectrum.window_s > (longest_s := max(each.duration_s for each in labelled)):
        raise OptionError(
            f"The window is {spectrum.window_s:g} s, and the longest recording {longest_s:.3g} s",
            "Type a shorter window.",
        )
    return options
