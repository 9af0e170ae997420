"""An interruption ends a job early."""

import threading
from enum import Enum, auto


class Reason(Enum):
    CANCEL = auto()
    FINISH_EARLY = auto()
    SERVICE_STOPS = auto()


class Interruption(threading.Event):
    """The first reason given stands."""

    reason: Reason | None = None

    def because(self, reason: Reason) -> None:
        self.reason = self.reason or reason
        self.set()
