"""Waitress serves our Flask apps."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from waitress.server import create_server

from faster_device.errors import FasterError

LOOPBACK = "127.0.0.1"

_LARGEST_HEADER_BYTES = 16_384


def listen(app: Flask, host: str, port: int, *, has_proxy: bool = False) -> Any:
    """The result is a bound server, which serves once its `run` is called.

    A proxy on this machine is believed about who is calling, and whether by TLS.
    """
    proxy: dict[str, Any] = {
        "trusted_proxy": LOOPBACK,
        "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto",
    }
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of any short queue.
    try:
        return create_server(
            app,
            host=host,
            port=port,
            max_request_header_size=_LARGEST_HEADER_BYTES,
            max_request_body_size=app.config["MAX_CONTENT_LENGTH"],
            **(proxy if has_proxy else {}),
        )
    except (OSError, ValueError) as error:
        raise FasterError(
            f"Cannot listen on {host} port {port}: {error}",
            "Stop the program that uses the port, or choose another address.",
        ) from error


@contextmanager
def serving_in_background(app: Flask) -> Iterator[str]:
    """The app is served on a free loopback port, and the block gets its URL."""
    server = listen(app, LOOPBACK, 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{LOOPBACK}:{server.effective_port}"
    finally:
        server.task_dispatcher.shutdown()
        # Sockets are closed on the server's own thread, whose loop ends when none is left.
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
        thread.join()
