"""Watching and cancelling background work."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from faster_device.studio.views.common import enter, studio, tell

routes = Blueprint("progress", __name__, url_prefix="/work/<id_>")


@routes.get("")
def job(id_: str) -> ResponseReturnValue:
    if not (job := studio().jobs.get(id_)):
        flash("The studio was restarted. Work that had not ended must be started again.", "warning")
        return redirect(url_for("home.index"))
    has_ended = job.ended.is_set()
    job.is_seen |= has_ended
    shelf = enter(job.machine if studio().store.load().machine(job.machine or "") else None)
    if not has_ended:
        return render_template("job.html", job=job)
    if not shelf:
        onward = url_for("home.index")
    elif job.run:
        onward = url_for("models.model", number=job.run)
    else:
        onward = url_for("training.form" if job.is_training else "recordings.index")
    if job.is_cancelled:
        flash(f"Cancelled: {job.title}.", "warning")
    return tell(job, job.title, onward)


@routes.get("/step")
def step(id_: str) -> ResponseReturnValue:
    if not (job := studio().jobs.get(id_)):
        return {"ended": True}
    stage, done, total = ("Stopping", 0, 0) if job.is_cancelled else job.step
    return {"ended": job.ended.is_set(), "stage": stage, "done": done, "total": total}


@routes.post("/cancel")
def cancel(id_: str) -> ResponseReturnValue:
    job = studio().jobs.get(id_) or abort(404)
    job.is_cancelled |= not job.ended.is_set()
    return redirect(url_for(".job", id_=id_))
