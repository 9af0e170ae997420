"""The far ends of the modem."""

from urllib.parse import parse_qsl, urlsplit

from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.app import create_app
from faster_device.dashboard.database import open_database
from faster_device.dashboard.history import History
from faster_device.web.server import serving_in_background

PASSWORD = "correct horse battery"


class RunningDashboard:
    def __init__(self, folder, stack):
        self.engine = open_database(folder)
        stack.callback(self.engine.dispose)
        self.accounts, self.history = Accounts(self.engine), History(self.engine)
        self.key = self.accounts.add_device("box-1")
        self.app = create_app(self.engine)
        self.url = stack.enter_context(serving_in_background(self.app))
        self.settings = {"url": self.url, "key": self.key}

    def readings(self, machine):
        return self.history.dated(machine, 1000) + self.history.undated(machine, 1000)


class ThingSpeakChannel:
    """The hosted service's rules: a key, one write per 15 s, and each timestamp once."""

    KEY = "WRITEKEY12345678"

    def __init__(self, clock):
        self.clock = clock
        self.entries = []
        self.zeros = 0
        self.last_write_s = -1e9

    def __call__(self, url):
        parts = urlsplit(url)
        fields = dict(parse_qsl(parts.query))
        if parts.path != "/update" or " " in url or fields.pop("api_key", None) != self.KEY:
            return 400, b"0"
        taken = {entry.get("created_at") for entry in self.entries} - {None}
        if self.clock() - self.last_write_s < 15 or fields.get("created_at") in taken:
            self.zeros += 1
            return 200, b"0"
        self.last_write_s = self.clock()
        self.entries.append(fields)
        return 200, str(len(self.entries)).encode()
