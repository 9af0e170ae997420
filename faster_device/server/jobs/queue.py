"""Jobs wait in the database, so that every server process sees them and a restart forgets none."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from faster_device.errors import FasterError, TableError
from faster_device.server.store.training_tables import jobs

_MOST_REMEMBERED = 200

TableKind = Literal["labels", "service-log"]


class JobStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


IS_UNFINISHED = jobs.c.status.in_([JobStatus.WAITING, JobStatus.RUNNING])


class JobReport(BaseModel):
    """A report says how far a job has come, what it did, and each thing that it could not do."""

    step: tuple[str, int, int] = "Waiting for other work to end", 0, 0
    lines: list[str] = []
    problems: list[str] = []
    machine: str | None = None
    model_number: int | None = None
    """This and the machine name the page to show afterwards."""
    needs_machine: bool = False
    """It is true if a folder does not say whose recordings it holds."""
    tables: list[tuple[str, TableKind, str]] = []
    """Each typed table awaits its preview, and is given by its machine, kind and upload."""

    def add_error(self, error: FasterError) -> None:
        if isinstance(error, TableError) and error.faults:
            self.problems += [f"{error.source} was not read. {error.remedy}", *error.faults]
        else:
            self.problems.append(str(error))


@dataclass(frozen=True)
class StoredJob:
    id: int
    task: str
    arguments: dict[str, Any]
    title: str
    machine: str | None
    who: str
    status: JobStatus
    is_cancel_asked: bool
    is_seen: bool
    report: JobReport

    @property
    def has_ended(self) -> bool:
        return self.status not in (JobStatus.WAITING, JobStatus.RUNNING)


def add(
    connection: Connection,
    task: str,
    arguments: dict[str, Any],
    title: str,
    machine: str | None,
    who: str,
) -> int:
    new = insert(jobs).values(
        task=task,
        arguments=json.dumps(arguments),
        title=title,
        machine=machine,
        who=who,
        status=JobStatus.WAITING,
        is_cancel_asked=False,
        is_seen=False,
        report=JobReport(machine=machine).model_dump_json(),
    )
    id_: int = connection.execute(new.returning(jobs.c.id)).scalar_one()
    connection.execute(delete(jobs).where(jobs.c.id < id_ - _MOST_REMEMBERED, ~IS_UNFINISHED))
    return id_


def fetch(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredJob]:
    """The oldest comes first."""
    query = select(jobs).where(*conditions).order_by(jobs.c.id)
    found = []
    for row in connection.execute(query):
        parsed = {
            "arguments": json.loads(row.arguments),
            "status": JobStatus(row.status),
            "report": JobReport.model_validate_json(row.report),
        }
        found.append(StoredJob(**row._asdict() | parsed))
    return found


def find(connection: Connection, id_: int) -> StoredJob | None:
    return next(iter(fetch(connection, jobs.c.id == id_)), None)


def change(
    connection: Connection, id_: int, report: JobReport | None = None, **values: Any
) -> bool:
    """The result is true if someone has asked to cancel the job."""
    if report:
        values["report"] = report.model_dump_json()
    query = update(jobs).where(jobs.c.id == id_).values(values)
    return bool(connection.scalar(query.returning(jobs.c.is_cancel_asked)))


def cancel(connection: Connection, id_: int) -> None:
    """A running job stops at its next step, and one that is waiting never starts."""
    change(connection, id_, is_cancel_asked=True)
    waiting = update(jobs).where(jobs.c.id == id_, jobs.c.status == JobStatus.WAITING)
    connection.execute(waiting.values(status=JobStatus.CANCELLED))


def take_next(connection: Connection) -> int | None:
    """Only the holder of the worker's lock calls this, so a running job has lost its worker."""
    for job in fetch(connection, IS_UNFINISHED):
        if job.status is JobStatus.WAITING:
            job.report.step = "Starting", 0, 0
            change(connection, job.id, job.report, status=JobStatus.RUNNING)
            return job.id
        job.report.problems.append(
            "The work was cut short, because the server or its worker stopped. "
            "What it had stored is kept. Start it again."
        )
        change(connection, job.id, job.report, status=JobStatus.FAILED)
    return None
