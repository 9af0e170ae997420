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
from faster_device.errors import FasterError, RecordingError
from faster_device.reading import Outcome, Verdict


class Analyser:
    """Feed it blocks of any size, then finish. Unusable samples raise RecordingError."""

    def __init__(self, model: Model, rate_hz: int, channels: int) -> None:
        self._model = model
        self._network = model.network
        self._tally = Tally()
        self._stream = WindowStream(model.features, rate_hz, channels)

    def feed(self, block: Samples) -> None:
        self._count(self._stream.feed(block))

    def so_far(self) -> Verdict | None:
        """The verdict if the sound ended here, or None until one window is in."""
        verdict = self._tally.verdict(self._stream.duration_s, self._model.features.window_s)
        return None if verdict.outcome is Outcome.TOO_SHORT else verdict

    def finish(self, *notes: str) -> Verdict:
        self._count(self._stream.finish())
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


def judge(
    model: Model, blocks: Iterable[Samples], rate_hz: int, channels: int, *notes: str
) -> Verdict:
    """The verdict for all of some sound. Unusable samples give the outcome `error`."""
    try:
        analyser = Analyser(model, rate_hz, channels)
        for block in blocks:
            analyser.feed(block)
        return analyser.finish(*notes)
    except RecordingError as error:
        return error_verdict(error)


def classify(model: Model | AnyPath, recording: AnyPath) -> Verdict:
    """The verdict for one sound file. A file that cannot be read has the outcome `error`."""
    model = as_model(model)
    try:
        with open_recording(Path(recording)) as sound:
            notes = ["The file is cut off or was never finished."] if sound.is_cut_off else []
            return judge(model, sound.blocks(), sound.rate_hz, sound.channels, *notes)
    except RecordingError as error:
        return error_verdict(error)


def error_verdict(error: FasterError) -> Verdict:
    return Verdict(Outcome.ERROR, message=str(error))
