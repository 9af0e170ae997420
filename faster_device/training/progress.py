"""Long work reports its progress through a callback."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from faster_device.analysis.batch import in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""It is told the stage's name, the steps done and the steps in all. It may raise to cancel."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def work_through(
    stage: str, work: Callable[[Item], Result], items: Sequence[Item], progress: Progress
) -> list[Result]:
    """The work runs on all cores, and the results are in order."""
    progress(stage, 0, len(items))
    results: list[Result] = []
    with closing(in_parallel(work, items)) as finished:
        for result in finished:
            results.append(result)
            progress(stage, len(results), len(items))
    return results
