"""Putting the service together, for the real box and the simulated one alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from faster_device.appliance.clock import BoxClock, Host
from faster_device.appliance.database import Database
from faster_device.appliance.destinations import destinations_in
from faster_device.appliance.measuring import Measurer, recordings_that_fit
from faster_device.appliance.model_slot import ModelSlot
from faster_device.appliance.outbox import Outbox
from faster_device.appliance.sending import Sender
from faster_device.appliance.service import Parts, Service
from faster_device.appliance.signals import Status
from faster_device.appliance.store import Store
from faster_device.formats.settings import Settings
from faster_device.hardware.buttons import Buttons
from faster_device.hardware.display import Display
from faster_device.hardware.gpio import Gpio
from faster_device.hardware.microphone import Microphone
from faster_device.hardware.modem.channel import open_serial
from faster_device.hardware.modem.power_key import PowerKey
from faster_device.hardware.modem.sim868 import Sim868
from faster_device.reading import Mark

STORE_FILE = "store.sqlite3"


@dataclass(frozen=True)
class Platform:
    """All that differs between a real box and a simulated one, beyond its settings."""

    gpio: Gpio
    host: Host
    capture_command: Callable[[], Sequence[str]]
    power_off: Callable[[], None]
    marks: frozenset[Mark] = frozenset()


@contextmanager
def assembled_service(settings: Settings, platform: Platform) -> Iterator[Service]:
    with closing(Database(settings.data_dir / STORE_FILE)) as database:
        clock = BoxClock(platform.host, database)
        store = Store(database, settings.data_dir, settings.device, clock)
        outbox = Outbox(database, clock)
        models = ModelSlot(settings.model_path, settings.machine, settings.microphone.duration_s)
        microphone = Microphone(settings.microphone, clock.monotonic, platform.capture_command)
        modem = _modem(settings, platform)
        destinations = destinations_in(settings)
        names = [destination.name for destination in destinations]
        release = version("faster-device")

        def read_status() -> Status:
            loaded = models.current()
            return Status(
                device=settings.device,
                machine=settings.machine,
                model_id=loaded.model_id,
                model_problem=loaded.problem,
                unsent=outbox.unsent_count(names) if names else None,
                recordings_that_fit=recordings_that_fit(store, settings.microphone),
                signal_dbm=modem.signal_dbm,
                now=clock.utc_now(),
                version=release,
            )

        measurer = Measurer(
            settings.machine, store, microphone, models, destinations, platform.marks
        )
        yield Service(
            Parts(
                buttons=Buttons(platform.gpio, settings.buttons),
                display=Display(settings.display),
                measurer=measurer,
                sender=Sender(outbox, destinations, modem, clock),
                store=store,
                read_status=read_status,
                clock=clock,
                power_off=platform.power_off,
            )
        )


def _modem(settings: Settings, platform: Platform) -> Sim868:
    pin = settings.modem.power_pin
    power_key = None if pin is None else PowerKey(platform.gpio, pin, settings.modem)
    open_port = partial(open_serial, settings.modem)
    return Sim868(settings.modem, open_port, platform.host.monotonic, power_key)
