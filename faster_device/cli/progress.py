"""Progress bars are shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from faster_device.training.progress import no_progress


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        yield no_progress
        return

    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}

    def report(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with Progress(console=Console(stderr=True), transient=True) as bars:
        yield report
