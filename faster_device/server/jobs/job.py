"""A task is given a `Job`, through which it reaches the server and tells of its progress."""

import time

from faster_device.records.machine_list import Machine
from faster_device.server.jobs import queue
from faster_device.server.jobs.queue import StoredJob
from faster_device.server.parts import Server
from faster_device.server.recordings.catalogue import Catalogue
from faster_device.server.store.audit import Actor

_SAVED_EVERY_S = 0.3


class JobCancelled(Exception):
    """It is raised from `Job.progress`, so that a task stops between two steps."""


class Job:
    def __init__(self, server: Server, stored: StoredJob) -> None:
        self.server, self.report, self._stored = server, stored.report, stored
        self._next_save_s = 0.0

    @property
    def by(self) -> Actor:
        return Actor(self._stored.who, self.server.database.now())

    def machine(self, id_: str) -> Machine:
        """A machine that the list lacks joins it."""
        return self.server.listed_or_added(id_, self.by)

    def catalogue(self, machine_id: str) -> Catalogue:
        machine = self.machine(machine_id)
        with self.server.database.reading() as connection:
            return Catalogue(connection, self.server.folder, machine)

    def progress(self, stage: str, done: int, total: int) -> None:
        self.report.step = stage, done, total
        if time.monotonic() < self._next_save_s:
            return
        with self.server.database.writing() as connection:
            is_cancel_asked = queue.change(connection, self._stored.id, self.report)
        if is_cancel_asked:
            raise JobCancelled
        self._next_save_s = time.monotonic() + _SAVED_EVERY_S
