"""The dashboard's parts, put together on one database."""

from faster_device.server.accounts.users import Accounts
from faster_device.server.links.inbox import Inbox
from faster_device.server.machines.list_store import MachineListStore
from faster_device.server.store.database import Database
from faster_device.server.watch import Watch


class Server:
    """`public_url` is where browsers reach it through a proxy, and `box_url` where boxes do."""

    def __init__(
        self, database: Database, public_url: str | None = None, box_url: str | None = None
    ) -> None:
        self.database, self.public_url, self.box_url = database, public_url, box_url
        self.is_https = (public_url or "").startswith("https://")
        self.accounts = Accounts(database)
        self.inbox = Inbox(database)
        self.plant = MachineListStore(database)
        self.watch = Watch(database, self.plant, public_url)
