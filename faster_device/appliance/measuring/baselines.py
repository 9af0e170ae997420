"""Choosing the recordings of a baseline, and learning it."""

from faster_device.analysis.baseline import FEWEST_RECORDINGS, SETTLED_RECORDINGS, learn_baseline
from faster_device.analysis.model import Model
from faster_device.appliance.storage.box import Box
from faster_device.appliance.storage.records import StoredRecording
from faster_device.formats.cycles import outages
from faster_device.formats.messages import Work
from faster_device.reading import Mark, Outcome, Reading, State

MOST_RECORDINGS = 12

_READINGS_SEARCHED = 72


class Baselines:
    def __init__(self, box: Box) -> None:
        self._store = box.store
        self._card = box.card
        self._logbook = box.logbook
        self._models = box.models

    def candidates(self, machine: str) -> list[StoredRecording]:
        """Newest first: sound of the running machine since its parts were last replaced.

        An unfamiliar spell that has passed was not the machine's healthy sound. One that still
        lasts is what the operator is about to vouch for.
        """
        ids, has_been_familiar = [], False
        for reading in self._store.latest(machine, _READINGS_SEARCHED):
            outcome, state = reading.verdict.outcome, reading.verdict.state
            has_been_familiar |= outcome is Outcome.OK
            is_new_sound = outcome is Outcome.UNFAMILIAR and not has_been_familiar
            if is_new_sound or outcome is Outcome.NO_MODEL or state is State.HEALTHY:
                ids.append(reading.recording_id)
        if replaced := self._logbook.last(machine, Work.PARTS_REPLACED):
            since = self._logbook.made_since(replaced, ids)
            ids = [id_ for id_ in ids if id_ in since]
        out = outages(self._logbook.entries(machine))
        return [
            each
            for each in map(self._store.recording, ids)
            if each and each.file and each.label in (None, State.HEALTHY)
            if not (each.recorded_at and any(period.holds(each.recorded_at) for period in out))
        ]

    def is_worth_offering(self, newest: Reading) -> bool:
        """When a recording has just made enough for a first baseline, or for a settled one."""
        machine = newest.machine
        model = self._models.current(machine).model
        is_trained = model is not None and not model.is_healthy_only
        if is_trained and newest.verdict.outcome is not Outcome.UNFAMILIAR:
            return False
        found = self.candidates(machine)
        if not found or found[0].id != newest.recording_id:
            return False
        if len(found) == SETTLED_RECORDINGS:
            is_familiar = newest.verdict.outcome is Outcome.OK
            return model is None or (is_familiar and Mark.PROVISIONAL_MODEL in model.marks)
        is_new_cycle = self._logbook.last(machine, Work.PARTS_REPLACED) is not None
        return len(found) == FEWEST_RECORDINGS and (model is None or is_new_cycle)

    def learn(self, machine: str) -> Model:
        """From recordings spread over the candidates, so that it hears more than one day."""
        found = self.candidates(machine)[::-1]
        count = min(len(found), MOST_RECORDINGS)
        chosen = [found[at * (len(found) - 1) // max(count - 1, 1)] for at in range(count)]
        model = learn_baseline(
            [(path, each.recorded_at) for each in chosen if (path := self._card.path_of(each))],
            machine=machine,
            simulated=any(Mark.SIMULATED in each.marks for each in chosen),
        )
        self._store.keep_for_baseline(machine, [each.id for each in chosen])
        self._models.install(machine, model)
        return model
