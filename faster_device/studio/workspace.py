"""What the studio knows of one machine. No I/O."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, ValidationInfo

from faster_device.errors import LabelError
from faster_device.formats.dates import as_written
from faster_device.formats.tables.findings import Finding
from faster_device.formats.tables.labels import LabelRow
from faster_device.records.reading import LONGEST_CONDITION, State
from faster_device.records.types import ServiceEntry
from faster_device.records.validation import StrictModel
from faster_device.text import folded
from faster_device.training.recipes.options import Options

FORMAT_VERSION = 1


def _in_zone(when: datetime | None, info: ValidationInfo) -> datetime | None:
    return when.replace(tzinfo=info.context) if when and not when.tzinfo else when


def _entry_as_written(entry: ServiceEntry) -> ServiceEntry:
    return replace(entry, happened_at=as_written(entry.happened_at))


def _entry_in_zone(entry: ServiceEntry, info: ValidationInfo) -> ServiceEntry:
    return replace(entry, happened_at=_in_zone(entry.happened_at, info))


# A time typed without an offset is stored without one, and read in the machine's zone, which is
# the validation context. So correcting the zone moves nothing that a person typed.
_Time = Annotated[datetime | None, AfterValidator(_in_zone), PlainSerializer(as_written)]
_Entry = Annotated[ServiceEntry, AfterValidator(_entry_in_zone), PlainSerializer(_entry_as_written)]


class Tags(StrictModel):
    """The columns of the label table that a person may fill in."""

    state: State | None = None
    group: str | None = None
    condition: str | None = None
    recorded_at: _Time = None
    cycle: str | None = None
    note: str | None = None

    @classmethod
    def of(cls, row: LabelRow) -> Self:
        return cls(**{name: getattr(row, name) for name in cls.model_fields})

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


class Recording(StrictModel):
    key: str
    """A hash of the file, so that adding it again changes nothing."""
    name: str
    """Its path below the folder that it came from."""
    other_names: tuple[str, ...] = ()
    """Its earlier ones and those of its copies, by which a label table may know it too."""
    file_name: str
    """Of the studio's copy."""
    size_bytes: int
    file_time: datetime
    duration_s: float
    rate_hz: int
    problem: str | None = None
    """A word or two, which `explanation` spells out."""
    explanation: str | None = None
    recording_id: str | None = None
    is_simulated: bool = False
    tags: Tags = Tags()
    offered: Tags = Tags()
    """What its folder or stick last said, by which a change made here is told apart."""
    is_proposed: bool = False
    """Whether its state came from the service log."""
    aside: str | None = None
    """Why it is left out of training."""

    @property
    def is_dated_by_file(self) -> bool:
        """Whether its time is only that of the file's last change, which copying can alter."""
        return self.file_time == self.tags.recorded_at != self.offered.recorded_at

    def is_outdated(self, proposed: State | None) -> bool:
        """Whether its state came from the service log, which now proposes another or none."""
        return self.is_proposed and proposed != self.tags.state

    def with_names(self, name: str, others: Iterable[str]) -> Self:
        return self.model_copy(
            update={"name": name, "other_names": tuple(sorted({*others} - {name}))}
        )

    def retagged(self, **changes: Any) -> Self:
        is_proposed = self.is_proposed
        if changes.get("state", self.tags.state) != self.tags.state:
            # A condition belongs to one state.
            changes, is_proposed = {"condition": None} | changes, False
        tags = self.tags.model_copy(update=changes)
        return self.model_copy(update={"tags": tags, "is_proposed": is_proposed})

    def with_offer(self, offer: Tags) -> Self:
        """Take what is new in a folder's labels, except where a person has decided otherwise."""
        news = {
            name: value
            for name, value in offer.given().items()
            if value != (before := getattr(self.offered, name))
            and (
                getattr(self.tags, name) in (None, before) or (name == "state" and self.is_proposed)
            )
        }
        if offer.state not in (None, news.get("state", self.tags.state)):
            news.pop("condition", None)
        elif "state" in news and offer.condition:  # A new state would clear it.
            news["condition"] = offer.condition
        offered = self.offered.model_copy(update=offer.given())
        return self.retagged(**news).model_copy(update={"offered": offered})


