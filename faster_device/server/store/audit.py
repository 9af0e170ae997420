"""The audit log says who did what, and why. A line is written in its deed's transaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select

from faster_device.server.store.tables import audit

AUTOMATIC = "(dashboard)"
COMMAND_LINE = "(command line)"


@dataclass(frozen=True)
class Actor:
    """An actor is someone acting at a moment. No user can take a name in brackets."""

    name: str
    at: datetime

    @property
    def at_s(self) -> int:
        return int(self.at.timestamp())


@dataclass(frozen=True)
class AuditLine:
    id: int
    at: datetime
    who: str
    machine: str | None
    what: str
    why: str


def record(
    connection: Connection, by: Actor, what: str, why: str = "", machine: str | None = None
) -> None:
    row = {"at_s": by.at_s, "who": by.name, "machine": machine, "what": what, "why": why}
    connection.execute(insert(audit), row)


def lines(
    connection: Connection,
    machine: str | None = None,
    before: int | None = None,
    count: int | None = None,
) -> Iterator[AuditLine]:
    """The newest line comes first."""
    query = select(audit).order_by(audit.c.id.desc()).limit(count)
    if machine:
        query = query.where(audit.c.machine == machine)
    if before:
        query = query.where(audit.c.id < before)
    for id_, at_s, *rest in connection.execute(query):
        yield AuditLine(id_, datetime.fromtimestamp(at_s, UTC), *rest)
