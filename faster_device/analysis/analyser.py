"""The streaming analyser: blocks from a microphone or a file in, a verdict out."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from faster_device.analysis.audio import Samples, open_recording
from faster_device.analysis.model import AnyPath, Model, as_model
from faster_device.analysis.network import forward
from faster_device.analysis.tally import Tally
from faster_device.analysis.wavelet import in_decibels
from faster_device.analysis.windows import Window, WindowStream
from faster_device.errors import RecordingError
from faster_device.reading import Outcome, Verdict


class Analyser:
    """Feed it blocks of any size, then finish. Bad sound gives a verdict, never an exception."""

    def __init__(self, model: Model, rate_hz: int, channels: int) -> None:
        self._model = model
        self._network = model.network
        self._tally = Tally()
        self._error: RecordingError | None = None
        try:
            self._stream = WindowStream(model.features, rate_hz, channels)
        except RecordingError as error:
            self._error = error

    @property
    def has_failed(self) -> bool:
        return self._error is not None

    def feed(self, block: Samples) -> None:
        if self._error is None:
            try:
                self._count(self._stream.feed(block))
            except RecordingError as error:
                self._error = error

    def finish(self, *notes: str) -> Verdict:
        if self._error is None:
            try:
                self._count(self._stream.finish())
            except RecordingError as error:
                self._error = error
        if self._error is not None:
            return error_verdict(self._error)
        verdict = self._tally.verdict(self._stream.duration_s, self._model.features.window_s)
        if verdict.outcome is not Outcome.OK:
            return verdict
        message = " ".join(filter(None, [verdict.message, *notes, *self._model.caveats]))
        return replace(verdict, message=message or None)

    def _count(self, windows: Iterable[Window]) -> None:
        for window in windows:
            if window.powers is not None:
                self._tally.add(float(forward(self._network, in_decibels(window.powers))))
            elif window.fault is not None:
                self._tally.add_fault(window.fault)


def classify(model: Model | AnyPath, recording: AnyPath) -> Verdict:
    """The verdict for one sound file. A file that cannot be read has the outcome `error`."""
    model = as_model(model)
    try:
        with open_recording(Path(recording)) as sound:
            analyser = Analyser(model, sound.rate_hz, sound.channels)
            for block in sound.blocks():
                analyser.feed(block)
                if analyser.has_failed:
                    break
    except RecordingError as error:
        return error_verdict(error)
    return analyser.finish("The file is cut off or was never finished." if sound.is_cut_off else "")


def error_verdict(error: RecordingError) -> Verdict:
    return Verdict(Outcome.ERROR, message=str(error))
