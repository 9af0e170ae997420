"""The catalogue has one machine's recordings as they stand, and stores changes to them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Select,
    delete,
    exists,
    insert,
    or_,
    select,
)

from faster_device.errors import LabelError
from faster_device.formats.rows import read_time
from faster_device.records.findings import Severity
from faster_device.records.machine_list import Machine
from faster_device.records.reading import LONGEST_CONDITION, State
from faster_device.records.types import Label, LabelField
from faster_device.records.validation import list_faults
from faster_device.server.alarms.to_review import recordings_to_review
from faster_device.server.recordings.places import CACHE_FOLDER, sound_path
from faster_device.server.recordings.recording import Recording
from faster_device.server.store import audit, history, labels, service_log
from faster_device.server.store.audit import Actor
from faster_device.server.store.tables import readings
from faster_device.server.store.training_tables import recordings, unreadable_files
from faster_device.text import folded, plural

_AS_STORED = (
    *("id", "name", "size_bytes", "duration_s", "rate_hz"),
    *("problem", "explanation", "is_from_box", "is_simulated"),
)


def belongs_to(machine: str | BindParameter[str], candidates: Select[Any]) -> ColumnElement[bool]:
    """A recording is where its reading is, and without one where it was added.

    `candidates` selects the ids of recordings that may have been added to another machine.
    """
    is_elsewhere = exists().where(readings.c.id == recordings.c.id, readings.c.machine != machine)
    return or_(recordings.c.machine == machine, recordings.c.id.in_(candidates)) & ~is_elsewhere


class Catalogue:
    def __init__(self, connection: Connection, folder: Path, machine: Machine) -> None:
        self.machine, self.cache_dir = machine, folder / CACHE_FOLDER
        measured = select(readings.c.recording_id).where(readings.c.machine == machine.id)
        rows = connection.execute(select(recordings).where(belongs_to(machine.id, measured))).all()
        homes = history.whereabouts(connection, [row.id for row in rows if row.is_from_box])
        findings = {f.recording_id: f for f in recordings_to_review(connection, machine.id)}
        with_readings = (
            select(readings.c.id, readings.c.recorded_at_s)
            .select_from(recordings)
            .join(readings, readings.c.id == recordings.c.id)
            .where(readings.c.machine == machine.id, readings.c.sent_time_s.is_not(None))
        )
        times_s = {row.id: row.recorded_at_s for row in connection.execute(with_readings)}
        is_worn_out = history.STANDS & or_(
            readings.c.state == State.SERVICE_NOW.value,
            readings.c.severity.in_((Severity.WARNING, Severity.DANGER)),
        )
        worn_out = set(connection.scalars(measured.where(is_worn_out)))
        found = labels_by_recording(connection, [row.id for row in rows])
        self.recordings = {
            row.id: Recording(
                **{name: getattr(row, name) for name in _AS_STORED},
                machine=machine.id,
                zone=machine.zone,
                path=sound_path(folder, row.digest, row.file_name),
                other_names=tuple(json.loads(row.other_names)),
                file_time=datetime.fromtimestamp(row.file_time_s, UTC),
                labels=tuple(found[row.id]),
                is_void=homes.get(row.id, machine.id) is None,
                has_timed_reading=row.id in times_s,
                reading_time=read_time(times_s.get(row.id)),
                is_heard_as_worn=row.id in worn_out,
                finding=findings.get(row.id),
            )
            for row in sorted(rows, key=lambda row: (row.name, row.id))
        }
        self.findings_elsewhere = len(findings.keys() - self.recordings.keys())
        """It counts the disputed recordings that are still on a box."""
        self.entries = service_log.standing(service_log.log_of(connection, machine.id))
        own = unreadable_files.c.machine == machine.id
        self._unreadable = connection.execute(select(unreadable_files).where(own)).all()

    @property
    def kept(self) -> list[Recording]:
        return [each for each in self.recordings.values() if not each.left_out]

    @property
    def usable(self) -> list[Recording]:
        """Until it is reviewed, a disputed recording may be another machine's sound."""
        return [each for each in self.kept if not each.is_to_review]

    @property
    def to_review(self) -> list[Recording]:
        return [each for each in self.recordings.values() if each.is_to_review]

    @property
    def lost_states(self) -> dict[State, list[str]]:
        """The result has each state whose only files could not be added, with their names."""
        here = {each.state for each in self.recordings.values()}
        lost: dict[State, list[str]] = {}
        for row in sorted(self._unreadable, key=lambda row: row.name):
            if row.state not in here:
                lost.setdefault(State(row.state), []).append(row.name)
        return lost

    def spellings(self) -> dict[str, str]:
        """The result has each condition's name, by its folded form."""
        names = (each.value(LabelField.CONDITION) for each in self.recordings.values())
        return {folded(name): name for name in names if name}

    def save_labels(self, connection: Connection, changed: Iterable[Recording], by: Actor) -> None:
        """The labels that `Recording.labelled` has added are stored, unless a condition clashes."""
        new = self.new_labels(changed)
        for name in {each.value for each in new if each.field is LabelField.CONDITION} - {""}:
            self._check_condition(name)
        labels.add(connection, new, by)
        if ids := {each.recording_id for each in new}:
            subject = (
                self.recordings[min(ids)].name if len(ids) == 1 else plural(len(ids), "recording")
            )
            values = sorted({f"{each.field}: {each.value or 'none'}" for each in new})
            audit.record(
                connection, by, f"Labelled {subject}", list_faults(values), self.machine.id
            )

    def new_labels(self, changed: Iterable[Recording]) -> list[Label]:
        """The changed recordings take the place of those here."""
        new: list[Label] = []
        for each in changed:
            new += each.labels[len(self.recordings[each.id].labels) :]
            self.recordings[each.id] = each
        return new

    def _check_condition(self, name: str) -> None:
        if len(name) > LONGEST_CONDITION:
            raise LabelError(f"A condition may have {LONGEST_CONDITION} characters", "Shorten it.")
        states = {each.state for each in self.kept if each.value(LabelField.CONDITION) == name}
        if len(found := sorted(filter(None, states))) > 1:
            raise LabelError(
                f"The condition {name!r} would have states {found[0].value} and {found[1].value}",
                "Each condition belongs to one state, so give each its own name.",
            )


def labels_by_recording(connection: Connection, ids: list[str]) -> defaultdict[str, list[Label]]:
    found = defaultdict(list)
    for label in labels.of_recordings(connection, ids):
        found[label.recording_id].append(label)
    return found


def save_files(connection: Connection, changed: Sequence[Recording]) -> None:
    """A recording that was added to another machine before moves to its present one."""
    remove(connection, changed)
    for each in changed:
        row = {name: getattr(each, name) for name in (*_AS_STORED, "machine", "digest")}
        row |= {"file_name": each.path.name, "other_names": json.dumps(each.other_names)}
        connection.execute(
            insert(recordings), row | {"file_time_s": int(each.file_time.timestamp())}
        )


def remove(connection: Connection, unwanted: Sequence[Recording]) -> None:
    for each in unwanted:
        connection.execute(delete(recordings).where(recordings.c.id == each.id))


def delete_unlisted_sound(connection: Connection, paths: Sequence[Path]) -> None:
    """Two machines may share a file, which stays until neither has it."""
    if paths:
        listed = set(map(tuple, connection.execute(select(*recordings.c["digest", "file_name"]))))
        for path in (path for path in paths if (path.parent.name, path.name) not in listed):
            with suppress(OSError):
                path.unlink(missing_ok=True)
                path.parent.rmdir()
