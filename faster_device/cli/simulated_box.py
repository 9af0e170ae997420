"""The real service, running on a bench of simulated parts."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from faster_device.appliance.clock import Host
from faster_device.cli.wiring import Platform, assembled_service
from faster_device.formats.settings import DisplaySettings, Settings
from faster_device.reading import Mark
from faster_device.simulator.bench import Bench
from faster_device.simulator.modem_ports import on_socket


@contextmanager
def simulated_box(
    bench: Bench, settings: Settings, power_off: Callable[[], None], host: Host | None = None
) -> Iterator[None]:
    """Run the service on a thread. Every reading is marked as simulated."""

    def capture_command() -> list[str]:
        bench.sound = replace(bench.sound, day=bench.sound.day + 1)  # No two sound the same.
        return bench.sound.capture_command()

    host = host or Host(secrets.token_hex(), time.monotonic, time.time)
    platform = Platform(bench.pins, host, capture_command, power_off, frozenset([Mark.SIMULATED]))
    with on_socket(bench.modem) as port:
        wired = {
            "display": DisplaySettings(i2c_bus=bench.lcd.bus),
            "modem": settings.modem.model_copy(update={"port": port}),
        }
        with assembled_service(settings.model_copy(update=wired), platform) as service:
            thread = threading.Thread(target=service.run, daemon=True)
            thread.start()
            try:
                yield
            finally:
                service.stop()
                thread.join()
