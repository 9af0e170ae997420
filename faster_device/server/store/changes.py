"""A write marks what it changed in its own transaction, so the watch follows even after a crash."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, func, insert, select

from faster_device.server.store.tables import changes


def mark_changed(
    connection: Connection, machines: Iterable[str], since_s: int = 0, due_at_s: int = 0
) -> None:
    """The watch reviews each machine's history from `since_s` on, once it is `due_at_s`."""
    if rows := [{"machine": each, "since_s": since_s, "due_at_s": due_at_s} for each in machines]:
        connection.execute(insert(changes), rows)


def mark_boxes_changed(connection: Connection) -> None:
    """The watch reviews the boxes and the routes."""
    connection.execute(insert(changes).values(machine=None))


def pending(connection: Connection, now_s: int) -> list[str | None]:
    """The result has the changed machines, longest waiting first, and None for the boxes."""
    query = select(changes.c.machine).where(changes.c.due_at_s <= now_s)
    query = query.group_by(changes.c.machine).order_by(func.min(changes.c.id))
    return list(connection.scalars(query))


def take(connection: Connection, machine: str | None) -> int | None:
    """The result is the earliest time that changed, or None if another process has taken it."""
    removal = delete(changes).where(changes.c.machine == machine).returning(changes.c.since_s)
    return min(connection.scalars(removal), default=None)
