"""The dashboard's parts, put together on one database."""

from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.database import Database
from faster_device.dashboard.inbox import Inbox
from faster_device.dashboard.plant_store import PlantStore
from faster_device.dashboard.watch import Watch


class Dashboard:
    """`public_url` is where browsers reach it through a proxy, and `box_url` where boxes do."""

    def __init__(
        self, database: Database, public_url: str | None = None, box_url: str | None = None
    ) -> None:
        self.database, self.public_url, self.box_url = database, public_url, box_url
        self.is_https = (public_url or "").startswith("https://")
        self.accounts = Accounts(database)
        self.inbox = Inbox(database)
        self.plant = PlantStore(database)
        self.watch = Watch(database, self.plant, public_url)
