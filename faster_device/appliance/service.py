"""The main loop. It alone owns the menu's state; everything slow happens on other threads."""

import queue
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from faster_device.appliance import screens
from faster_device.appliance.clock import BoxClock
from faster_device.appliance.measuring import Interruption, Measurer
from faster_device.appliance.menu import Menu, Page, advance
from faster_device.appliance.sending import Sender
from faster_device.appliance.signals import (
    Action,
    Analyse,
    Command,
    Event,
    Finished,
    Progress,
    RecordingsListed,
    Refreshed,
    ResultsListed,
    Signal,
    Status,
)
from faster_device.appliance.store import Store
from faster_device.appliance.workers import (
    ButtonWorker,
    DisplayWorker,
    JobWorker,
    SendWorker,
    log_fault,
)
from faster_device.errors import FasterError, HardwareError
from faster_device.hardware.buttons import Buttons, Press
from faster_device.hardware.display import Display

IDLE_AFTER_S = 30.0
RESULTS_LISTED = 20

_TICK_S = 1.0
_LEAST_PROGRESS_INTERVAL_S = 0.2
_JOIN_S = 5.0


class _Nudge(Enum):
    REFRESH = auto()
    STOP = auto()


@dataclass(frozen=True)
class Parts:
    buttons: Buttons
    display: Display
    measurer: Measurer
    sender: Sender
    store: Store
    read_status: Callable[[], Status]
    clock: BoxClock
    power_off: Callable[[], None]


class Service:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._inbox: queue.SimpleQueue[Event | _Nudge] = queue.SimpleQueue()
        self._menu = Menu(parts.read_status())
        self._last_press_s = parts.clock.monotonic()
        self._interruption = Interruption()
        self._buttons = ButtonWorker(parts.buttons, parts.clock.monotonic, self._inbox.put)
        self._display = DisplayWorker(parts.display, parts.clock.monotonic)
        self._jobs = JobWorker(self._inbox.put)
        self._sending = SendWorker(parts.sender, partial(self._inbox.put, _Nudge.REFRESH))

    def stop(self) -> None:
        """Safe from a signal handler or another thread."""
        self._inbox.put(_Nudge.STOP)

    def run(self) -> None:
        workers = (self._buttons, self._display, self._jobs, self._sending)
        self._jobs.submit(self._recover)
        self._display.show(screens.render(self._menu))
        for worker in workers:
            worker.start()
        try:
            while (message := self._next_message()) is not _Nudge.STOP:
                self._take(message)
                if dead := [worker.name for worker in workers if not worker.is_alive()]:
                    raise HardwareError(f"The {dead[0]} thread died", "Restart the service.")
        finally:
            self._interruption.set()
            if self._menu.page is not Page.SHUTTING_DOWN:
                self._display.show(screens.STOPPED)
            for worker in workers:
                worker.stop()
            # The sender may be minutes into a modem wait, and its queue is durable.
            for worker in (self._buttons, self._display, self._jobs):
                worker.join(_JOIN_S)

    def _next_message(self) -> Event | _Nudge:
        try:
            return self._inbox.get(timeout=_TICK_S)
        except queue.Empty:
            return _Nudge.REFRESH

    def _take(self, message: Event | _Nudge) -> None:
        if isinstance(message, Press):
            self._last_press_s = self._parts.clock.monotonic()
        elif self._parts.clock.monotonic() - self._last_press_s >= IDLE_AFTER_S:
            self._advance(Signal.IDLE)
        if not isinstance(message, _Nudge):
            self._advance(message)
        if not isinstance(message, Progress):
            self._refresh()
        self._display.show(screens.render(self._menu))
        if isinstance(message, Finished):
            self._sending.wake()

    def _refresh(self) -> None:
        try:
            self._parts.clock.consult_host()
            self._advance(self._parts.read_status())
            if shown := self._menu.result:
                self._advance(Refreshed(self._parts.store.result(shown.reading.id)))
        except (FasterError, OSError) as error:
            log_fault(error)

    def _advance(self, event: Event) -> None:
        self._menu, action = advance(self._menu, event)
        if action is not None:
            self._start(action)

    def _start(self, action: Action) -> None:
        parts, submit = self._parts, self._jobs.submit
        match action:
            case Command.MEASURE:
                self._interruption = Interruption()
                submit(partial(self._measure, self._interruption))
            case Command.CANCEL:
                self._interruption.cancel()
            case Analyse(recording):
                submit(lambda: Finished(parts.measurer.analyse(recording)))
            case Command.LIST_RECORDINGS:
                machine = self._menu.status.machine
                submit(lambda: RecordingsListed(tuple(parts.store.recordings_of(machine))))
            case Command.LIST_RESULTS:
                submit(lambda: ResultsListed(tuple(parts.store.last_results(RESULTS_LISTED))))
            case Command.POWER_OFF:
                submit(parts.power_off)

    def _measure(self, interruption: Interruption) -> Event:
        next_report_s = -float("inf")

        def report(progress: Progress) -> None:
            # Sound arrives in a rush after a stall, faster than the LCD can be read.
            nonlocal next_report_s
            if (now_s := self._parts.clock.monotonic()) >= next_report_s:
                next_report_s = now_s + _LEAST_PROGRESS_INTERVAL_S
                self._inbox.put(progress)

        result = self._parts.measurer.measure(interruption, report)
        return Finished(result) if result else Signal.CANCELLED

    def _recover(self) -> None:
        try:
            self._parts.measurer.recover()
        except FasterError as error:  # Not for the LCD: the operator may be measuring by now.
            log_fault(error)
        self._sending.wake()
