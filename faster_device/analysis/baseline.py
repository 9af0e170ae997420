"""The healthy-only model, which the box can make by itself on its first day."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

from faster_device.analysis.familiarity.examples import Example
from faster_device.analysis.familiarity.limits import learn_familiarity
from faster_device.analysis.features.auto_settings import read_header, suited_to
from faster_device.analysis.features.file_profile import profile_for_training
from faster_device.analysis.features.spectrum import SpectrumSettings
from faster_device.analysis.judging.model import Model
from faster_device.analysis.judging.verdicts import unusable
from faster_device.analysis.outliers import far_from_the_rest
from faster_device.errors import TrainingError
from faster_device.records.reading import State

FEWEST_RECORDINGS = 5
FEWEST_THAT_AGREE = 4
SETTLED_RECORDINGS = 10


def learn_baseline(
    recordings: Sequence[tuple[Path, datetime | None]],
    *,
    machine: str,
    simulated: bool = False,
    on_outlier: Callable[[Path], None] = lambda _: None,
) -> Model:
    """The recordings are of a healthy machine, each with its time if that is known.

    `on_outlier` is told of each that is left out because it is far from the rest.
    """
    check_enough(len(recordings))
    headers = [read_header(path) for path, _ in recordings]
    settings = SpectrumSettings.model_validate(suited_to(headers))
    examples, times, paths = {}, {}, {}
    for path, recorded_at in recordings:
        [heard] = profile_for_training(path, [settings])
        if not unusable(heard.profile, settings.window_s):
            id_, day = heard.fingerprint, recorded_at and f"{recorded_at:%F}"
            examples[id_] = Example(
                id_, State.HEALTHY, "", day or id_, None, settings, heard.profile
            )
            times[id_], paths[id_] = recorded_at, path
    far_ids = [each.id for each in outliers_among([examples[id_] for id_ in sorted(examples)])]
    kept_ids = sorted(examples.keys() - far_ids)
    for id_ in far_ids:
        on_outlier(paths[id_])
    return Model(
        recipe="auto",
        machine=machine,
        simulated=simulated,
        provisional=is_provisional(times[id_] for id_ in kept_ids),
        kinds=[(State.HEALTHY, "")],
        features=settings,
        familiarity=learn_familiarity([examples[id_] for id_ in kept_ids]),
        heard=kept_ids,
    )


def outliers_among(examples: Sequence[Example]) -> list[Example]:
    """A baseline must leave these out. It is refused if too few would remain."""
    check_enough(len(examples))
    outliers = far_from_the_rest(examples)
    agreeing = len(examples) - len(outliers)
    if agreeing < FEWEST_THAT_AGREE or agreeing <= len(outliers):
        raise TrainingError(
            f"Only {agreeing} of the {len(examples)} recordings sound alike, and a healthy-only "
            f"model needs most to, and at least {FEWEST_THAT_AGREE}",
            "Record the healthy machine again, from the same spot.",
            brief="Sounds differ",
        )
    return outliers


def check_enough(recordings: int) -> None:
    if recordings < FEWEST_RECORDINGS:
        raise TrainingError(
            f"A healthy-only model needs {FEWEST_RECORDINGS} usable recordings, not {recordings}",
            "Record the healthy machine again, on other days if you can.",
            brief=f"Needs {FEWEST_RECORDINGS} clips",
        )


def is_provisional(times: Iterable[datetime | None]) -> bool:
    """Given the time of each recording."""
    days = [time and time.date() for time in times]
    return len(days) < SETTLED_RECORDINGS or len(set(days) - {None}) == 1
