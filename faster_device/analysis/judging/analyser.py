"""The streaming analyser turns blocks from a microphone or a file into a verdict."""

from collections.abc import Iterable
from pathlib import Path

from faster_device.analysis.audio.reader import Samples, open_recording
from faster_device.analysis.features.extractor import FeatureExtractor, profile_file
from faster_device.analysis.judging.model import AnyPath, Model, as_model
from faster_device.analysis.judging.verdicts import decide, decide_by_window, with_notes
from faster_device.errors import FasterError, RecordingError
from faster_device.records.reading import Outcome, Verdict

CUT_OFF_NOTE = "The file is cut off or was never finished."


class Analyser:
    """It takes blocks of any size until `finish`. Unusable samples raise RecordingError."""

    def __init__(
        self, model: Model, rate_hz: int, channels: int, *, is_lossy: bool = False
    ) -> None:
        self._model = model
        self._extractor = FeatureExtractor(model.features, rate_hz, channels, is_lossy=is_lossy)
        self._latest: tuple[int, Verdict | None] = 0, None

    def feed(self, block: Samples) -> None:
        self._extractor.feed(block)

    def so_far(self) -> Verdict | None:
        """This gives the verdict if the sound ended here, or None until one window is in."""
        if (windows := self._extractor.window_count) != self._latest[0]:
            self._latest = windows, decide(self._model, self._extractor.so_far())
        return self._latest[1]

    def finish(self) -> Verdict:
        verdict = decide(self._model, self._extractor.finish())
        return with_notes(verdict, *self._model.caveats) if verdict.is_judgement else verdict


def judge(
    model: Model, blocks: Iterable[Samples], rate_hz: int, channels: int, *, is_lossy: bool = False
) -> Verdict:
    """This gives the verdict for all of some sound. Unusable samples give the outcome `error`."""
    try:
        analyser = Analyser(model, rate_hz, channels, is_lossy=is_lossy)
        for block in blocks:
            analyser.feed(block)
        return analyser.finish()
    except RecordingError as error:
        return error_verdict(error)


def classify(model: Model | AnyPath, recording: AnyPath) -> Verdict:
    """This gives the verdict for a sound file. One that cannot be read has the outcome `error`."""
    model = as_model(model)
    try:
        with open_recording(Path(recording)) as sound:
            verdict = judge(
                model, sound.blocks(), sound.rate_hz, sound.channels, is_lossy=sound.is_lossy
            )
            return with_notes(verdict, CUT_OFF_NOTE) if sound.is_cut_off else verdict
    except RecordingError as error:
        return error_verdict(error)


def classify_by_window(model: Model, recording: Path) -> list[tuple[float, Verdict]]:
    """This gives the start in seconds and the verdict of each window not silent or clipped."""
    return decide_by_window(model, profile_file(recording, model.features))


def error_verdict(error: FasterError) -> Verdict:
    return Verdict(Outcome.ERROR, message=str(error))
