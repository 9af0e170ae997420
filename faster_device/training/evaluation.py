"""Scoring a model on labelled recordings, by the paper's metrics."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from faster_device.analysis.analyser import classify
from faster_device.analysis.batch import in_parallel
from faster_device.analysis.model import AnyPath, Model, as_model
from faster_device.errors import LabelError
from faster_device.formats.labels import Label, machines_in, read_labels
from faster_device.reading import State, Verdict
from faster_device.training.dataset import Progress, no_progress


@dataclass(frozen=True)
class Scores:
    """A withheld verdict counts as wrong. A ratio of nothing is None."""

    confusion: Sequence[Sequence[int]]
    """Rows are the true states 1 to 4, columns the states given."""
    withheld: Sequence[int] = (0, 0, 0, 0)
    """By true state, the recordings that got no state."""

    @classmethod
    def count(cls, true_and_given: Iterable[tuple[State, State | None]]) -> "Scores":
        counts = Counter(true_and_given)
        return cls(
            [[counts[true, given] for given in State] for true in State],
            [counts[true, None] for true in State],
        )

    @property
    def recordings(self) -> int:
        return sum(map(sum, self.confusion)) + sum(self.withheld)

    @property
    def right(self) -> int:
        return sum(row[index] for index, row in enumerate(self.confusion))

    @property
    def accuracy(self) -> float | None:
        return _ratio(self.right, self.recordings)

    @property
    def precision(self) -> float | None:
        """Of the recordings called state 4, the share that were."""
        return _ratio(self.confusion[-1][-1], self._called_4)

    @property
    def recall(self) -> float | None:
        """Of the state 4 recordings, the share called so."""
        return _ratio(self.confusion[-1][-1], self._truly_4)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.confusion[-1][-1], self._called_4 + self._truly_4)

    @property
    def _called_4(self) -> int:
        return sum(row[-1] for row in self.confusion)

    @property
    def _truly_4(self) -> int:
        return sum(self.confusion[-1]) + self.withheld[-1]


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    verdicts: list[tuple[Label, Verdict]]


def evaluate(
    model: Model | AnyPath,
    labels: AnyPath,
    *,
    mix_machines: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    loaded = as_model(model)
    rows = read_labels(Path(labels))
    named = machines_in(rows, mix_machines=mix_machines)
    if named and loaded.machine not in (None, *named) and not mix_machines:
        raise LabelError(
            f"The table is of the machine {named[0]}, and the model is for {loaded.machine}",
            "Use that machine's model, or pass --mix-machines.",
        )
    verdicts = []
    for judged in in_parallel(lambda row: (row, classify(loaded, row.path)), rows):
        verdicts.append(judged)
        progress("Classifying", len(verdicts), len(rows))
    scores = Scores.count((row.state, verdict.state) for row, verdict in verdicts)
    return Evaluation(scores, verdicts)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
