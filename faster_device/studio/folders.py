"""Opening a folder, a box's stick, a batch of dropped files or the samples."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from faster_device.analysis.judging.model import load_model
from faster_device.errors import FasterError
from faster_device.files import make_directory
from faster_device.formats.source import TABLE_SUFFIXES
from faster_device.formats.stick import layout
from faster_device.formats.stick.layout import RecordingName, Stick
from faster_device.formats.tables.cells import read_state
from faster_device.formats.tables.labels import LabelRow, is_label_table, read_label_rows
from faster_device.records.machine_list import LONGEST_TEXT
from faster_device.studio import intake, labelling, listing, runs, service
from faster_device.studio.jobs import Job
from faster_device.studio.store import Shelf, Store
from faster_device.studio.wording import machine_id, safe_name
from faster_device.text import plural

WriteSamples = Callable[[Path], Path]
"""Fills a folder with simulated recordings, and gives their label table."""

_UNDONE, _MOVED = "Undone on the box", "Moved to another machine on the box"


def export_in(folder: Path) -> Stick | None:
    """A stick that merely lies one folder down is not what a folder of recordings means."""
    found = Stick.at(folder)
    is_meant = folder in (found.folder, found.folder.parent) or len(layout.entries(folder)) == 1
    return found if is_meant and (found.machine_folders() or found.boxes()) else None


def open_folder(store: Store, folder: Path, shelf: Shelf | None, time_zone: str, job: Job) -> None:
    """With no `shelf`, the folder's table or else its name says which machine it is."""
    job.progress("Looking through the folder", 0, 0)
    if export := export_in(folder):
        _open_stick(store, export, time_zone, job)
        return
    zone = shelf.machine.zone if shelf else store.zone_for_new_machine(time_zone)
    rows = listing.rows_in(folder, zone, job)
    if store.folder.is_relative_to(folder):
        rows = [row for row in rows if not row.path.is_relative_to(store.folder)]
    if not rows:
        raise FasterError(
            "There are no recordings in that folder",
            "The studio reads WAV, FLAC, AIFF, Ogg and MP3 files, also in subfolders.",
        )
    if shelf:
        _add_folder(shelf, folder, rows, job)
        _set_aside_strays(store, folder, rows, job)
        return
    named = sorted({row.machine for row in rows if row.machine}) or [safe_name(folder.name)]
    for name in named:
        own = [replace(row, machine=None) for row in rows if len(named) == 1 or row.machine == name]
        title = "" if name == (id_ := machine_id(name)) else name[:LONGEST_TEXT]
        _add_folder(store.shelf_for(id_, time_zone, title), folder, own, job)
    given = [replace(row, machine=machine_id(row.machine)) for row in rows if row.machine]
    _set_aside_strays(store, folder, given, job)
    if len(named) == 1:
        job.machine = machine_id(named[0])
    elif nameless := sum(not row.machine for row in rows):
        job.problems.append(f"Left out {plural(nameless, 'recording')} of no named machine.")


def open_dropped(store: Store, batch: Path, shelf: Shelf, job: Job) -> None:
    folder = _unwrapped(batch)
    try:
        tables = [p for p in layout.entries(folder) if p.suffix.lower() in TABLE_SUFFIXES]
        if not tables or len(tables) < len(layout.entries(folder)):
            open_folder(store, folder, shelf, shelf.machine.time_zone, job)
            tables = [table for table in tables if not is_label_table(table)]
        for table in tables:
            if table.name.lower() != layout.SERVICE_LOG:
                labelling.import_table(shelf, table, job)
            elif len(tables) == len(layout.entries(folder)):
                service.import_spreadsheet(shelf, table, job)
    except FasterError as error:
        job.has_failed = True
        job.failed(error)
    finally:
        for lines in (job.lines, job.problems):
            lines[:] = [line.replace(f"{folder}{os.sep}", "") for line in lines]
        shutil.rmtree(batch, ignore_errors=True)


