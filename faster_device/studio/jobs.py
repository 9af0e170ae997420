"""Long work, off the request's thread. One job runs at a time, since each uses every core."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from faster_device.errors import FasterError, TableError

_MOST_REMEMBERED = 50

log = logging.getLogger(__name__)


class Cancelled(Exception):
    pass


@dataclass
class Account:
    """What some work did, and each thing that it could not do."""

    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def failed(self, error: FasterError) -> None:
        if isinstance(error, TableError) and error.faults:
            self.problems += [f"{error.source} was not read. {error.remedy}", *error.faults]
        else:
            self.problems.append(str(error))


@dataclass
class Job(Account):
    title: str = ""
    machine: str | None = None
    is_training: bool = False
    run: int | None = None
    """The model to show afterwards."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    step: tuple[str, int, int] = "Waiting for other work to end", 0, 0
    is_cancelled: bool = False
    has_failed: bool = False
    is_seen: bool = False
    """Whether its end has been shown."""
    ended: threading.Event = field(default_factory=threading.Event)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.step = stage, done, total


class Jobs:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "studio")
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, job: Job, work: Callable[[Job], object]) -> None:
        with self._lock:
            ended = [id_ for id_, each in self._jobs.items() if each.ended.is_set()]
            for id_ in ended[:-_MOST_REMEMBERED]:
                del self._jobs[id_]
            self._jobs[job.id] = job
        self._worker.submit(_run, job, work)

    def get(self, id_: str) -> Job | None:
        return self._jobs.get(id_)

    def unfinished(self) -> list[Job]:
        return [job for job in self.unseen() if not job.ended.is_set()]

    def unseen(self) -> list[Job]:
        with self._lock:
            return [job for job in self._jobs.values() if not job.is_seen]

    def close(self) -> None:
        for job in self.unfinished():
            job.is_cancelled = True
        self._worker.shutdown()


def _run(job: Job, work: Callable[[Job], object]) -> None:
    try:
        job.step = "Starting", 0, 0
        work(job)
        job.is_cancelled = False  # If it was asked for, it came too late.
    except Cancelled:
        pass
    except FasterError as error:
        job.has_failed = True
        job.failed(error)
    except Exception as error:
        log.exception("%s failed.", job.title)
        job.has_failed = True
        job.problems.append(f"The studio met a fault ({error!r}). Its terminal has the details.")
    finally:
        job.ended.set()
