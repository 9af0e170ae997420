"""The threads around the main loop. Each owns one part, and only reports back."""

import threading
import time
from collections import deque
from collections.abc import Callable

from faster_device.appliance.health.monitor import log_fault
from faster_device.appliance.panel.signals import Post
from faster_device.appliance.sending.sender import FIRST_RETRY_S, Sender
from faster_device.appliance.service import Job
from faster_device.errors import FasterError
from faster_device.hardware.buttons import POLL_INTERVAL_S, Buttons
from faster_device.hardware.display import Display, Frame

LCD_RESTART_INTERVAL_S = 120.0
"""Electrical noise garbles an LCD without any error, and only a restart cures it."""

_LCD_CHECK_INTERVAL_S = 5.0
_STATUS_INTERVAL_S = 1.0


class Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name=type(self).__name__, daemon=True)
        self._stopping = threading.Event()
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()

    def _sleep(self, duration_s: float | None) -> bool:
        """Whether it was woken before the time was up."""
        if was_woken := self._woken.wait(duration_s):
            self._woken.clear()
        return was_woken


class ButtonWorker(Worker):
    def __init__(self, buttons: Buttons, clock: Callable[[], float], post: Post) -> None:
        super().__init__()
        self._buttons, self._clock, self._post = buttons, clock, post

    def run(self) -> None:
        while not self._stopping.is_set():
            time.sleep(POLL_INTERVAL_S)
            for press in self._buttons.poll(self._clock()):
                self._post(press)
        self._buttons.close()


class DisplayWorker(Worker):
    """Shows the newest frame and skips the rest. The box works on without an LCD."""

    def __init__(self, display: Display, clock: Callable[[], float]) -> None:
        super().__init__()
        self._display, self._clock = display, clock
        self._frame: Frame = ("", "")

    def show(self, frame: Frame) -> None:
        if frame != self._frame:
            self._frame = frame
            self.wake()

    def run(self) -> None:
        restart_at_s = self._clock() + LCD_RESTART_INTERVAL_S
        while not self._stopping.is_set():
            self._paint()
            # After a frame and not before one, so that no press waits for it.
            if self._clock() >= restart_at_s:
                self._display.close()
                self._paint()
                restart_at_s = self._clock() + LCD_RESTART_INTERVAL_S
            self._sleep(_LCD_CHECK_INTERVAL_S)
        self._paint()
        self._display.close()

    def _paint(self) -> None:
        was_failing = self._display.is_failing
        try:
            self._display.show(self._frame)
        except FasterError as error:
            if not was_failing:
                log_fault(error)


class StatusWorker(Worker):
    def __init__(self, report: Callable[[], None]) -> None:
        super().__init__()
        self._report = report

    def run(self) -> None:
        while not self._stopping.is_set():
            self._report()
            self._sleep(_STATUS_INTERVAL_S)


class JobWorker(Worker):
    """Runs the jobs in turn, and chores while none is waiting."""

    def __init__(self, do_chore: Callable[[], bool], on_done: Callable[[], None]) -> None:
        super().__init__()
        self._do_chore, self._on_done = do_chore, on_done
        self._jobs: deque[Job] = deque()

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        self.wake()

    def run(self) -> None:
        self._do_chore()  # The first mends the store, which every job relies on.
        self._on_done()
        while not self._stopping.is_set():
            if self._jobs:
                self._jobs.popleft()()
            elif not self._do_chore():
                self._sleep(None)
                continue
            self._on_done()


class SendWorker(Worker):
    def __init__(self, sender: Sender, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._sender, self._on_change = sender, on_change

    def stop(self) -> None:
        super().stop()
        self._sender.stop()

    def run(self) -> None:
        self._guarded(self._sender.warm_up)
        while not self._stopping.is_set():
            self._guarded(self._take_turn)
        self._sender.close()

    def _take_turn(self) -> None:
        if not self._sleep(self._sender.wait_s()):
            self._sender.send_next()
            self._on_change()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if not self._stopping.is_set():
                log_fault(error)
                self._sleep(FIRST_RETRY_S)
