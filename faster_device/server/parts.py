"""The server's parts are put together here, on one database and one data folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faster_device.server.accounts.users import Accounts
from faster_device.server.links.inbox import Inbox
from faster_device.server.machines.list_store import MachineListStore
from faster_device.server.store.database import Database
from faster_device.server.watch import Watch


class Server:
    """`folder` holds the recordings' sound, also if the database is PostgreSQL.

    `public_url` is where browsers reach the server through a proxy, and `box_url` where boxes do.
    """

    def __init__(
        self,
        database: Database,
        folder: Path,
        public_url: str | None = None,
        box_url: str | None = None,
        *,
        is_studio: bool = False,
    ) -> None:
        self.database, self.folder = database, folder.expanduser().resolve()
        self.public_url, self.box_url, self.is_studio = public_url, box_url, is_studio
        self.is_https = (public_url or "").startswith("https://")
        self.accounts = Accounts(database)
        self.plant = MachineListStore(database)
        self.inbox = Inbox(database, self.plant.session_key)
        self.watch = Watch(database, self.plant, public_url)

    @contextmanager
    def running(self) -> Iterator[None]:
        """All work that no request waits for goes on within this block."""
        with self.watch.running():
            yield
