"""The service log proposes states, by the paper's rule scaled to each cycle's length."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from faster_device.errors import LabelError
from faster_device.formats.tables.labels import LabelRow
from faster_device.records.cycles import Cycle, cycles, outages, time_in_service
from faster_device.records.reading import State
from faster_device.records.times import Precision
from faster_device.records.types import ServiceEntry, Work

UNCONFIRMED_WEAR = "does not say that the parts were worn"
"""This stands in the reason wherever a service of unknown outcome withholds a state 4."""

_DAY = timedelta(days=1)
_PAPER_LIFE_DAYS = 60
# The paper's plates last about 60 days: state 1 for two weeks, state 2 until the fourth, state 3
# around the fifth, and state 4 in the last. A day either side of a change is left in doubt.
_PAPER_DAYS = {
    State.HEALTHY: (0, 13),
    State.EARLY_WEAR: (15, 27),
    State.WORN: (29, 45),
    State.SERVICE_NOW: (53, _PAPER_LIFE_DAYS),
}


@dataclass(frozen=True)
class Proposal:
    state: State | None
    reason: str
    cycle: str | None = None


def propose(times: Iterable[datetime | None], entries: Sequence[ServiceEntry]) -> list[Proposal]:
    """This gives a proposal for each recording's time, given one machine's service log."""
    log = _Log(entries)
    return [
        log.propose(when) if when else Proposal(None, "The recording's time is unknown")
        for when in times
    ]


def with_proposals(rows: Sequence[LabelRow], entries: Sequence[ServiceEntry]) -> list[LabelRow]:
    """This fills in blank states and cycles, and notes the reason. A person's state stands."""
    filled = list(rows)
    for machine in {row.machine for row in rows}:
        own = _entries_of(machine, entries)
        places = [place for place, row in enumerate(rows) if row.machine == machine]
        proposals = propose((rows[place].recorded_at for place in places), own)
        for place, proposal in zip(places, proposals, strict=True):
            filled[place] = _filled(rows[place], proposal)
    return filled


def _entries_of(machine: str | None, entries: Sequence[ServiceEntry]) -> list[ServiceEntry]:
    named = sorted({entry.machine for entry in entries} - {""})
    if not machine and len(named) > 1:
        raise LabelError(
            f"The service log mixes the machines {', '.join(named[:5])}",
            "Say which one the recordings are from, in a machine column or with --machine.",
        )
    return [entry for entry in entries if not machine or entry.machine in ("", machine)]


def _filled(row: LabelRow, proposal: Proposal) -> LabelRow:
    remark = None
    if row.state is None:
        remark = f"{'Proposed' if proposal.state else 'Left blank'}: {proposal.reason}"
    elif proposal.state not in (None, row.state):
        remark = f"The service log suggests {proposal.state}: {proposal.reason}"
    own_notes = [
        part
        for part in (row.note or "").split(" | ")
        if not part.startswith(("Left blank: ", "The service log suggests "))
    ]
    return replace(
        row,
        state=row.state or proposal.state,
        cycle=proposal.cycle or row.cycle,
        note=" | ".join(filter(None, [*own_notes, remark])) or None,
    )


class _Log:
    def __init__(self, entries: Sequence[ServiceEntry]) -> None:
        self._cycles = cycles(entries)
        self._starts = [cycle.start for cycle in self._cycles if cycle.start]
        self._outages = outages(entries)
        replacements = [each for each in entries if each.work is Work.PARTS_REPLACED]
        self._replaced_at = [
            None if each.precision is Precision.ORDER else each.happened_at for each in replacements
        ]
        self._known_by_day = [e.happened_at for e in replacements if e.precision is Precision.DAY]
        lives = [
            self._days(cycle.start, cycle.end)
            for cycle in self._cycles
            if cycle.start and cycle.end and cycle.ended_worn is not False
        ]
        # For a cycle of unknown length, the shortest life gives the surest stretches.
        self._shortest_life_days = min(filter(None, lives), default=_PAPER_LIFE_DAYS)

    def propose(self, when: datetime) -> Proposal:
        if None in self._replaced_at:
            return Proposal(None, "The log has a replacement of parts with no date")
        if not self._starts:
            return Proposal(None, "The log has no replacement of parts")
        if self._is_during_a_job(when):
            return Proposal(None, "It may be from before or after that day's replacement")
        cycle = self._cycles[bisect_right(self._starts, when)]
        name = f"from {cycle.start:%Y-%m-%d}" if cycle.start else f"to {cycle.end:%Y-%m-%d}"
        if any(outage.holds(when) for outage in self._outages):
            return Proposal(None, "The machine was out of service", name)
        return Proposal(*self._judge(when, cycle), name)

    def _is_during_a_job(self, when: datetime) -> bool:
        """A date without a time reads as midnight, and one job may be logged at two times."""
        near = [job for job in self._replaced_at if job and abs(job - when) < _DAY]
        # A timeline places an entry that is known only by its day as late as it can be.
        is_that_day = any(
            when <= job if job in self._known_by_day else min(job, when).time() == time()
            for job in near
        )
        return is_that_day or (bool(near) and min(near) <= when < max(near))

    def _judge(self, when: datetime, cycle: Cycle) -> tuple[State | None, str]:
        disputed = "disagrees on whether the parts were worn"
        unsaid = disputed if cycle.is_disputed else UNCONFIRMED_WEAR
        if cycle.start and cycle.end:
            age, life = self._days(cycle.start, when), self._days(cycle.start, cycle.end)
            place = f"Day {age:.0f} of a {life:.0f}-day cycle"
            if cycle.ended_worn is False:
                # The parts would have lasted longer, by an unknown time.
                doubt = "that ended with the parts not worn"
                return _only(State.HEALTHY, age, life, place, doubt)
            state = _state_at(age, life)
            if state is State.SERVICE_NOW and not cycle.ended_worn:
                return None, f"{place}, but the log {unsaid}"
            return state, place if state else f"{place}, between two states"
        life = self._shortest_life_days
        if cycle.start:
            age = self._days(cycle.start, when)
            place = f"Day {age:.0f} of a cycle"
            return _only(State.HEALTHY, age, life, place, "that has not ended yet")
        left = self._days(when, self._starts[0])
        place = f"{left:.0f} days before the first replacement in the log"
        if cycle.ended_worn is False:
            return None, f"{place}, which found the parts not worn"
        state, reason = _only(State.SERVICE_NOW, life - left, life, place, "and of unknown age")
        if state and not cycle.ended_worn:
            return None, f"{place}, which {unsaid}"
        return state, reason

    def _days(self, start: datetime, end: datetime) -> float:
        return time_in_service(start, end, self._outages) / _DAY


def _only(
    state: State, age: float, life: float, place: str, doubt: str
) -> tuple[State | None, str]:
    return (state, place) if _state_at(age, life) is state else (None, f"{place} {doubt}")


def _state_at(age_days: float, life_days: float) -> State | None:
    day = age_days / life_days * _PAPER_LIFE_DAYS
    return next((state for state, (start, end) in _PAPER_DAYS.items() if start <= day <= end), None)
