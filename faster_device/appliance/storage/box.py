"""All that a box keeps on its card. It touches no hardware, so the command line can open it too."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from faster_device.appliance.sending.outbox import Outbox
from faster_device.appliance.storage.card import Card
from faster_device.appliance.storage.clock import BoxClock, Host
from faster_device.appliance.storage.database import STORE_FILE, Database
from faster_device.appliance.storage.logbook import Logbook
from faster_device.appliance.storage.models import Models
from faster_device.appliance.storage.settings_file import SettingsFile
from faster_device.appliance.storage.store import Store


@dataclass(frozen=True)
class Box:
    settings: SettingsFile
    database: Database
    clock: BoxClock
    outbox: Outbox
    store: Store
    logbook: Logbook
    card: Card
    models: Models

    @property
    def device(self) -> str:
        return self.settings.running.device


@contextmanager
def open_box(settings: SettingsFile, host: Host, free_bytes: Callable[[], int]) -> Iterator[Box]:
    folder, device = settings.running.data_dir, settings.running.device
    with closing(Database(folder / STORE_FILE)) as database:
        clock = BoxClock(host, database)
        outbox = Outbox(database, clock, settings.running)
        store = Store(database, outbox, device, clock)
        yield Box(
            settings,
            database,
            clock,
            outbox,
            store,
            Logbook(database, outbox, store, device, clock),
            Card(folder, database, store, free_bytes),
            Models(folder, lambda: settings.microphone.duration_s),
        )
