"""The streaming analyser turns blocks from a microphone or a file into a verdict."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from faster_device.analysis.audio.reader import Samples, open_recording
from faster_device.analysis.features.auto_settings import HIGHEST_RATE_HZ
from faster_device.analysis.features.extractor import FeatureExtractor, profile_file
from faster_device.analysis.features.profile import Profile
from faster_device.analysis.features.spectrum import SpectrumSettings
from faster_device.analysis.judging.model import AnyPath, Model, as_model
from faster_device.analysis.judging.verdicts import (
    decide,
    decide_by_window,
    decide_without_model,
    with_notes,
)
from faster_device.errors import FasterError, RecordingError
from faster_device.records.machine_facts import Mechanics, SeverityLimits
from faster_device.records.reading import Outcome, Verdict

CUT_OFF_NOTE = "The file is cut off or was never finished."

_LOWEST_RATE_HZ = 1000


class Analyser:
    """It takes blocks of any size until `finish`. Unusable samples raise RecordingError.

    With no model, the verdict of a usable sound is `no_model`.
    """

    def __init__(
        self,
        model: Model | None,
        rate_hz: int,
        channels: int,
        *,
        is_lossy: bool = False,
        mechanics: Mechanics | None = None,
        limits: SeverityLimits | None = None,
    ) -> None:
        self._model, self._mechanics, self._limits = model, mechanics, limits
        self._settings = model.features if model else _settings_without_model(rate_hz)
        self._extractor = FeatureExtractor(self._settings, rate_hz, channels, is_lossy=is_lossy)
        self._latest: tuple[int, Verdict | None] = 0, None

    def feed(self, block: Samples) -> None:
        self._extractor.feed(block)

    def so_far(self) -> Verdict | None:
        """This gives the verdict if the sound ended here, or None until one window is in.

        It lacks the findings that need the fine spectra, and any severity that they would add.
        """
        if (windows := self._extractor.window_count) != self._latest[0]:
            self._latest = windows, self._decide(self._extractor.so_far())
        return self._latest[1]

    def finish(self) -> Verdict:
        verdict = self._decide(self._extractor.finish())
        if self._model and verdict.is_judgement:
            return with_notes(verdict, *self._model.caveats)
        return verdict

    def _decide(self, profile: Profile) -> Verdict:
        if self._model:
            verdict = decide(self._model, profile, self._mechanics, self._limits)
        else:
            verdict = decide_without_model(self._settings, profile, self._mechanics)
        return replace(verdict, heard_s=round(profile.duration_s, 2))


def judge(
    model: Model | None,
    blocks: Iterable[Samples],
    rate_hz: int,
    channels: int,
    *,
    is_lossy: bool = False,
    mechanics: Mechanics | None = None,
    limits: SeverityLimits | None = None,
) -> Verdict:
    """This gives the verdict for all of some sound. Unusable samples give the outcome `error`."""
    try:
        analyser = Analyser(
            model, rate_hz, channels, is_lossy=is_lossy, mechanics=mechanics, limits=limits
        )
        for block in blocks:
            analyser.feed(block)
        return analyser.finish()
    except RecordingError as error:
        return error_verdict(error)


def classify(
    model: Model | AnyPath | None,
    recording: AnyPath,
    *,
    mechanics: Mechanics | None = None,
    limits: SeverityLimits | None = None,
) -> Verdict:
    """This gives the verdict for a sound file. One that cannot be read has the outcome `error`."""
    loaded = None if model is None else as_model(model)
    try:
        with open_recording(Path(recording)) as sound:
            verdict = judge(
                loaded,
                sound.blocks(),
                sound.rate_hz,
                sound.channels,
                is_lossy=sound.is_lossy,
                mechanics=mechanics,
                limits=limits,
            )
            return with_notes(verdict, CUT_OFF_NOTE) if sound.is_cut_off else verdict
    except RecordingError as error:
        return error_verdict(error)


def classify_by_window(model: Model, recording: Path) -> list[tuple[float, Verdict]]:
    """This gives the start in seconds and the verdict of each window not silent or clipped."""
    return decide_by_window(model, profile_file(recording, model.features))


def error_verdict(error: FasterError) -> Verdict:
    return Verdict(Outcome.ERROR, message=str(error))


def _settings_without_model(rate_hz: int) -> SpectrumSettings:
    """They never depend on a recording's length, so that a machine's readings compare."""
    # The extractor refuses a sound below the lowest rate, and says why.
    analysed_hz = min(max(rate_hz, _LOWEST_RATE_HZ), HIGHEST_RATE_HZ)
    return SpectrumSettings(window_s=3, shift_s=3, frame_s=0.25, rate_hz=analysed_hz)
