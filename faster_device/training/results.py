"""These types hold what training tells besides the model, for the command and the pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from faster_device.analysis.judging.model import Model
from faster_device.formats.tables.labels import LabelledRow
from faster_device.records.reading import State, Verdict

_LEAST_SUSPICIOUS_CONFIDENCE = 0.6


@dataclass(frozen=True)
class HeldOut:
    """This recording was judged by a model that had heard neither it nor its group."""

    label: LabelledRow
    fold: int
    """Folds are counted from 1."""
    verdict: Verdict
    window_wears: list[float]
    """This is the network's unrounded output for each window, as in the paper's Figure 14."""


@dataclass(frozen=True)
class Curve:
    title: str
    x_label: str
    y_label: str
    x: list[float]
    lines: dict[str, list[float]]
    is_logarithmic: bool = False


@dataclass(frozen=True)
class Spectra:
    """This is the mean level of each state, in dBFS per hertz, as in the paper's Figure 13."""

    frequencies_hz: list[float]
    levels_db: dict[State, list[float]]


@dataclass(frozen=True)
class Training:
    model: Model
    recordings: int
    windows: int
    method: str
    """It names the features and network that were chosen, in a sentence."""
    summary: list[str]
    """It says whether the model is fit for use, then its measured accuracy."""
    notes: list[str]
    """They tell of recordings left out, copies, and what the accuracy does not cover."""
    advice: list[str]
    """It says what to record next."""
    held_out: list[HeldOut]
    """Only tested recordings are here, so a healthy-only or untested model has none."""
    spectra: Spectra
    curves: list[Curve]

    @property
    def suspects(self) -> list[HeldOut]:
        """These recordings are the most likely mislabelled, the surest contradiction first."""
        untested = untested_states(self.held_out)
        contradicted = [
            each
            for each in self.held_out
            if each.verdict.state is not each.label.state
            and each.label.state not in untested
            and (each.verdict.confidence or 1) >= _LEAST_SUSPICIOUS_CONFIDENCE
        ]
        return sorted(contradicted, key=_suspicion, reverse=True)


def untested_states(held_out: Sequence[HeldOut]) -> list[State]:
    """These states were held out all at once, so the judging model had never heard them."""
    folds = Counter(state for state, _ in {(each.label.state, each.fold) for each in held_out})
    return sorted(state for state, count in folds.items() if count == 1)


def _suspicion(held_out: HeldOut) -> float:
    verdict = held_out.verdict
    if verdict.state is None:
        return 0.0
    return (verdict.confidence or 0) * abs((verdict.wear or verdict.state) - held_out.label.state)
