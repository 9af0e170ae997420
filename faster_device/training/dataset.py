"""Labelled recordings as features, taken by the same stream that the box uses."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from faster_device.analysis.audio import open_recording
from faster_device.analysis.batch import in_parallel
from faster_device.analysis.tally import withheld
from faster_device.analysis.wavelet import FeatureSettings, Floats, in_decibels
from faster_device.analysis.windows import WindowStream
from faster_device.errors import RecordingError, TrainingError
from faster_device.formats.labels import Label
from faster_device.formats.validation import list_faults
from faster_device.reading import State, Verdict

Progress = Callable[[str, int, int], None]
"""Told the stage's name, the steps done and the steps in all."""


@dataclass(frozen=True, eq=False)
class Example:
    """One recording. Those that share a group stay on one side of every split."""

    state: State
    group: str
    inputs_db: Floats
    """One row per window."""


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    left_out: list[tuple[Label, Verdict]]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def load_dataset(labels: Sequence[Label], settings: FeatureSettings, progress: Progress) -> Dataset:
    heard: list[tuple[Label, Floats]] = []
    left_out, faults = [], []
    results = in_parallel(partial(_listen, settings=settings), labels)
    for done, (label, result) in enumerate(zip(labels, results, strict=True), start=1):
        progress("Reading recordings", done, len(labels))
        if isinstance(result, RecordingError):
            faults.append((label, result))
        elif isinstance(result, Verdict):
            left_out.append((label, result))
        else:
            heard.append((label, result))
    if faults:
        causes = [
            (error.cause if str(label.path) in error.cause else f"{label.path}: {error.cause}")
            for label, error in faults
        ]
        raise TrainingError(
            list_faults([cause.rstrip(".") for cause in causes]),
            f"{faults[0][1].remedy.rstrip('.')}; or take those rows out of the table.",
        )
    return Dataset(_examples(heard), left_out)


def _listen(label: Label, settings: FeatureSettings) -> Floats | Verdict | RecordingError:
    try:
        with open_recording(label.path) as sound:
            stream = WindowStream(settings, sound.rate_hz, sound.channels)
            windows = [window for block in sound.blocks() for window in stream.feed(block)]
            windows += stream.finish()
    except RecordingError as error:
        return error
    powers = [window.powers for window in windows if window.powers is not None]
    faults = Counter(window.fault for window in windows if window.fault is not None)
    refusal = withheld(len(powers), faults, stream.duration_s, settings.window_s)
    return refusal or in_decibels(np.array(powers))


def _examples(heard: list[tuple[Label, Floats]]) -> list[Example]:
    """Identify recordings by their sound.

    A copy under a second name then counts once, and neither file names nor the order of the
    table's rows can change the model.
    """
    by_digest: dict[str, tuple[Label, Floats]] = {}
    for label, inputs_db in heard:
        digest = hashlib.sha256(inputs_db.tobytes()).hexdigest()
        first, _ = by_digest.setdefault(digest, (label, inputs_db))
        if (first.state, first.group) != (label.state, label.group):
            raise TrainingError(
                f"{first.path} and {label.path} hold the same sound under different labels",
                "Take one of them out of the table.",
            )
    group_ids: dict[str, str] = {}
    return [
        Example(label.state, group_ids.setdefault(label.group or digest, digest), inputs_db)
        for digest, (label, inputs_db) in sorted(by_digest.items())
    ]