def add_samples(store: Store, write_samples: WriteSamples, time_zone: str, job: Job) -> None:
    job.progress("Simulating a mill in four states of wear", 0, 0)
    make_directory(store.incoming)
    with TemporaryDirectory(dir=store.incoming) as folder:
        rows = read_label_rows(write_samples(Path(folder)))
        job.machine = rows[0].machine or "samples"
        shelf = store.shelf_for(job.machine, time_zone)
        intake.add_rows(shelf, Path(folder), rows, job, is_simulated=True)


def _unwrapped(folder: Path) -> Path:
    """Into a dropped folder, unless its name is the state of what it holds."""
    inside = layout.entries(folder)
    if len(inside) != 1 or not inside[0].is_dir():
        return folder
    with suppress(ValueError):
        if read_state(inside[0].name):
            return folder
    return inside[0]


def _add_folder(shelf: Shelf, folder: Path, rows: list[LabelRow], job: Job) -> None:
    intake.add_rows(shelf, folder, rows, job)
    if (log := layout.child(folder, layout.SERVICE_LOG)).exists():
        _take_log(shelf, log, [], job)


def _set_aside_strays(store: Store, folder: Path, rows: list[LabelRow], job: Job) -> None:
    for machine in store.load().machines if any(row.machine for row in rows) else ():
        try:
            intake.set_aside_strays(store.shelf(machine), folder, rows, job)
        except FasterError as error:
            job.failed(error)


def _open_stick(store: Store, export: Stick, time_zone: str, job: Job) -> None:
    folders, boxes = export.machine_folders(), export.boxes()
    models = [(box, *model) for box in boxes for model in export.box_models(box).items()]
    shelves = {
        id_: store.shelf_for(id_, time_zone)
        for id_ in sorted({*folders, *(machine for _, machine, _ in models)})
    }
    for id_, folder in folders.items():
        # The folder says whose a recording is: a person may have moved it there.
        rows = listing.rows_in(folder, shelves[id_].machine.zone, job)
        intake.add_rows(shelves[id_], folder, [replace(row, machine=id_) for row in rows], job)
        if (log := export.service_log(id_)).exists():
            _take_log(shelves[id_], log, boxes, job)
    _follow_corrections(store, export, job)
    for box, id_, path in models:
        try:
            runs.adopt_from_box(shelves[id_], load_model(path), box, job)
        except FasterError as error:
            job.failed(error)
    if not shelves:
        job.lines.append("The stick has no recordings or models yet.")
    job.machine = next(iter(shelves)) if len(shelves) == 1 else None


def _take_log(shelf: Shelf, path: Path, boxes: list[str], job: Job) -> None:
    try:
        own = service.own_entries(shelf, path, job.lines.append)
    except FasterError as error:
        job.failed(error)
        return
    whole_logs = {box: [entry for entry in own if entry.device == box] for box in boxes}
    service.take_table(shelf, own, path.name.lower(), whole_logs, job)


def _follow_corrections(store: Store, export: Stick, job: Job) -> None:
    """What an operator undid or moved since an earlier export must not be learnt here."""
    places = {"": export.undone_folder()} | export.machine_folders()
    homes = {
        name.id: machine
        for machine, folder in places.items()
        for path in layout.files_below(folder)
        if (name := RecordingName.read(path.name))
    }
    for machine in store.load().machines:
        shelf = store.shelf(machine)
        try:
            recordings = shelf.load().kept
        except FasterError as error:
            job.failed(error)
            continue
        wrong = {
            each.key: _MOVED if home else _UNDONE
            for each in recordings
            if (home := homes.get(each.recording_id or "", machine.id)) != machine.id
        }
        if wrong:
            with shelf.editing() as workspace:
                for key in wrong.keys() & workspace.recordings.keys():
                    workspace.put(workspace.recordings[key], aside=wrong[key])
            job.lines.append(
                f"{machine.title}: set aside {plural(len(wrong), 'recording')} "
                "that the operator undid or moved."
            )
