"""The dashboard's tables, and an engine whose commits survive a power cut."""

import sqlite3
from pathlib import Path

from sqlalchemy import (
    URL,
    BigInteger,
    Boolean,
    Column,
    Engine,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    create_engine,
    event,
)
from sqlalchemy.exc import DBAPIError

from faster_device.errors import StorageError
from faster_device.files import make_directory, write_atomically

FORMAT_VERSION = 1
FILE_NAME = "dashboard.sqlite3"

metadata = MetaData()

site = Table("site", metadata, Column("session_key", String, nullable=False))
users = Table(
    "users",
    metadata,
    Column("name", String, primary_key=True),
    Column("password_hash", String, nullable=False),
)
devices = Table(
    "devices",
    metadata,
    Column("id", String, primary_key=True),
    Column("key", String, nullable=False),
)
machines = Table("machines", metadata, Column("id", String, primary_key=True))
readings = Table(
    "readings",
    metadata,
    Column("arrival", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("recording_id", String, nullable=False, index=True),
    Column("device", ForeignKey("devices.id"), nullable=False),
    Column("machine", ForeignKey("machines.id"), nullable=False),
    Column("counter", Integer, nullable=False),
    Column("recorded_at_s", BigInteger),
    Column("received_at_s", BigInteger, nullable=False),
    Column("model_id", String),
    Column("outcome", String, nullable=False),
    Column("state", Integer),
    Column("wear", Float),
    Column("confidence", Float),
    Column("marks", String, nullable=False),
    Column("is_superseded", Boolean, nullable=False),
    Index("readings_by_machine", "machine", "is_superseded", "recorded_at_s"),
)


def open_database(data_dir: Path) -> Engine:
    path = data_dir / FILE_NAME
    make_directory(data_dir, mode=0o700)
    # It holds the devices' keys. SQLite gives its side files the same permissions.
    if not path.exists():
        write_atomically(path, b"", mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True
    )
    event.listen(engine, "connect", _make_durable)
    try:
        with engine.begin() as connection:
            version = connection.exec_driver_sql("PRAGMA user_version").scalar()
            if version == 0:
                metadata.create_all(connection)
                connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")
    except DBAPIError as error:
        raise StorageError(
            f"The database {path} cannot be used: {error.orig}",
            "Check its permissions, or restore it from a backup.",
        ) from error
    if version not in (0, FORMAT_VERSION):
        raise StorageError(
            f"{path} has format {version}, and this release reads {FORMAT_VERSION}",
            "Update FASTER.",
        )
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
    )
