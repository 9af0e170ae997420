"""This module chooses the recordings of a baseline, and learns it."""

from collections.abc import Callable
from pathlib import Path

from faster_device.analysis.baseline import (
    FEWEST_RECORDINGS,
    SETTLED_RECORDINGS,
    learn_baseline,
)
from faster_device.analysis.judging.model import Model
from faster_device.appliance.card.box import Box
from faster_device.appliance.storage.results import StoredRecording
from faster_device.records.reading import Mark, Outcome, Reading, State, Verdict
from faster_device.records.types import Work

MOST_RECORDINGS = 12

_READINGS_SEARCHED = 72


class Baselines:
    def __init__(self, box: Box) -> None:
        self._store = box.store
        self._card = box.card
        self._logbook = box.logbook
        self._timelines = box.timelines
        self._models = box.models

    def candidates(self, machine: str) -> list[StoredRecording]:
        """The result is the running machine's sound since its last new parts, newest first.

        A spell of changed sound that has passed was not the machine's healthy sound. One that still
        lasts is what the operator is about to vouch for. If it follows familiar sound, it counts
        only from its fifth recording, since until then a fault is the likelier cause.
        """
        window = self._timelines.recent(machine, _READINGS_SEARCHED)
        timeline, ids, has_been_familiar = window.timeline, [], False
        placed = window.own_readings[::-1][:_READINGS_SEARCHED]
        for each in placed:
            verdict = each.reading.verdict
            has_been_familiar |= _is_familiar(verdict)
            is_unworn = verdict.outcome is Outcome.NO_MODEL or verdict.state is State.HEALTHY
            is_healthy = not has_been_familiar if _is_changed(verdict) else is_unworn
            is_out = any(period.holds(each.at) for period in timeline.outages)
            if is_healthy and timeline.cycles[-1].holds(each.at) and not is_out:
                ids.append(each.reading.recording_id)
        for entry in timeline.entries:
            if entry.work is Work.PARTS_REPLACED and entry.happened_at is None:
                worn_ids = self._logbook.made_before(entry.id, ids)
                ids = [id_ for id_ in ids if id_ not in worn_ids]
        found = [
            each
            for each in map(self._store.recording, ids)
            if each and each.file and each.label in (None, State.HEALTHY)
        ]
        readings = [each.reading for each in placed]
        spell = _such_as(found, _is_changed, readings)
        if len(spell) < FEWEST_RECORDINGS and _such_as(found, _is_familiar, readings):
            return [each for each in found if each not in spell]
        return found

    def is_worth_offering(self, newest: Reading, *, is_repeat: bool) -> bool:
        """It is when a recording has just made enough for a first baseline, or a settled one."""
        machine = newest.machine
        model = self._models.current(machine).model
        is_trained = model is not None and not model.is_healthy_only
        if is_trained and newest.verdict.outcome is not Outcome.UNFAMILIAR:
            return False
        found = self.candidates(machine)
        if not found or found[0].id != newest.recording_id:
            return False
        if len(found) == SETTLED_RECORDINGS:
            can_settle = model is None or Mark.PROVISIONAL_MODEL in model.marks
            return can_settle and not _is_changed(newest.verdict)
        # A sound that was familiar with these parts, and no longer is, has changed since.
        if _is_changed(newest.verdict) and _such_as(found, _is_familiar, self._latest(machine)):
            return False
        # The offer waits while the box asks for a repeat, which adds a recording.
        has_waited = is_repeat and len(found) == FEWEST_RECORDINGS + 1
        is_new_cycle = self._logbook.last_parts(machine) is not None
        return (len(found) == FEWEST_RECORDINGS or has_waited) and (model is None or is_new_cycle)

    def learn(self, machine: str) -> tuple[Model, int]:
        """The result is the model, and how many recordings were too odd to be part of it.

        The recordings are spread over the candidates, so that it hears more than one day.
        """
        found = self.candidates(machine)
        # A new sound needs several recordings, or it would be left out as far from the rest.
        new = _such_as(found[:FEWEST_RECORDINGS], _is_changed, self._latest(machine))
        older = [each for each in reversed(found) if each not in new]
        chosen = {
            path: each
            for each in (*_spread(older, MOST_RECORDINGS - len(new)), *new)
            if (path := self._card.path_of(each))
        }
        outliers: list[Path] = []
        model = learn_baseline(
            [(path, each.recorded_at) for path, each in chosen.items()],
            machine=machine,
            simulated=any(Mark.SIMULATED in each.marks for each in chosen.values()),
            on_outlier=outliers.append,
        )
        used_ids = [each.id for path, each in chosen.items() if path not in outliers]
        self._store.keep_for_baseline(machine, used_ids)
        self._models.install(machine, model)
        return model, len(outliers)

    def _latest(self, machine: str) -> list[Reading]:
        return self._store.latest(machine, _READINGS_SEARCHED)


def _is_changed(verdict: Verdict) -> bool:
    """A state above 1 is wear, which no baseline may learn."""
    is_worn = verdict.state not in (None, State.HEALTHY)
    return verdict.outcome is Outcome.UNFAMILIAR or (verdict.is_warning and not is_worn)


def _is_familiar(verdict: Verdict) -> bool:
    return verdict.outcome in (Outcome.OK, Outcome.NO_MODEL) and not _is_changed(verdict)


def _such_as(
    recordings: list[StoredRecording], test: Callable[[Verdict], bool], readings: list[Reading]
) -> list[StoredRecording]:
    ids = {each.recording_id for each in readings if test(each.verdict)}
    return [each for each in recordings if each.id in ids]


def _spread(recordings: list[StoredRecording], most: int) -> list[StoredRecording]:
    count = min(len(recordings), most)
    return [recordings[at * (len(recordings) - 1) // max(count - 1, 1)] for at in range(count)]
