"""Labelled recordings as examples, heard by the same listener that the box uses."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from faster_device.analysis.analyser import CUT_OFF_NOTE
from faster_device.analysis.examples import Example
from faster_device.analysis.hearing import FeatureSettings, Hearing
from faster_device.analysis.model import AnyPath
from faster_device.analysis.study import Study
from faster_device.analysis.verdicts import unusable
from faster_device.analysis.wavelet import WaveletSettings
from faster_device.errors import RecordingError, TrainingError
from faster_device.formats.labels import Label, read_labels
from faster_device.formats.validation import list_faults
from faster_device.reading import Verdict
from faster_device.training.cache import Cache
from faster_device.training.grouping import groups_and_cycles, near_copies
from faster_device.training.progress import Progress, work_through

Result = TypeVar("Result")

_DEEPEST_SEARCHED_LEVEL = 10


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    """As heard with the first of the settings."""
    labels: dict[str, Label]
    left_out: list[tuple[Label, Verdict]]
    notes: list[str]
    """On the recordings that were kept."""
    _hearings: dict[tuple[str, FeatureSettings], Hearing]
    _views: dict[tuple[str, FeatureSettings], Example] = field(default_factory=dict)

    def view(self, examples: Sequence[Example], settings: FeatureSettings) -> list[Example]:
        """The same recordings with other features."""
        for example in examples:
            if (example.id, settings) not in self._views:
                hearing = self._hearings[example.id, as_listened(settings)]
                if settings.kind == "wavelet":
                    powers = settings.from_deeper(hearing.powers, hearing.extras)
                    hearing = replace(hearing, powers=powers)
                viewed = replace(example, settings=settings, hearing=hearing)
                self._views[example.id, settings] = viewed
        return [self._views[example.id, settings] for example in examples]


def as_labels(labels: AnyPath | Sequence[Label], notes: list[str]) -> list[Label]:
    if isinstance(labels, str | os.PathLike):
        return read_labels(Path(labels), notes.append)
    if not labels:
        raise TrainingError("No recording has a state", "Give some recordings a state.")
    return list(labels)


def read_each(
    stage: str, read: Callable[[Path], Result], labels: Sequence[Label], progress: Progress
) -> list[Result]:
    """Every unreadable recording is named at once, so that one correction is enough."""

    def attempt(label: Label) -> Result | RecordingError:
        try:
            return read(label.path)
        except RecordingError as error:
            return error

    results, faults = [], []
    for label, result in zip(labels, work_through(stage, attempt, labels, progress), strict=True):
        if not isinstance(result, RecordingError):
            results.append(result)
        else:
            where = "" if str(label.path) in result.cause else f"{label.path}: "
            faults.append((where + result.cause.rstrip("."), result.remedy.rstrip(".")))
    if faults:
        raise TrainingError(
            list_faults([cause for cause, _ in faults]),
            f"{faults[0][1]}; or leave those recordings out.",
        )
    return results


def load_dataset(
    labels: Sequence[Label],
    all_settings: Sequence[FeatureSettings],
    cache: Cache,
    progress: Progress,
) -> Dataset:
    """The first of the settings is a spectrum's, and all have the same window.

    Recordings are known by their sound. A copy under a second name then counts once, and neither
    file names nor the order of the table's rows can change the model.
    """
    listened = list(dict.fromkeys(map(as_listened, all_settings)))
    studies = read_each(
        "Reading recordings", lambda p: cache.studies(p, listened), labels, progress
    )
    kept: dict[str, tuple[Label, list[Study]]] = {}
    copies: list[tuple[str, Label]] = []
    left_out, notes = [], []
    for label, heard in zip(labels, studies, strict=True):
        refusals = (unusable(each.hearing, listened[0].window_s) for each in heard)
        if refusal := next(filter(None, refusals), None):
            left_out.append((label, refusal))
        elif (first := kept.setdefault(heard[0].fingerprint, (label, heard))[0]) is not label:
            _check_agree(first, label)
            copies.append((heard[0].fingerprint, label))
            notes.append(f"{label.path} holds the same sound as {first.path}, and was used once.")
        elif heard[0].is_cut_off:
            notes.append(f"{label.path}: {CUT_OFF_NOTE}")

    ids = sorted(kept)
    ordered, hearings = [kept[id_][0] for id_ in ids], [kept[id_][1][0].hearing for id_ in ids]
    ties = near_copies(hearings)
    notes += [
        f"{ordered[one].path} and {ordered[other].path} seem to hold the same sound, "
        "and were held out together."
        for one, other in ties
    ]
    # A copy is not learnt, but it still ties its own group to the original's.
    ties += [(ids.index(id_), place) for place, (id_, _) in enumerate(copies, start=len(ids))]
    groups, cycles = groups_and_cycles([*ordered, *(label for _, label in copies)], ties)
    examples = [
        Example(
            id=id_,
            state=ordered[index].state,
            condition=ordered[index].condition or "",
            group=ids[groups[index]],
            cycle=ids[cycles[index]] if cycles else None,
            settings=listened[0],
            hearing=hearings[index],
        )
        for index, id_ in enumerate(ids)
    ]
    by_settings = {
        (id_, settings): each.hearing
        for id_ in ids
        for settings, each in zip(listened, kept[id_][1], strict=True)
    }
    return Dataset(examples, dict(zip(ids, ordered, strict=True)), left_out, notes, by_settings)


def deepest_searched_level(settings: WaveletSettings) -> int:
    return min(settings.deepest_level, _DEEPEST_SEARCHED_LEVEL)


def as_listened(settings: FeatureSettings) -> FeatureSettings:
    """One deep transform serves every number of levels."""
    if not isinstance(settings, WaveletSettings):
        return settings
    levels = max(settings.levels, deepest_searched_level(settings))
    return settings.model_copy(update={"levels": levels})


def _check_agree(first: Label, copy: Label) -> None:
    if (first.state, first.condition) != (copy.state, copy.condition):
        raise TrainingError(
            f"{first.path} and {copy.path} hold the same sound under different labels",
            "Leave one of them out.",
        )