class Logged(StrictModel):
    """A log leaves out what was undone, so an entry stands until a log that had it drops it."""

    entry: _Entry
    seen_in: tuple[str, ...] = ()
    dropped_by: tuple[str, ...] = ()


class Run(StrictModel):
    """A model that was trained here or brought in."""

    number: int
    model_id: str
    created_at: datetime
    origin: Literal["studio", "box", "file"]
    source: str = ""
    """The box or file that it came from."""
    options: Options | None = None
    labels_hash: str | None = None

    @property
    def title(self) -> str:
        return f"Model {self.number}"


class Workspace(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    recordings: dict[str, Recording] = {}
    """By key."""
    log: dict[str, Logged] = {}
    findings: dict[str, Finding] = {}
    """By recording id, as is `reviewed`."""
    reviewed: dict[str, Finding] = {}
    runs: dict[int, Run] = {}
    in_use: int | None = None
    unreadable: dict[str, State] = {}
    """The state of each labelled file that could not be added, by its name."""

    @property
    def kept(self) -> list[Recording]:
        return [each for each in self.recordings.values() if not each.aside]

    @property
    def usable(self) -> list[Recording]:
        """Until it is reviewed, one with a finding may be another machine's sound."""
        return [each for each in self.kept if not self.open_finding(each)]

    @property
    def lost_states(self) -> dict[State, list[str]]:
        """Give each state that has only files that could not be added, with their names."""
        here = {each.tags.state for each in self.recordings.values()}
        lost: dict[State, list[str]] = {}
        for name, state in sorted(self.unreadable.items()):
            if state not in here:
                lost.setdefault(state, []).append(name)
        return lost

    @property
    def entries(self) -> list[ServiceEntry]:
        return [each.entry for each in self.log.values() if not each.dropped_by]

    @property
    def to_review(self) -> list[Recording]:
        return [each for each in self.kept if self.open_finding(each)]

    @property
    def unheard_findings(self) -> list[Finding]:
        """Those whose recording is still on a box."""
        here = {each.recording_id for each in self.recordings.values()}
        return [finding for id_, finding in self.findings.items() if id_ not in here]

    @property
    def newest_run(self) -> Run | None:
        return next((run for run in reversed(self.runs.values()) if run.origin == "studio"), None)

    def open_finding(self, recording: Recording) -> Finding | None:
        finding = self.findings.get(recording.recording_id or "")
        return None if finding == self.reviewed.get(recording.recording_id or "") else finding

    def put(self, recording: Recording, **changes: Any) -> None:
        self.recordings[recording.key] = recording.model_copy(update=changes)

    def retag(self, recordings: Iterable[Recording], **changes: Any) -> None:
        for recording in recordings:
            self.put(recording.retagged(**changes))
        if condition := changes.get("condition"):
            self.check_condition(condition)

    def mark_reviewed(self, recordings: Iterable[Recording]) -> None:
        for finding in filter(None, map(self.open_finding, recordings)):
            self.reviewed[finding.recording_id] = finding

    def spelling_of(self, condition: str) -> str:
        known = (each.tags.condition for each in self.recordings.values())
        alike = (name for name in known if name and folded(name) == folded(condition))
        return next(alike, " ".join(condition.split()))

    def check_condition(self, name: str) -> None:
        if len(name) > LONGEST_CONDITION:
            raise LabelError(f"A condition may have {LONGEST_CONDITION} characters", "Shorten it.")
        states = {each.tags.state for each in self.kept if each.tags.condition == name}
        if len(found := sorted(filter(None, states))) > 1:
            raise LabelError(
                f"The condition {name!r} would have states {found[0].value} and {found[1].value}",
                "Each condition belongs to one state, so give each its own name.",
            )

    def copy_for_editing(self) -> Self:
        """The records are frozen, so only the dictionaries need copying."""
        return self.model_copy(update={k: dict(v) for k, v in self if isinstance(v, dict)})
