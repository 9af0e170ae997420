"""Staff are told once in each cycle that a machine's service should be planned."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, insert, select

from faster_device.formats.rows import write_time
from faster_device.server.machines import summary
from faster_device.server.machines.list_store import Listing
from faster_device.server.machines.status import Advice, MachineStatus, status
from faster_device.server.machines.summary import Due
from faster_device.server.store.tables import plan_notices


def take_due(connection: Connection, listing: Listing, now: datetime) -> Iterator[MachineStatus]:
    """Each machine in the result counts as told, so the caller must queue its notification."""
    told = {(row.machine, row.cycle_start_s) for row in connection.execute(select(plan_notices))}
    for id_, found in summary.all_summaries(connection).items():
        notice = id_, write_time(found.serviced_at) or 0
        if notice not in told and id_ in listing.machines:
            present = status(listing.machines[id_], found, (), now)
            if present.advice is Advice.PLAN_SERVICE:
                connection.execute(insert(plan_notices).values(notice))
                yield present


def advice_for(present: MachineStatus) -> str:
    due, zone = present.summary.forecast, present.machine.zone
    if not isinstance(due, Due):
        return f"The machine reads {present.headline}. Plan the replacement of its wear parts."
    earliest, latest = (f"{when.astimezone(zone):%d %b %Y}" for when in (due.earliest, due.latest))
    return f"The machine should reach state 4 between {earliest} and {latest}. Plan its service."
