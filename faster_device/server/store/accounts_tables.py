"""The login throttle keeps its counts in this table, which all server processes share."""

from sqlalchemy import BigInteger, Column, Table, Text

from faster_device.server.store.tables import metadata

password_attempts = Table(
    "password_attempts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("at_s", BigInteger, nullable=False),
)
