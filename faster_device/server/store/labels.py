"""The server keeps every label that a recording was ever given."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import Connection, select

from faster_device.records.types import Label
from faster_device.server.store import rows
from faster_device.server.store.audit import Actor
from faster_device.server.store.tables import labels

_IDS_A_QUERY = 5000


def add(connection: Connection, new_labels: Iterable[Label], by: Actor) -> int:
    """The result is the number that were new. A known id changes nothing."""
    return rows.insert_new(
        connection, labels, (rows.plain_row(rows.stamped(each, by)) for each in new_labels)
    )


def of_recordings(connection: Connection, recording_ids: Iterable[str]) -> list[Label]:
    found, ids = list[Label](), iter(recording_ids)
    while batch := list(islice(ids, _IDS_A_QUERY)):
        query = select(labels).where(labels.c.recording_id.in_(batch))
        found += map(rows.read_label, rows.each_row(connection, query))
    return found
