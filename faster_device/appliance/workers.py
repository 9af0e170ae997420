"""The threads around the main loop. Each owns one part, and only reports back."""

import logging
import queue
import threading
from collections.abc import Callable

from faster_device.appliance.sending import FIRST_RETRY_S, Sender
from faster_device.appliance.signals import Event, Failed
from faster_device.errors import FasterError
from faster_device.hardware.buttons import POLL_INTERVAL_S, Buttons
from faster_device.hardware.display import Display, Frame

LCD_RESTART_INTERVAL_S = 120.0
"""Electrical noise garbles an LCD without any error, and only a restart cures it."""

_LCD_CHECK_INTERVAL_S = 5.0

log = logging.getLogger(__name__)


def log_fault(error: Exception) -> str:
    """Log a fault and give its words for the LCD. Only a bug of ours gets a traceback."""
    if isinstance(error, FasterError):
        log.error("%s", error)
        return error.brief
    log.error("Unexpected fault", exc_info=error)
    return "Internal fault"


class Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name=type(self).__name__, daemon=True)
        self._stopping = threading.Event()
        self._woken = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def _sleep(self, duration_s: float | None) -> bool:
        """Whether it was woken before the time was up."""
        if was_woken := self._woken.wait(duration_s):
            self._woken.clear()
        return was_woken


class ButtonWorker(Worker):
    def __init__(
        self, buttons: Buttons, clock: Callable[[], float], post: Callable[[Event], None]
    ) -> None:
        super().__init__()
        self._buttons, self._clock, self._post = buttons, clock, post

    def run(self) -> None:
        while not self._stopping.wait(POLL_INTERVAL_S):
            for press in self._buttons.poll(self._clock()):
                self._post(press)
        self._buttons.close()


class DisplayWorker(Worker):
    """Shows the newest frame and skips the rest. The box works on without an LCD."""

    def __init__(self, display: Display, clock: Callable[[], float]) -> None:
        super().__init__()
        self._display, self._clock = display, clock
        self._frame: Frame = ("", "")
        self._is_failing = False

    def show(self, frame: Frame) -> None:
        if frame != self._frame:
            self._frame = frame
            self._woken.set()

    def run(self) -> None:
        restart_at_s = self._clock() + LCD_RESTART_INTERVAL_S
        while not self._stopping.is_set():
            self._paint()
            self._sleep(_LCD_CHECK_INTERVAL_S)
            if self._clock() >= restart_at_s:
                self._display.close()
                restart_at_s = self._clock() + LCD_RESTART_INTERVAL_S
        self._paint()
        self._display.close()

    def _paint(self) -> None:
        try:
            self._display.show(self._frame)
        except FasterError as error:
            if not self._is_failing:
                log_fault(error)
            self._is_failing = True
        else:
            self._is_failing = False


class JobWorker(Worker):
    """Runs the slow jobs in turn. Each ends in an event, so the menu never waits in vain."""

    def __init__(self, post: Callable[[Event], None]) -> None:
        super().__init__()
        self._post = post
        self._jobs: queue.SimpleQueue[Callable[[], Event | None] | None] = queue.SimpleQueue()

    def submit(self, job: Callable[[], Event | None]) -> None:
        self._jobs.put(job)

    def stop(self) -> None:
        self._jobs.put(None)

    def run(self) -> None:
        while job := self._jobs.get():
            try:
                event = job()
            except Exception as error:
                event = Failed(log_fault(error))
            if event is not None:
                self._post(event)


class SendWorker(Worker):
    def __init__(self, sender: Sender, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._sender, self._on_change = sender, on_change

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        self._guarded(self._sender.warm_up)
        while not self._stopping.is_set():
            self._guarded(self._take_turn)
        self._sender.close()

    def _take_turn(self) -> None:
        if self._sleep(self._sender.wait_s()):
            self._sender.retry_now()
        else:
            self._sender.send_next()
            self._on_change()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if not self._stopping.is_set():
                log_fault(error)
                self._sleep(FIRST_RETRY_S)
