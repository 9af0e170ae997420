"""This is the read-only JSON API, as docs/dashboard-api.md describes it."""

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from faster_device.server.accounts import guard
from faster_device.server.accounts.guard import needs
from faster_device.server.alarms import alarms
from faster_device.server.layout.common import (
    LARGEST_NUMBER,
    asked_machine,
    connection,
    listed,
    listing,
    number,
    server,
)
from faster_device.server.links import facts
from faster_device.server.links.facts import Facts, for_json
from faster_device.server.machines.fleet import status_of, statuses
from faster_device.server.store import history, service_log, tables

MOST_A_PAGE = 1000

routes = Blueprint("api", __name__, url_prefix="/api/v1")


@routes.before_request
def require_token() -> None:
    given = request.authorization
    if not (given and given.type == "bearer" and server().accounts.is_token(given.token or "")):
        abort(401, "Send the header Authorization: Bearer TOKEN. An admin makes tokens.")
    guard.catch_up()


@routes.errorhandler(HTTPException)
def as_json(error: HTTPException) -> ResponseReturnValue:
    challenge = {"WWW-Authenticate": "Bearer"} if error.code == 401 else {}
    return {"error": error.description}, error.code or 500, challenge


@routes.before_app_request
def answer_unknown_paths() -> ResponseReturnValue | None:
    """Flask gives a blueprint no errors of paths that it lacks."""
    fault = request.routing_exception
    return as_json(fault) if fault and request.path.startswith(f"{routes.url_prefix}/") else None


@routes.get("/machines")
@needs(None)
def machines() -> Facts:
    found = statuses(list(listing().plant.machines))
    return {"machines": [for_json(facts.of_machine(each)) for each in found]}


@routes.get("/machines/<machine>")
@needs(None)
def one_machine(machine: str) -> Facts:
    return for_json(facts.of_machine(status_of(listed(machine))))


@routes.get("/readings")
@needs(None)
def readings() -> Facts:
    count = _limit()
    found = list(
        history.in_order_of_arrival(connection(), asked_machine(), number("cursor"), count)
    )
    cursor = found[-1].arrival if len(found) == count else None
    return {"readings": [for_json(facts.of_reading(each)) for each in found], "cursor": cursor}


@routes.get("/alarms")
@needs(None)
def all_alarms() -> Facts:
    count, wanted = _limit(), [tables.alarms.c.id < (number("cursor") or LARGEST_NUMBER)]
    wanted += [alarms.IS_OPEN] if number("open") else []
    wanted += [alarms.about(machine)] if (machine := asked_machine()) else []
    found = alarms.fetch(connection(), *wanted, count=count)
    cursor = found[-1].id if len(found) == count else None
    return {"alarms": [for_json(facts.of_alarm(each)) for each in found], "cursor": cursor}


@routes.get("/services")
@needs(None)
def services() -> Facts:
    log = service_log.log_of(connection(), asked_machine())
    return {"services": [for_json(facts.of_entry(each)) for each in log]}


def _limit() -> int:
    if not 1 <= (count := number("limit", MOST_A_PAGE)) <= MOST_A_PAGE:
        abort(400, f"limit should be from 1 to {MOST_A_PAGE}.")
    return count
