"""The server gives a box, by stick, its copy of every record of that box's machines."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from sqlalchemy import Connection, Select, select

from faster_device.formats.wire.stick_lines import write_servers_copy
from faster_device.records.types import Record
from faster_device.server.parts import Server
from faster_device.server.store import rows
from faster_device.server.store.rows import Columns
from faster_device.server.store.tables import corrections, labels, readings, resolutions, services


def records_file(server: Server, connection: Connection, machine_ids: Collection[str]) -> bytes:
    """The file goes to `Stick.servers_records`."""
    secret = server.plant.session_key
    lines = (write_servers_copy(each, secret) for each in records_of(connection, machine_ids))
    return b"".join(f"{line}\n".encode() for line in lines)


def records_of(connection: Connection, machine_ids: Collection[str]) -> Iterator[Record]:
    """What was moved away from one of the machines is included, so that the box learns of it."""
    its_readings, its_entries = (
        select(table).where(
            table.c.machine.in_(machine_ids) | table.c.sent_machine.in_(machine_ids)
        )
        for table in (readings, services)
    )
    # The labels of files that no box recorded are no concern of a box.
    is_of_its_reading = labels.c.recording_id.in_(
        its_readings.with_only_columns(readings.c.recording_id)
    )
    queries: list[tuple[Select[Any], Callable[[Columns], Record]]] = [
        (its_readings.order_by(readings.c.arrival), rows.read_reading),
        (its_entries, rows.read_entry),
        # They are few, and one may be here before its target.
        (select(corrections), rows.read_correction),
        (select(labels).where(is_of_its_reading), rows.read_label),
        (select(resolutions).where(resolutions.c.machine.in_(machine_ids)), rows.read_resolution),
    ]
    for query, read in queries:
        yield from map(read, rows.each_row(connection, query.execution_options(yield_per=1000)))
