"""Turning sound into stored readings: a new recording, a stored one, or an interrupted one."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

import numpy as np

from faster_device.analysis.analyser import Analyser, classify, error_verdict
from faster_device.analysis.audio import Samples, from_pcm16, open_recording
from faster_device.analysis.model import Model
from faster_device.analysis.quality import FrameQuality, assess, fault_in
from faster_device.analysis.tally import fault_verdict
from faster_device.appliance.destinations import Destination
from faster_device.appliance.model_slot import ModelSlot
from faster_device.appliance.records import Result, StoredRecording
from faster_device.appliance.signals import Progress
from faster_device.appliance.store import Store
from faster_device.appliance.wav_writer import writing_wav
from faster_device.errors import HardwareError, ModelError, RecordingError, StorageError
from faster_device.formats.settings import MicrophoneSettings
from faster_device.hardware.capture import RATE_HZ, SAMPLE_BYTES
from faster_device.hardware.microphone import Microphone
from faster_device.reading import Mark, Outcome, Verdict

RESERVED_BYTES = 200_000_000
"""Kept free for readings and for the operating system."""

_PROGRESS_INTERVAL_FRAMES = RATE_HZ // 2

log = logging.getLogger(__name__)


class Interruption(threading.Event):
    """Ends a measurement early: by the operator's choice, or because the service is stopping."""

    is_cancel = False

    def cancel(self) -> None:
        self.is_cancel = True
        self.set()


def recordings_that_fit(store: Store, settings: MicrophoneSettings) -> int:
    recording_bytes = settings.duration_s * RATE_HZ * settings.channels * SAMPLE_BYTES
    return max(0, store.free_bytes() - RESERVED_BYTES) // recording_bytes


class _Listener:
    """Follows a live recording: its level for the operator, and its verdict."""

    def __init__(
        self, model: Model | None, settings: MicrophoneSettings, report: Callable[[Progress], None]
    ) -> None:
        self._analyser = None if model is None else Analyser(model, RATE_HZ, settings.channels)
        self._settings = settings
        self._report = report
        self._qualities: list[FrameQuality] = []
        self._frames = self._reported_frames = 0

    @property
    def is_whole(self) -> bool:
        return self._frames >= self._settings.duration_s * RATE_HZ

    def hear(self, block: bytes) -> None:
        samples = from_pcm16(np.frombuffer(block, np.int16).reshape(-1, self._settings.channels))
        if self._analyser:
            self._analyser.feed(samples)
        self._frames += len(samples)
        if self._frames - self._reported_frames >= _PROGRESS_INTERVAL_FRAMES:
            self._reported_frames = self._frames
            self._note_level(samples)

    def verdict(self) -> Verdict:
        if self._analyser:
            return self._analyser.finish()
        # A box that only records must not collect weeks of silence unnoticed.
        fault = fault_in(self._qualities)
        return fault_verdict(fault) if fault else Verdict(Outcome.NO_MODEL)

    def _note_level(self, samples: Samples) -> None:
        if quality := assess(samples):
            self._qualities.append(quality)
            remaining_s = math.ceil(self._settings.duration_s - self._frames / RATE_HZ)
            self._report(Progress(remaining_s, quality.level_dbfs, fault_in([quality])))


class Measurer:
    """Use it from one thread. Each result is in the store before it is returned."""

    def __init__(
        self,
        machine: str,
        store: Store,
        microphone: Microphone,
        models: ModelSlot,
        destinations: Sequence[Destination],
        marks: frozenset[Mark],
    ) -> None:
        self._machine = machine
        self._store = store
        self._microphone = microphone
        self._models = models
        self._destinations = destinations
        self._marks = marks

    def measure(
        self, interruption: Interruption, report: Callable[[Progress], None]
    ) -> Result | None:
        """Record and analyse at once. None if interrupted; the sound so far stays on the card."""
        settings = self._microphone.settings
        if not recordings_that_fit(self._store, settings):
            raise StorageError(
                "The card has no room for another recording",
                "Copy old recordings off it, then delete them.",
                brief="Card is full",
            )
        model = self._models.current().model
        listener = _Listener(model, settings, report)
        with closing(self._microphone.record(interruption)) as blocks:
            # A microphone that gives nothing leaves no recording behind.
            if (first := next(blocks, None)) is None:
                return None
            recording = self._store.begin_recording(self._machine, self._marks)
            fault = self._keep(recording, chain([first], blocks), listener)

        if not listener.is_whole:
            recording = _cut_short(recording)
            if fault is None:
                # After a stop it stays open, and is analysed at the next start.
                if interruption.is_cancel:
                    self._store.close_recording(recording)
                return None
        verdict = listener.verdict()
        if fault and verdict.state is None:
            verdict = error_verdict(fault)
        return self._add(recording, verdict, model, fault.brief if fault else None)

    def analyse(self, recording: StoredRecording) -> Result:
        """A stored recording's reading, which carries the time at which it was recorded."""
        loaded = self._models.current()
        if (model := loaded.model) is None:
            raise ModelError("There is no usable model", "Copy one in.", brief=loaded.problem)
        verdict = classify(model, self._store.path_of(recording))
        # A scrap, or a file that has gone bad, says nothing new about the machine.
        if verdict.outcome in (Outcome.ERROR, Outcome.TOO_SHORT):
            brief = verdict.headline if verdict.outcome is Outcome.TOO_SHORT else None
            raise RecordingError(verdict.message or "", "No reading was made.", brief=brief)
        with open_recording(self._store.path_of(recording)) as sound:
            recording = _cut_short(recording) if sound.is_cut_off else recording
        newest = self._store.newest_result_of(recording)
        if newest and (newest.reading.model_id, newest.reading.verdict) == (model.id, verdict):
            return newest
        return self._add(recording, verdict, model)

    def recover(self) -> None:
        """Close the recordings that a power cut or a stop interrupted.

        Only one that gives a state becomes a reading: a scrap must not displace the last one.
        """
        for recording in self._store.open_recordings():
            model = self._models.current().model if recording.machine == self._machine else None
            verdict = classify(model, self._store.path_of(recording)) if model else None
            if verdict and verdict.state:
                self._add(recording, verdict, model, "Was interrupted")
            else:
                self._store.close_recording(recording)

    def _keep(
        self, recording: StoredRecording, blocks: Iterable[bytes], listener: _Listener
    ) -> HardwareError | None:
        path, channels = self._store.path_of(recording), self._microphone.settings.channels
        with writing_wav(path, channels) as append:
            try:
                for block in blocks:
                    append(block)
                    listener.hear(block)
            except HardwareError as fault:
                log.error("%s", fault)
                return fault
        return None

    def _add(
        self,
        recording: StoredRecording,
        verdict: Verdict,
        model: Model | None,
        problem: str | None = None,
    ) -> Result:
        model_marks = {Mark.SIMULATED} if model and model.simulated else set()
        result = self._store.add_reading(
            recording,
            verdict,
            model_id=model.id if model else None,
            marks=recording.marks | self._marks | model_marks,
            problem=problem,
            destinations=[each.name for each in self._destinations if each.wants(verdict)],
        )
        log.info("Reading %s of %s: %s", result.reading.id, recording.machine, verdict.headline)
        return result


def _cut_short(recording: StoredRecording) -> StoredRecording:
    return replace(recording, marks=recording.marks | {Mark.CUT_SHORT})
