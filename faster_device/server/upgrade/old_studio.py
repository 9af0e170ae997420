"""A studio's folder of release 0.1.0 is read here as records and rows. No file is changed.

It has `machine-list.json`, and for each machine `machines/<id>/workspace.json` beside the folders
`recordings` and `models`. The ids of new records derive from their content, so they never differ.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from faster_device.errors import StorageError
from faster_device.formats.rows import write_time
from faster_device.records.machine_list import MachineList, read_machine_list, usual_zone
from faster_device.records.times import Precision
from faster_device.records.types import (
    Correction,
    Label,
    LabelField,
    LabelOrigin,
    ServiceEntry,
    Work,
)
from faster_device.server.recordings.places import derived_id
from faster_device.server.upgrade.sound_files import checked_sound_path
from faster_device.server.upgrade.uniting import INFERRED, StoreContents

_Json = dict[str, Any]

_LIST_FILE = "machine-list.json"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
"""Labels had no dates, and one that seemed new would pass for the review of a finding."""
_SAME_COLUMNS = "file_name name size_bytes duration_s rate_hz problem explanation is_simulated"
_MODEL_FILES = {"content": "model", "training": "training", "comparison": "comparison"}


def is_old_studio(folder: Path) -> bool:
    return (folder / _LIST_FILE).exists() or (folder / "machines").is_dir()


def read_old_studio(folder: Path) -> StoreContents:
    contents = StoreContents(MachineList())
    if (path := folder / _LIST_FILE).exists():
        with _reading(path):
            contents.machine_list = read_machine_list(path.read_bytes())
    machines = contents.machine_list.machines
    zones, usual = {each.id: each.zone for each in machines}, ZoneInfo(usual_zone(machines))
    for path in sorted(folder.glob("machines/*/workspace.json")):
        with _reading(path):
            workspace, machine = json.loads(path.read_bytes()), path.parent.name
            _add_log(contents, machine, workspace["log"], zones.get(machine, usual))
            _add_recordings(contents, path.parent, workspace)
            _add_models(contents, path.parent, workspace)
    return contents


def _add_log(contents: StoreContents, machine: str, log: _Json, zone: ZoneInfo) -> None:
    for id_, logged in log.items():
        entry = _entry(logged["entry"] | {"machine": machine}, zone)
        void_id = _id_from("void", id_)
        # An entry that was moved is in two logs, and belongs to the one in which it stands.
        if id_ in contents.records and not contents.records.get(void_id):
            continue
        contents.records[id_] = entry
        contents.records.pop(void_id, None)
        if logged["dropped_by"]:
            reason = "Taken out in the studio" if "you" in logged["dropped_by"] else INFERRED
            contents.records[void_id] = Correction(void_id, None, id_, counter=0, reason=reason)


def _entry(fields: _Json, zone: ZoneInfo) -> ServiceEntry:
    """A time that a person typed has no offset, and at midnight it was a date alone."""
    when = fields["happened_at"] and datetime.fromisoformat(fields["happened_at"])
    precision = Precision.MOMENT
    if when and not when.tzinfo:
        if when.time() == time():
            when, precision = when.replace(hour=12), Precision.DAY
        when = when.replace(tzinfo=zone)
    fields |= {"happened_at": when, "precision": precision, "work": Work(fields["work"])}
    return ServiceEntry(**fields)


def _add_recordings(contents: StoreContents, folder: Path, workspace: _Json) -> None:
    machine, labels = folder.name, []
    # Until a person has reviewed it, a recording with a finding may be another machine's sound.
    doubts = {
        id_: f"To review, because staff found: {each['finding']}"
        for id_, each in workspace["findings"].items()
        if each != workspace["reviewed"].get(id_)
    }
    for digest, old in workspace["recordings"].items():
        id_ = old["recording_id"]
        is_from_box = bool(id_) and id_ not in contents.recordings
        old["tags"][LabelField.LEFT_OUT] = old["aside"] or doubts.get(id_)
        id_ = id_ if is_from_box else derived_id(machine, digest)
        contents.recordings[id_] = {name: old[name] for name in _SAME_COLUMNS.split()} | {
            "id": id_,
            "machine": machine,
            "digest": digest,
            "other_names": json.dumps(old["other_names"]),
            "file_time_s": write_time(datetime.fromisoformat(old["file_time"])),
            "is_from_box": is_from_box,
        }
        contents.sound_paths[id_] = checked_sound_path(folder, digest, old["file_name"])
        # The low counters yield to any label that is given later.
        labels += [(id_, *each, n) for n, each in enumerate(_label_history(old), start=1)]
    # These recordings are still on their boxes.
    for id_ in doubts.keys() - contents.recordings.keys():
        labels.append((id_, LabelField.LEFT_OUT, doubts[id_], LabelOrigin.STAFF, 1))
    for facts in labels:
        label = Label(_id_from(machine, *facts), None, machine, *facts, received_at=_LONG_AGO)
        contents.records[label.id] = label
    for name, state in workspace.get("unreadable", {}).items():
        contents.unreadable_files.append({"machine": machine, "name": name, "state": state})


def _label_history(old: _Json) -> Iterator[tuple[LabelField, str, LabelOrigin]]:
    """The folder spoke first, and then a person. A condition follows the state that it is of."""
    for field in LabelField:
        offered, value = (_text(field, old[part].get(field)) for part in ("offered", "tags"))
        is_proposed = field is LabelField.STATE and old["is_proposed"]
        if offered:
            yield field, offered, LabelOrigin.FOLDER
        # A proposal replaces a folder's label only once that has been cleared.
        if (by_staff := "" if is_proposed else value) != offered:
            yield field, by_staff, LabelOrigin.STAFF
        if is_proposed:
            yield field, value, LabelOrigin.PROPOSAL


def _text(field: LabelField, value: Any) -> str:
    if value and field is LabelField.RECORDED_AT:
        return datetime.fromisoformat(value).isoformat()
    return str(value or "")


def _add_models(contents: StoreContents, folder: Path, workspace: _Json) -> None:
    for run in workspace["runs"].values():
        paths = {
            column: folder / "models" / str(int(run["number"])) / f"{name}.json"
            for column, name in _MODEL_FILES.items()
        }
        if not paths["content"].exists():
            contents.missing.append(paths["content"])
            continue
        row = {name: run[name] for name in ("number", "model_id", "source", "labels_hash")}
        for column, path in paths.items():
            row[column] = path.read_text("utf-8") if path.exists() else None
        row |= {
            "machine": folder.name,
            "created_at_s": write_time(datetime.fromisoformat(run["created_at"])),
            "origin": "trained" if run["origin"] == "studio" else run["origin"],
            "is_in_use": run["number"] == workspace["in_use"],
            "options": run["options"] and json.dumps(run["options"]),
        }
        contents.models.append(row)


def _id_from(*content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StorageError(
            f"{path} cannot be read: {error!r}",
            "Check its permissions, restore it from a backup, or move it away.",
        ) from error
