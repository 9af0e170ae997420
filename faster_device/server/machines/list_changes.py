"""An edit of the machine list is put into words here. No PIN or password shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from faster_device.formats.tables.intervals import interval_words
from faster_device.records.machine_list import NETWORKS, SECRETS, MachineList, field_words
from faster_device.records.validation import StrictModel


@dataclass(frozen=True)
class Change:
    verb: str
    kind: str
    name: str
    details: str = ""

    @property
    def headline(self) -> str:
        return f"{self.verb} the {self.kind} {self.name}"

    def __str__(self) -> str:
        return f"{self.headline}: {self.details}" if self.details else self.headline


def changes(old: MachineList, new: MachineList) -> list[Change]:
    """The result has a change for each machine, route or box that differs."""
    return [
        *_changes("machine", "id", old.machines, new.machines),
        *_changes("route", "name", old.routes, new.routes),
        *_changes("box", "id", old.boxes, new.boxes),
    ]


def _changes(
    kind: str, key: str, olds: Iterable[StrictModel], news: Iterable[StrictModel]
) -> Iterator[Change]:
    before = {getattr(old, key): old for old in olds}
    for new in news:
        name = getattr(new, key)
        old = before.pop(name, None)
        if old is None:
            given = new.model_dump(exclude_defaults=True, exclude={key})
            facts = (f"{field_words(field)} {_shown(field, given[field])}" for field in given)
            yield Change("Added", kind, name, "; ".join(facts))
        elif old != new:
            facts = (
                _difference(field, getattr(old, field), value)
                for field, value in new
                if value != getattr(old, field)
            )
            yield Change("Changed", kind, name, "; ".join(facts))
    yield from (Change("Removed", kind, name) for name in before)


def _difference(field: str, old: Any, new: Any) -> str:
    if field in SECRETS:
        return f"{field_words(field)} {'set' if new else 'removed'}"
    return f"{field_words(field)} from {_shown(field, old)} to {_shown(field, new)}"


def _shown(field: str, value: Any) -> str:
    if value in (None, "", ()):
        return "none"
    if field in SECRETS:
        return "set"
    if field == "interval_h":
        return interval_words(value)
    return (
        ", ".join(value)
        if isinstance(value, tuple)
        else str(NETWORKS.get(value, value) if field == "network" else value)
    )
