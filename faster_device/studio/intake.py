"""Bringing recordings in. The originals are only read: the studio works on copies of its own."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from faster_device.analysis.batch import in_parallel
from faster_device.errors import RecordingError
from faster_device.files import copy_atomically, make_directory
from faster_device.formats.stick import layout
from faster_device.formats.tables.labels import (
    LabelRow,
)
from faster_device.studio import sound
from faster_device.studio.jobs import Job
from faster_device.studio.store import Shelf
from faster_device.studio.wording import safe_name
from faster_device.studio.workspace import Recording, Tags
from faster_device.text import plural

_SAVED_EVERY = 20
_STRAY = "Its table gives it to another machine"


def add_rows(
    shelf: Shelf, folder: Path, rows: Sequence[LabelRow], job: Job, *, is_simulated: bool = False
) -> None:
    """What was copied before a cancel or a full disk stays, and is skipped the next time."""
    machine = shelf.machine
    own = [row for row in rows if row.machine in (None, machine.id)]
    for other, count in Counter(row.machine for row in rows if row.machine).items():
        if other != machine.id:
            job.problems.append(
                f"Left out {plural(count, 'recording')} that the table gives to the machine "
                f"{other}. Open the folder from the studio's first page to add them there."
            )
    intake = _Intake(shelf, folder, own, job, is_simulated)
    try:
        for start in range(0, len(own), _SAVED_EVERY):
            intake.add(own[start : start + _SAVED_EVERY], start, len(own))
    finally:
        if own:
            job.lines.append(f"{machine.title}: {intake.summary()}")


def set_aside_strays(shelf: Shelf, folder: Path, rows: Sequence[LabelRow], job: Job) -> None:
    """Those that a corrected table gives to another machine must not be learnt here."""
    kept = shelf.load().kept
    names = {each.name.rpartition("/")[2] for each in kept}
    others = [
        row
        for row in rows
        if row.machine not in (None, shelf.machine.id) and row.path.name in names
    ]
    found = _Intake(shelf, folder, others, job, is_simulated=False)
    if strays := [each for each in kept if found.holds(each.name, each)]:
        with shelf.editing() as workspace:
            for each in strays:
                workspace.put(each, aside=_STRAY)
        job.lines.append(
            f"{shelf.machine.title}: set aside {plural(len(strays), 'recording')} "
            "that the table now gives to another machine."
        )


class _Intake:
    def __init__(
        self, shelf: Shelf, folder: Path, rows: Sequence[LabelRow], job: Job, is_simulated: bool
    ) -> None:
        self._shelf, self._folder, self._job = shelf, folder, job
        self._is_simulated = is_simulated
        self._counts = Counter[str]()
        self._rows = {self._name(row): row for row in rows}
        self._first_names: dict[str, str] = {}
        known = shelf.load().recordings.values()
        self._by_id = {each.recording_id: each for each in known}
        self._earlier_names = {each.name for each in known}

    def summary(self) -> str:
        counts = self._counts
        text = f"added {plural(counts['new'], 'recording')}"
        text += f", {counts['labelled']} with a state" if counts["new"] else ""
        text += (
            f", {counts['namesake']} beside an earlier one of that name"
            if counts["namesake"]
            else ""
        )
        text += f"; {counts['known']} already here" if counts["known"] else ""
        text += f", {counts['relabelled']} of them with a new state" if counts["relabelled"] else ""
        text += f"; {counts['faulty']} with a quality problem" if counts["faulty"] else ""
        return f"{text}."

    def add(self, rows: Sequence[LabelRow], done: int, total: int) -> None:
        known, offers = self._shelf.load().recordings, []
        fresh: dict[str, Recording] = {}
        failures: list[LabelRow] = []
        try:
            for place, row in enumerate(rows, start=done):
                self._job.progress(
                    f"Adding recordings to {self._shelf.machine.title}", place, total
                )
                try:
                    found = self._identify(row)
                except OSError as error:
                    self._job.problems.append(f"Cannot read {self._name(row)}: {error.strerror}.")
                    failures.append(row)
                    continue
                found = known.get(found.key) or fresh.setdefault(found.key, found)
                if not (path := self._shelf.path_of(found)).exists():
                    make_directory(path.parent)
                    copy_atomically(row.path, path)
                offers.append((found.key, row))
            inspected = list(in_parallel(self._inspect, fresh.values()))
            faults = {
                key: each
                for key, each in zip(fresh, inspected, strict=True)
                if isinstance(each, str)
            }
            for key, row in offers:
                if key in faults:  # Files that hold the same bytes each get the message.
                    self._job.problems.append(faults[key].replace(fresh[key].name, self._name(row)))
                    failures.append(row)
            readable = {each.key: each for each in inspected if isinstance(each, Recording)}
            self._save(readable, offers, failures)
        finally:
            for key in fresh.keys() - self._shelf.load().recordings.keys():
                shutil.rmtree(self._shelf.folder_of(key), ignore_errors=True)

    def _identify(self, row: LabelRow) -> Recording:
        """Its length and quality are yet to be found. One that a box named is not read twice."""
        status, named = row.path.stat(), layout.RecordingName.read(row.path.name)
        id_ = named.id if named else row.recording_id
        if id_ and (known := self._by_id.get(id_)) and known.size_bytes == status.st_size:
            return known
        if not row.path.is_file():
            raise OSError(0, "It is not a file")
        with row.path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return Recording(
            key=key,
            name=self._name(row),
            file_name=safe_name(row.path.name),
            size_bytes=status.st_size,
            file_time=datetime.fromtimestamp(max(0, int(status.st_mtime)), UTC),
            duration_s=0,
            rate_hz=0,
            recording_id=id_,
            is_simulated=self._is_simulated or bool(named and named.is_simulated),
        )

    def _inspect(self, recording: Recording) -> Recording | str:
        """Or why it cannot be read."""
        path = self._shelf.path_of(recording)
        try:
            found = sound.inspect(path, self._shelf.cache_dir)
        except RecordingError as error:
            text = str(error).replace(str(path), recording.name)
            return text if recording.name in text else f"{recording.name}: {text}"
        facts = {"problem": found.problem, "explanation": found.explanation}
        return recording.model_copy(update=vars(found.header) | facts)

    def _save(
        self,
        fresh: dict[str, Recording],
        offers: list[tuple[str, LabelRow]],
        failures: list[LabelRow],
    ) -> None:
        with self._shelf.editing() as workspace:
            for _, row in offers:
                workspace.unreadable.pop(self._name(row), None)
            workspace.unreadable |= {self._name(row): row.state for row in failures if row.state}
            for key, row in offers:
                self._first_names.setdefault(key, self._name(row))
                if known := workspace.recordings.get(key):
                    self._counts["known"] += 1
                    aside = None if known.aside == _STRAY else known.aside
                    workspace.put(self._reconciled(known, row), aside=aside)
                elif new := fresh.get(key):
                    self._counts["new"] += 1
                    self._counts["labelled"] += bool(row.state)
                    self._counts["faulty"] += bool(new.problem)
                    self._counts["namesake"] += new.name in self._earlier_names
                    workspace.put(new.with_offer(Tags.of(row)))

    def _reconciled(self, known: Recording, row: LabelRow) -> Recording:
        name, state = self._name(row), known.tags.state
        original, names = known.name, {known.name, *known.other_names, name}
        if name != original and not self.holds(original, known):
            original = self._first_names[known.key]
            names -= {known.name} & self._rows.keys()  # It is another recording's by now.
        is_copy = name != original
        known = known.with_names(original, names)
        if is_copy and not known.recording_id and state and row.state not in (None, state):
            self._job.problems.append(
                f"{name} is the same file as {original}, under another state. "
                f"It is here once, with state {state.value}."
            )
            return known
        merged = known.with_offer(Tags.of(row))
        self._counts["relabelled"] += merged.tags.state != state
        if row.state not in (None, known.offered.state, merged.tags.state):
            self._job.problems.append(
                f"{name} has state {row.state} in its folder. The state given here stays."
            )
        return merged

    def holds(self, name: str, recording: Recording) -> bool:
        """Whether the folder has that recording under that name."""
        with suppress(KeyError, OSError):
            return self._identify(self._rows[name]).key == recording.key
        return False

    def _name(self, row: LabelRow) -> str:
        is_inside = row.path.is_relative_to(self._folder) and ".." not in row.path.parts
        parts = row.path.relative_to(self._folder).parts if is_inside else [row.path.name]
        return "/".join(map(safe_name, parts))
