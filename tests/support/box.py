"""The box's store and sender without their threads, on fake time."""

from functools import partial

from faster_device.appliance.clock import BoxClock, Host
from faster_device.appliance.database import Database
from faster_device.appliance.destinations import destinations_in
from faster_device.appliance.outbox import Outbox
from faster_device.appliance.sending import Sender
from faster_device.appliance.store import Store
from faster_device.formats.settings import Settings
from faster_device.hardware.modem.sim868 import Sim868
from faster_device.reading import new_id
from faster_device.simulator.loopback import fetch_from_loopback
from faster_device.simulator.modem import Modem
from tests.support.fakes import WORN, InstantPort


class Box:
    """One boot. Make another on the same folder to simulate the next."""

    def __init__(self, folder, clock, ntp_time=None, fetch=fetch_from_loopback, **destinations):
        settings = Settings.model_validate({"modem": {"apn": "internet"}, **destinations})
        self.fake_clock, self.folder = clock, folder
        self.database = Database(folder / "store.sqlite3")
        host = Host(new_id(), clock, lambda: ntp_time and ntp_time.timestamp())
        self.clock = BoxClock(host, self.database)
        self.store = Store(self.database, folder, "box-1", self.clock)
        self.outbox = Outbox(self.database, self.clock)
        self.modem = Modem(clock, fetch=fetch)
        self.surroundings = self.modem.surroundings
        self.destinations = destinations_in(settings)
        driver = Sim868(settings.modem, partial(InstantPort, self.modem, clock), clock)
        self.sender = Sender(self.outbox, self.destinations, driver, self.clock)

    def add(self, verdict=WORN, recording=None):
        self.fake_clock.now_s += 2
        result = self.store.add_reading(
            recording or self.store.begin_recording("mill-a", frozenset()),
            verdict,
            model_id=None,
            marks=frozenset(),
            problem=None,
            destinations=[each.name for each in self.destinations if each.wants(verdict)],
        )
        return result.reading.id

    def send(self, turns=50):
        """Take turns until the outbox is empty, and give the wait before each."""
        waits_s = []
        while len(waits_s) < turns and (wait_s := self.sender.wait_s()) is not None:
            waits_s.append(round(wait_s))
            self.fake_clock.now_s += wait_s
            self.sender.send_next()
        return waits_s

    def delivery(self, reading_id):
        result = self.store.result(reading_id)
        return result.delivery.value, result.sending_problem
