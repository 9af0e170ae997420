"""The main loop: events in, frames out, and systemd's watchdog fed while all is well."""

import math
import queue
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from faster_device.appliance.jobs import MenuJobs
from faster_device.appliance.panel import screens
from faster_device.appliance.panel.signals import Event
from faster_device.appliance.service import Service
from faster_device.appliance.workers import (
    ButtonWorker,
    DisplayWorker,
    JobWorker,
    SendWorker,
    StatusWorker,
)
from faster_device.errors import HardwareError
from faster_device.hardware.buttons import Buttons
from faster_device.hardware.display import Display

FEED_INTERVAL_S = 5.0

_TICK_S = 2.0
_JOIN_S = 5.0


@dataclass(frozen=True)
class Parts:
    buttons: Buttons
    display: Display
    jobs: MenuJobs


class Loop:
    def __init__(self, parts: Parts, notify: Callable[[str], None]) -> None:
        jobs = parts.jobs
        self._notify = notify
        self._now_s = jobs.box.clock.monotonic
        self._is_stopping = False
        self._inbox: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        post = self._inbox.put
        self._buttons = ButtonWorker(parts.buttons, self._now_s, post)
        self._display = DisplayWorker(parts.display, self._now_s)
        self._status = StatusWorker(partial(jobs.monitor.keep_watch, post))
        self._sending = SendWorker(jobs.sender, self._status.wake)
        self._jobs = JobWorker(jobs.do_chore, self._sending.wake)
        self._service = Service(jobs, self._jobs.submit, post)

    def stop(self) -> None:
        """Safe from a signal handler or another thread."""
        self._is_stopping = True
        self._inbox.put(None)

    def run(self) -> bool:
        """True if it ended in order to be started again."""
        service, fed_at_s = self._service, -math.inf
        workers = (self._buttons, self._display, self._status, self._jobs, self._sending)
        self._display.show(service.frame)
        for worker in workers:
            worker.start()
        self._notify("READY=1")
        try:
            while not self._is_stopping:
                service.take(self._next_event())
                if service.should_restart:
                    return True
                self._display.show(service.frame)
                if dead := [worker.name for worker in workers if not worker.is_alive()]:
                    raise HardwareError(f"The {dead[0]} thread died", "Restart the service.")
                if self._now_s() - fed_at_s >= FEED_INTERVAL_S and not service.is_hung:
                    fed_at_s = self._now_s()
                    self._notify("WATCHDOG=1")
            return False
        finally:
            service.interrupt()
            if not service.is_shutting_down:
                self._display.show(
                    screens.RESTARTING if service.should_restart else screens.STOPPED
                )
            for worker in workers:
                worker.stop()
            # The sender may be minutes into a modem wait, and its queue is durable.
            for worker in workers[:-1]:
                worker.join(_JOIN_S)

    def _next_event(self) -> Event | None:
        try:
            return self._inbox.get(timeout=_TICK_S)
        except queue.Empty:
            return None
