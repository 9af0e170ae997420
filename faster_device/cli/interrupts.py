"""Ctrl-C, a kill and a closed terminal all end a command alike: tidily, and with no traceback."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_TIME_TO_TIDY_S = 10
_REPEAT_AFTER_S = 0.05


class _Interrupts:
    def __init__(self) -> None:
        self.has_come = False
        self._deaf_until_s = 0.0

    def allow_time_to_tidy(self) -> None:
        """An impatient second press would cut short the removal of drafts and children."""
        self._deaf_until_s = time.monotonic() + _TIME_TO_TIDY_S

    def interrupt(self, *_: object) -> None:
        if time.monotonic() >= self._deaf_until_s:
            self.has_come = True
            self.allow_time_to_tidy()
            raise KeyboardInterrupt

    def repeat_if_swallowed(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that lands in a finaliser or in a callback from C."""
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            self._deaf_until_s = 0.0
            threading.Timer(_REPEAT_AFTER_S, signal.raise_signal, [signal.SIGINT]).start()
        elif not self.has_come:
            sys.__unraisablehook__(unraisable)


@contextmanager
def ending_tidily() -> Iterator[None]:
    """This lasts for the whole life of the process, and runs on its main thread."""
    interrupts = _Interrupts()
    sys.unraisablehook = interrupts.repeat_if_swallowed
    try:
        for ending in _ENDINGS:
            if signal.getsignal(ending) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(ending, interrupts.interrupt)
        yield
    except BaseException as error:
        # Libraries turn an interrupt into errors of their own, such as ImportError.
        if not interrupts.has_come or (isinstance(error, SystemExit) and not error.code):
            raise
        # Python then finishes tidying and dies of SIGINT, which stops a shell's loop too.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt from None
    finally:
        interrupts.allow_time_to_tidy()
