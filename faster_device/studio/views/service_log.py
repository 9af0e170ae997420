"""One machine's service log, and the states that it proposes."""

from collections import Counter
from datetime import timedelta, timezone
from functools import partial

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError
from faster_device.formats.tables.cells import WORN_ANSWERS
from faster_device.records.reading import new_id
from faster_device.records.types import ServiceEntry, Work
from faster_device.studio import figures, service
from faster_device.studio.views import common
from faster_device.studio.views.common import shelf
from faster_device.studio.workspace import Logged
from faster_device.text import plural

routes = common.machine_pages("service_log")

_MOST_REASONS_SHOWN = 200


@routes.get("/service-log")
def index() -> str:
    workspace = shelf().load()
    suggestions = service.suggestions(workspace)
    dated = sorted(
        (each for each in suggestions if each.recording.tags.recorded_at or each.is_change),
        key=lambda each: common.local_time(each.recording.tags.recorded_at),
    )
    blank = [each for each in dated if not (each.is_change or each.recording.tags.state)]
    return render_template(
        "service_log.html",
        workspace=workspace,
        log=sorted(workspace.log.values(), key=lambda e: common.local_time(e.entry.happened_at)),
        changes=[each for each in dated if each.is_change],
        blank=blank[:_MOST_REASONS_SHOWN],
        blank_count=len(blank),
        undated=len(suggestions) - len(dated),
        why_no_state_4=service.why_no_state_4(workspace),
        timeline=figures.timeline(suggestions, workspace.entries, shelf().machine.zone),
    )


@routes.post("/service-log")
def add() -> ResponseReturnValue:
    form = request.form
    if not form["date"]:
        raise FasterError("The date is empty", "Give the day of the work.")
    work = Work(form["work"]) if form["work"] in list(Work) else abort(400)
    entry = ServiceEntry(
        id=new_id(),
        machine=shelf().machine.id,
        happened_at=common.typed_time(f"{form['date']} {form['time']}".strip()),
        work=work,
        found_worn=WORN_ANSWERS.get(form["worn"]) if work is Work.PARTS_REPLACED else None,
    )
    with shelf().editing() as workspace:
        workspace.log[entry.id] = Logged(entry=entry)
    return redirect(url_for(".index"))


@routes.post("/service-log/import")
def import_spreadsheet() -> ResponseReturnValue:
    work = partial(service.import_spreadsheet, shelf())
    return common.import_upload("log", work, url_for(".index"))


@routes.post("/service-log/entries/<id_>")
def remove_or_restore(id_: str) -> ResponseReturnValue:
    with shelf().editing() as workspace:
        entry = (workspace.log.get(id_) or abort(404)).entry
        dropped_by = [service.YOU] * ("remove" in request.form)
        workspace.log[id_] = Logged(entry=entry, dropped_by=dropped_by)
    return redirect(url_for(".index"))


@routes.post("/service-log/accept")
def accept() -> ResponseReturnValue:
    """Each tick names the state that was shown, in case the log has changed since."""
    ticked, counts = set(request.form.getlist("keys")), Counter[bool]()
    with shelf().editing() as workspace:
        for each in service.suggestions(workspace):
            state = each.proposal.state
            if each.is_change and f"{each.recording.key}:{state or ''}" in ticked:
                workspace.retag([each.recording], state=state)
                workspace.put(workspace.recordings[each.recording.key], is_proposed=bool(state))
                counts[bool(state)] += 1
    cleared = f", and cleared {counts[False]}" if counts[False] else ""
    flash(f"Gave {plural(counts[True], 'recording')} the proposed state{cleared}.", "good")
    return redirect(url_for("recordings.index"))


@routes.post("/service-log/file-dates")
def use_file_dates() -> ResponseReturnValue:
    zone = shelf().machine.zone
    with shelf().editing() as workspace:
        undated = [each for each in workspace.kept if not each.tags.recorded_at]
        times = [each.file_time for each in undated]
        if len(times) > 1 and len({when.astimezone(zone).date() for when in times}) == 1:
            raise FasterError(
                "These files all bear one day's date, which may be the day that they were copied",
                "Export the label table, fill in recorded_at, and import it.",
            )
        for each in undated:
            # With an offset in place of the zone, it is an instant and not a typed time.
            offset = timezone(each.file_time.astimezone(zone).utcoffset() or timedelta())
            workspace.retag([each], recorded_at=each.file_time.astimezone(offset))
    flash(
        f"Dated {plural(len(undated), 'recording')}. Check the dates in the chart. They serve the "
        "proposals only: to test a model, give the recordings groups or their true times.",
        "good",
    )
    return redirect(url_for(".index"))
