"""A whole box on a stick, and back. A backup is an export, plus the store and the settings.

Restoring only adds: it replaces no reading, model or setting that the card already has.
"""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from faster_device.appliance.panel.signals import Copying, TakeModel
from faster_device.appliance.storage.box import Box
from faster_device.appliance.storage.merging import Row, every_row, merge
from faster_device.appliance.transfer.backed_up_settings import (
    back_up_settings,
    restore_settings,
    sealed_on_this_board,
)
from faster_device.appliance.transfer.common import (
    OnCopy,
    Report,
    blaming_the_stick,
    chosen_box,
    recordings_on,
    write_lines,
)
from faster_device.appliance.transfer.exporting import export
from faster_device.appliance.transfer.importing import take_model
from faster_device.errors import StorageError
from faster_device.files import copy_atomically, has_content, make_directory
from faster_device.formats.stick.layout import Stick

FORMAT_VERSION = 1

_RECORDS = "records.jsonl"


def back_up(box: Box, stick: Stick, report: Report, on_copy: OnCopy) -> None:
    folder = stick.backup(box.device)
    with blaming_the_stick(stick):
        _refuse_to_overwrite(box, folder)
        records = chain([{"format_version": FORMAT_VERSION}], every_row(box.database))
        write_lines(folder / _RECORDS, (f"{json.dumps(each)}\n" for each in records))
        with report.carrying_on("Settings refused"):
            back_up_settings(box, stick)
    export(box, stick, report, on_copy)
    report.headline = "Backed up"


def restore(
    box: Box,
    stick: Stick,
    report: Report,
    serial_number: bytes | None,
    on_copy: OnCopy,
    device: str | None = None,
) -> None:
    with blaming_the_stick(stick):
        backups = {id_: path for id_, path in stick.backups().items() if (path / _RECORDS).exists()}
        if box.settings.is_new_box:
            own = (
                id_ for id_, path in backups.items() if sealed_on_this_board(path, serial_number)
            )
            device = chosen_box(backups, device or next(own, None))
        else:
            device = box.device
        if device is None or device not in backups:
            raise StorageError(
                f"{stick.folder} has no backup of {device or 'any box'}",
                "Use the stick that this box was backed up to.",
                brief="No backup here",
            )
        counts = merge(box, _rows(backups[device]))
        report.headline = f"Restored {counts['readings']}"
        if bad := counts["unusable"]:
            text = f"{bad} lines of the backup are damaged, and were left out."
            report.add(f"{bad} damaged", "and left out", text, is_problem=True)
        with report.carrying_on("Settings refused"):
            restore_settings(box, stick, device, serial_number, report)
        for machine, path in stick.box_models(device).items():
            if box.models.current(machine).model is None:
                with report.carrying_on(machine):
                    take_model(box, TakeModel(machine, path), report)
        _restore_sound(box, stick, on_copy, report)


def _refuse_to_overwrite(box: Box, folder: Path) -> None:
    """Back up is next to Restore in the menu, and a new card has nothing to put in its place."""
    if not has_content(folder / _RECORDS):
        return
    for table, row in _rows(folder):
        if table == "recordings" and box.store.recording(str(row.get("id"))) is None:
            raise StorageError(
                f"The backup in {folder} has recordings that this card does not know",
                "Restore it first, or use another stick.",
                brief="Restore it first",
            )


def _rows(folder: Path) -> Iterator[Row]:
    with (folder / _RECORDS).open("rb") as file:
        if _parsed(file.readline()) != {"format_version": FORMAT_VERSION}:
            raise StorageError(
                f"{folder / _RECORDS} is damaged, or not of format {FORMAT_VERSION}",
                "Use another backup, or the release of FASTER that made this one.",
                brief="Backup unusable",
            )
        for line in file:
            match _parsed(line):
                case [str(table), dict(row)]:
                    yield table, row
                case _:
                    yield "", {}


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _restore_sound(box: Box, stick: Stick, on_copy: OnCopy, report: Report) -> None:
    """What is labelled or is evidence first, then the newest, for as long as there is room."""
    box.card.look_through()
    known = (
        (box.store.recording(id_), path)
        for id_, path in recordings_on(stick).items()
        if has_content(path)
    )
    absent = [(each, path) for each, path in known if each and not (each.file or each.is_void)]
    absent.sort(key=lambda pair: (pair[0].is_wanted, pair[0].counter), reverse=True)
    for done, (recording, source) in enumerate(absent):
        if not box.card.has_room(source.stat().st_size) or not on_copy(Copying(done, len(absent))):
            left = len(absent) - done
            report.add(
                f"{left} recordings", "stay on stick", f"{left} recordings stay on the stick."
            )
            break
        path = box.card.home_of(recording, source.name)
        make_directory(path.parent)
        copy_atomically(source, path)
    box.card.look_through()
