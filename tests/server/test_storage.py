import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError

from faster_device.errors import StorageError
from faster_device.records.machine_list import Machine
from faster_device.server.machines import summary
from faster_device.server.parts import Server
from faster_device.server.store import tables
from faster_device.server.store.database import open_database
from tests.support.fakes import a_reading
from tests.support.staff import verdict_of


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
