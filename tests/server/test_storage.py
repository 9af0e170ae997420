import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from faster_device.server.store.backup import back_up, restore
from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError

from faster_device.errors import StorageError
from faster_device.records.machine_list import Machine
from faster_device.server.machines import summary
from faster_device.server.parts import Server
from faster_device.server.store import tables
from faster_device.server.store.database import FILE_NAME, open_database
from tests.support.fakes import a_reading
from tests.support.staff import Works, verdict_of


def contents(database):
    with database.reading() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in tables.metadata.tables.items()
        }


def test_the_migrations_give_the_tables_that_the_code_expects(works):
    with works.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_from_a_later_release_is_refused(works):
    with works.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="later release"):
        open_database(works.place)


def test_commits_are_durable_and_the_files_private(works):
    is_sqlite = works.database.is_sqlite
    wanted = {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2}
    with works.database.reading() as connection:
        for query, value in (wanted if is_sqlite else {"SHOW synchronous_commit": "on"}).items():
            assert connection.exec_driver_sql(query).scalar() == value
    if is_sqlite and os.name == "posix":
        assert {path.stat().st_mode & 0o077 for path in works.place.iterdir()} == {0}


def test_the_audit_log_can_only_grow(works):
    for change in (delete(tables.audit), update(tables.audit).values(who="nobody")):
        with pytest.raises(DBAPIError, match="append-only"), works.database.writing() as connection:
            connection.execute(change)


def test_two_servers_on_one_database_lose_no_edit_and_raise_one_alarm(works, stack):
    other = Server(
        stack.enter_context(open_database(works.place, works.database.now)), works.folder
    )

    def work(number):
        server = (works, other)[number % 2]
        server.plant.edit(lambda plant: plant.with_machine(Machine(id=f"m{number}")), works.admin)
        server.inbox.receive("box-1", a_reading(verdict=verdict_of(4)))
        server.watch.catch_up()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert len(works.alarms()) == 1
    assert len(works.staff().table("/export/machines.csv")) == 13


def test_a_page_says_so_when_it_could_not_wait_for_every_machine(works, monkeypatch):
    monkeypatch.setattr("faster_device.server.accounts.guard._CATCH_UP_BUDGET_S", 0)
    for machine in ("a", "b", "c"):
        works.send(a_reading(machine=machine))
    page = works.staff().sees("/machines/c")
    assert ("2 machines are still being worked in" in page, "State 3 Worn" in page) == (True, True)


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_restores_into_either_database_and_work_goes_on(
    works, target, request, tmp_path, stack
):
    works.beat()
    works.correct(works.measure(3, 4, 4))
    works.resolve(action="parts_replaced")
    back_up(works.database, saved := tmp_path / "saved.sqlite3")
    assert [path.name for path in tmp_path.glob("*") if path != works.place] == [saved.name]
    assert os.name != "posix" or saved.stat().st_mode & 0o077 == 0

    place = tmp_path / "new" if target == "sqlite" else request.getfixturevalue("new_postgres")()
    database = stack.enter_context(open_database(place, works.database.now))
    Server(
        database, works.folder
    ).accounts.first_admin_link()  # As when the new server has been started.
    restore(saved, database)
    before, after = contents(works.database), contents(database)
    assert after["audit"].pop().what == "Restored from a backup"
    assert after == before
    restored = Server(database, works.folder)
    assert (
        restored.inbox.receive("box-1", a_reading(machine="fan", verdict=verdict_of(4))) == "stored"
    )
    restored.watch.catch_up()
    assert len(contents(database)["alarms"]) == 2


def test_backup_and_restore_never_overwrite_or_half_finish(works, tmp_path, stack):
    works.measure(3)
    back_up(works.database, saved := tmp_path / "saved.sqlite3")
    before = contents(works.database)
    with pytest.raises(StorageError, match="exists"):
        back_up(works.database, saved)
    with pytest.raises(StorageError, match="Cannot write"):
        back_up(works.database, tmp_path / "absent" / "saved.sqlite3")
    with pytest.raises(StorageError, match="in use"):
        restore(saved, works.database)
    assert contents(works.database) == before
    empty = stack.enter_context(open_database(tmp_path / "new"))
    for content in (b"", b"not a database", saved.read_bytes()[:50_000]):
        Path(saved).write_bytes(content)
        with pytest.raises(StorageError, match="Cannot restore"):
            restore(saved, empty)
    assert not any(contents(empty).values())


def test_a_backup_leaves_nothing_in_a_write_ahead_log(works, tmp_path):
    back_up(works.database, saved := tmp_path / "saved.sqlite3")
    with closing(sqlite3.connect(saved)) as file:
        assert file.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_restoring_a_dead_servers_own_file_keeps_its_last_commits(tmp_path, stack):
    works = Works(tmp_path / "running", stack)
    reading = works.measure(3)
    wreck = shutil.copytree(works.place, tmp_path / "wreck")
    database = stack.enter_context(open_database(tmp_path / "new"))
    restore(wreck / FILE_NAME, database)
    assert [row.id for row in contents(database)["readings"]] == [reading.id]


def test_a_machine_that_cannot_be_reviewed_holds_up_no_other(works, monkeypatch, caplog):
    def refresh(connection, machine, *rest, real=summary.refresh):
        if machine == "odd":
            raise OverflowError("date value out of range")
        real(connection, machine, *rest)

    monkeypatch.setattr(summary, "refresh", refresh)
    for machine in ("odd", "fan"):
        works.send(a_reading(machine=machine, verdict=verdict_of(4)))
    assert [alarm.subject for alarm in works.alarms()] == ["fan"]
    assert "of 1 machine are still being worked in" in works.staff().sees("/")
    assert "date value out of range" in caplog.text
    monkeypatch.undo()
    assert len(works.alarms()) == 2
