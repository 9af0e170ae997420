"""Two models on the same recordings, none of them judged by a model that learnt it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from pathlib import Path
from typing import Literal

from faster_device.analysis.accuracy import Scores, score
from faster_device.analysis.model import Model
from faster_device.formats.labels import Label
from faster_device.formats.validation import Record
from faster_device.reading import Outcome, State, Verdict
from faster_device.studio.labelling import key_of
from faster_device.training.evaluation import evaluate
from faster_device.training.grouping import groups_and_cycles
from faster_device.training.progress import Progress
from faster_device.training.results import Training

_SIGNIFICANCE = 0.05
_BAD_SOUND = {Outcome.SILENT, Outcome.CLIPPED, Outcome.ERROR}


@dataclass(frozen=True)
class Contender:
    model: Model
    training: Training | None


class Comparison(Record):
    other: int
    """The old model's number."""
    new: Scores
    old: Scores
    is_on_fresh_recordings: bool
    """Otherwise the old model learnt them all, and its own held-out verdicts stand in."""
    has_healthy_only: bool
    winner: Literal["new", "old"] | None
    """None unless the difference is beyond chance."""


def compare(
    new: Contender,
    old: Contender,
    other: int,
    labels: Sequence[Label],
    cache_dir: Path,
    progress: Progress,
) -> Comparison:
    groups = dict(zip(map(key_of, labels), groups_and_cycles(labels, [])[0], strict=True))
    new_fresh, new_held_out = _fair_verdicts(new, labels, groups, cache_dir, progress)
    old_fresh, old_held_out = _fair_verdicts(old, labels, groups, cache_dir, progress)
    news = new_held_out | new_fresh
    is_fresh = bool(news.keys() & old_fresh.keys())
    olds = old_fresh if is_fresh else old_held_out
    truths = {key_of(label): label.state for label in labels}
    shared = [
        key
        for key in truths
        if key in news and key in olds and not {news[key].outcome, olds[key].outcome} <= _BAD_SOUND
    ]

    def scores(verdicts: dict[str, Verdict]) -> Scores:
        return score((truths[key], verdicts[key].state, str(groups[key])) for key in shared)

    # A group's recordings tend to fail together, so each group has one vote.
    leads = Counter[int]()
    for key in shared:
        leads[groups[key]] += _is_right(news[key], truths[key]) - _is_right(olds[key], truths[key])
    return Comparison(
        other=other,
        new=scores(news),
        old=scores(olds),
        is_on_fresh_recordings=is_fresh,
        has_healthy_only=new.model.is_healthy_only or old.model.is_healthy_only,
        winner=winner_of(len(+leads), len(-leads)),
    )


def winner_of(wins: int, losses: int) -> Literal["new", "old"] | None:
    """A two-sided sign test."""
    tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    if 2 * tail / 2 ** (wins + losses) > _SIGNIFICANCE:
        return None
    return "new" if wins > losses else "old"


def _is_right(verdict: Verdict, truth: State) -> int:
    return int(verdict.state is truth)


def _fair_verdicts(
    contender: Contender,
    labels: Sequence[Label],
    groups: dict[str, int],
    cache_dir: Path,
    progress: Progress,
) -> tuple[dict[str, Verdict], dict[str, Verdict]]:
    """By key: the model's own verdicts on groups that are new to it, and its held-out ones."""
    evaluation = evaluate(contender.model, labels, cache_dir=cache_dir, progress=progress)
    learnt = {groups[key_of(label)] for label in evaluation.trained_on}
    fresh = {
        key_of(label): verdict
        for label, verdict in evaluation.verdicts
        if groups[key_of(label)] not in learnt
    }
    held_out = contender.training.held_out if contender.training else []
    return fresh, {key_of(each.label): each.verdict for each in held_out}
