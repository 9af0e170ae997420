"""This module puts the simulated modem behind something that pyserial can open."""

import os
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from faster_device.simulator.modem.commands import Modem

_POLL_S = 0.02


@contextmanager
def on_socket(modem: Modem) -> Iterator[str]:
    """The block gets a socket:// URL, which works on every system."""

    def serve(stop: threading.Event) -> None:
        while not stop.is_set():
            if select.select([server], [], [], _POLL_S)[0]:
                # A port that is closed and opened again finds the modem as it left it.
                with suppress(OSError), server.accept()[0] as peer:
                    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    _relay(modem, peer.fileno(), peer.recv, peer.sendall, stop)

    with socket.create_server(("127.0.0.1", 0)) as server, _running(serve):
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def on_pseudo_terminal(modem: Modem) -> Iterator[str]:
    """The block gets the path of a serial device, which needs POSIX."""
    import tty

    modem_end, driver_end = os.openpty()
    tty.setraw(driver_end)
    with (
        os.fdopen(driver_end, "rb", buffering=0),
        os.fdopen(modem_end, "r+b", buffering=0) as line,
        _running(lambda stop: _relay(modem, modem_end, line.read, line.write, stop)),
    ):
        yield os.ttyname(driver_end)


def _relay(
    modem: Modem,
    descriptor: int,
    read: Callable[[int], bytes],
    write: Callable[[bytes], object],
    stop: threading.Event,
) -> None:
    while not stop.is_set():
        if select.select([descriptor], [], [], _POLL_S)[0]:
            if not (data := read(4096)):
                return
            modem.receive(data)
        if output := modem.take_output():
            write(output)


@contextmanager
def _running(work: Callable[[threading.Event], None]) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
