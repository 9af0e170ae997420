"""Tests of upgrades use these: old stores, a look at a whole store, and a command that is killed.

`python -m tests.support.stores WORDS COMMAND...` runs `faster COMMAND...`, and kills it just after
the first SQL statement that holds those words, or just before it links a file of that name.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine, MetaData, create_engine, event, func, insert, select

from faster_device.cli import main
from faster_device.server.store.database import FILE_NAME

OLD_SAMPLES = Path(__file__).parents[1] / "samples" / "0.1.0"


def options_for(place, folder=None):
    if isinstance(place, Path):
        return ["--data", str(place)]
    return ["--database", place, "--data", str(folder)]


def engine_of(place):
    """The database is opened as it is, without an upgrade."""
    if isinstance(place, Path):
        return create_engine(f"sqlite:///{place / FILE_NAME}")
    return create_engine(place.replace("postgresql:", "postgresql+psycopg:"))


def contents(place):
    """The result has every row of every table that is really there."""
    engine, found = engine_of(place), MetaData()
    with engine.connect() as connection:
        found.reflect(connection)
        rows = {
            name: [row._asdict() for row in connection.execute(select(t).order_by(*t.primary_key))]
            for name, t in found.tables.items()
        }
    engine.dispose()
    return rows


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def fill_as_old_postgres(url, old_folder):
    """The database gets the tables of release 0.1.0, and the rows of its SQLite file."""
    config, engine, tables = Config(), engine_of(url), MetaData()
    config.set_main_option("script_location", "faster_device.server.store:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        tables.reflect(connection)
        for name, rows in contents(old_folder).items():
            if rows and name != "alembic_version":
                connection.execute(insert(table := tables.tables[name]), rows)
                if (serial := table.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(name, serial.name)
                    connection.execute(select(func.setval(sequence, func.max(serial))))
    engine.dispose()


def run_until_killed(words, *arguments):
    call = [sys.executable, "-m", __name__, words, *map(str, arguments)]
    result = subprocess.run(call, cwd=OLD_SAMPLES.parents[2], timeout=120, capture_output=True)
    assert result.returncode == -signal.SIGKILL, result


if __name__ == "__main__":

    def die_at(text):
        if sys.argv[1] in text:
            os.kill(os.getpid(), signal.SIGKILL)

    event.listen(Engine, "after_cursor_execute", lambda _, __, sql, *___: die_at(sql))
    sys.addaudithook(lambda name, details: name == "os.link" and die_at(str(details[1])))
    main(sys.argv[2:])
