"""The service asks Linux for sole use of the box, for power-off, and for a watchdog."""

import os
import re
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faster_device.errors import HardwareError, StorageError
from faster_device.files import make_directory, try_locking

_LOCK_FILE = "service.lock"
_POWER_OFF_TIMEOUT_S = 30


@contextmanager
def owning_the_box(data_dir: Path) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so a power cut leaves none behind."""
    make_directory(data_dir)
    try:
        lock = (data_dir / _LOCK_FILE).open("a")
    except OSError as error:
        raise StorageError(
            f"Cannot write in {data_dir}: {error.strerror}",
            "Run as the user who owns it, or change data_dir.",
        ) from error
    with lock:
        if not try_locking(lock.fileno()):
            raise HardwareError(
                "Another FASTER service is running on this box",
                "Stop it first: sudo systemctl stop faster",
            )
        yield


def may_be_owned(data_dir: Path) -> bool:
    try:
        with (data_dir / _LOCK_FILE).open() as lock:
            return not try_locking(lock.fileno())
    except OSError as error:
        return isinstance(error, PermissionError)


def power_off() -> None:
    """It goes through logind, which systemd/50-faster.rules allows without sudo."""
    command = ["systemctl", "--no-ask-password", "poweroff"]
    try:
        subprocess.run(command, check=True, timeout=_POWER_OFF_TIMEOUT_S)
    except (OSError, subprocess.SubprocessError) as error:
        raise HardwareError(
            f"The box cannot be shut down: {error}",
            "Install 50-faster.rules in /etc/polkit-1/rules.d.",
            brief="Can't shut down",
        ) from error


def watchdog_notifier() -> Callable[[str], None]:
    """The notifier speaks to systemd, if that is what started the service."""
    address = os.environ.pop("NOTIFY_SOCKET", "")  # Child processes must not speak for it.

    def notify(message: str) -> None:
        if address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), re.sub("^@", "\0", address))

    return notify
