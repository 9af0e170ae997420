"""Notifications tell staff of alarms through apprise, and wait in the database until delivered."""

import logging
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from faster_device.errors import FasterError
from faster_device.records.reading import new_id
from faster_device.server.store import audit
from faster_device.server.store.audit import Actor
from faster_device.server.store.database import Database
from faster_device.server.store.tables import channels, notifications

_FIRST_RETRY_S = 60
_LONGEST_RETRY_S = 3600

log = logging.getLogger(__name__)


def all_channels(connection: Connection) -> list[Row[Any]]:
    """The result leaves out the channels' URLs, which hold passwords."""
    waiting = select(func.count()).where(notifications.c.channel == channels.c.id)
    query = select(*channels.c["id", "name", "delivered_at_s", "failed_at_s"])
    query = query.add_columns(waiting.scalar_subquery().label("waiting"))
    return list(connection.execute(query.order_by(channels.c.name)))


def add_channel(connection: Connection, name: str, url: str, by: Actor) -> None:
    if not name:
        raise FasterError("The name is empty", "Say whom this reaches.")
    if len(_sender(url)) != 1:
        raise FasterError(
            "That is not one address that apprise knows",
            "Write it like mailtos://user:password@example.com or ntfys://topic.",
        )
    connection.execute(insert(channels).values(id=new_id(), name=name, url=url))
    audit.record(connection, by, f"Added the notification channel {name}")


def remove_channel(connection: Connection, id_: str, by: Actor) -> None:
    removal = delete(channels).where(channels.c.id == id_).returning(channels.c.name)
    if name := connection.scalar(removal):
        connection.execute(delete(notifications).where(notifications.c.channel == id_))
        audit.record(connection, by, f"Removed the notification channel {name}")


def queue(
    connection: Connection,
    title: str,
    body: str,
    due_at_s: int,
    alarm: int | None = None,
    channel: str | None = None,
) -> None:
    """The message goes to every channel, unless one is named."""
    for id_ in connection.scalars(select(channels.c.id)).all():
        if channel in (None, id_):
            row = {"channel": id_, "alarm": alarm, "title": title, "body": body}
            connection.execute(insert(notifications).values(**row, due_at_s=due_at_s, attempts=0))


def hasten(connection: Connection, alarm: int, now_s: int) -> None:
    held = update(notifications).where(
        notifications.c.alarm == alarm, notifications.c.attempts == 0
    )
    connection.execute(held.values(due_at_s=now_s))


def cancel(connection: Connection, alarm: int) -> None:
    connection.execute(delete(notifications).where(notifications.c.alarm == alarm))


def deliver(database: Database) -> None:
    """What is due is sent with no lock held, and a failing channel is tried once."""
    failing: set[str] = set()
    while message := _claim(database, failing):
        is_sent = _sender(message.url).notify(
            _without_mentions(message.body), _without_mentions(message.title), body_format="text"
        )
        with database.writing() as connection:
            outcome = {"delivered_at_s" if is_sent else "failed_at_s": database.now_s()}
            if is_sent:
                connection.execute(delete(notifications).where(notifications.c.id == message.id))
            channel = update(channels).where(channels.c.id == message.channel)
            connection.execute(channel.values({"failed_at_s": None, **outcome}))
        if not is_sent:
            failing.add(message.channel)
            log.warning("A notification to %r failed, and will be tried again.", message.name)


def _claim(database: Database, failing: set[str]) -> Row[Any] | None:
    """The retry is booked first, so that a crash loses nothing and no other process sends it."""
    now_s = database.now_s()
    query = (
        select(notifications, channels.c.url, channels.c.name)
        .join(channels, channels.c.id == notifications.c.channel)
        .where(notifications.c.due_at_s <= now_s, channels.c.id.not_in(failing))
    )
    with database.writing() as connection:
        if message := connection.execute(query.order_by(notifications.c.id).limit(1)).first():
            wait_s = min(_FIRST_RETRY_S * 2**message.attempts, _LONGEST_RETRY_S)
            retry = update(notifications).where(notifications.c.id == message.id)
            connection.execute(retry.values(due_at_s=now_s + wait_s, attempts=message.attempts + 1))
    return message


def _sender(url: str) -> Any:
    import apprise  # Slow to load, and many plants have no channel.

    return apprise.Apprise(url)


def _without_mentions(text: str) -> str:
    """apprise escapes HTML and Markdown, but chat services also act on @everyone and <!here>."""
    return text.replace("@", "@\u200b").replace("<", "<\u200b")
