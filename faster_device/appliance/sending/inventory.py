"""A dashboard that was restored from a backup lacks records, and the box sends those again.

The answer to a heartbeat sums up what the dashboard holds. The box cannot tell from that which
records are missing, but a backup loses the newest, so it works back from there.
"""

import logging
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from faster_device.appliance.storage.database import CardDatabase
from faster_device.appliance.storage.outbox import Outbox
from faster_device.formats.wire.protocol import Inventory

_AFTER_ALL = 2**62

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Search:
    surplus: Inventory = field(default_factory=Inventory)
    """The dashboard differs by this for good, as when it has an earlier card's records."""
    oldest_number: int = _AFTER_ALL
    """The records from this one on have been sent again."""
    resent_count: int = 0
    held_count: int = 0


_JSON = TypeAdapter(_Search)


def send_what_is_missing(database: CardDatabase, outbox: Outbox, held: Inventory) -> bool:
    """The result is whether records were queued, so that another comparison must follow them."""
    name = f"inventory {outbox.dashboard}"
    with database.finding_nonsense():
        search = before = _JSON.validate_json(database.recall(name) or "{}")
    delivered = Inventory.of(outbox.delivered_ids())
    difference = Inventory(held.count - delivered.count, held.checksum - delivered.checksum)
    is_alike = difference in (Inventory(), search.surplus)
    if is_alike or held.count < search.held_count:  # It may be restored again during a search.
        search = _Search(search.surplus)
    count = max(1, search.surplus.count - difference.count, search.resent_count)
    if is_alike and search == before:
        return False
    with database.transaction():
        numbers = [] if is_alike else outbox.send_again(count, search.oldest_number)
        if numbers:
            log.warning("The dashboard's records differ, so %d are sent again.", len(numbers))
            search = _Search(search.surplus, min(numbers), search.resent_count + count, held.count)
        elif not is_alike:
            search = _Search(surplus=difference)
        database.remember(**{name: _JSON.dump_json(search).decode()})
    return bool(numbers)
