"""Admins manage users, notifications and API tokens here, and read the audit log."""

from collections.abc import Callable

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError
from faster_device.server.accounts.users import Role
from faster_device.server.alarms import notifications
from faster_device.server.layout.common import (
    View,
    actor,
    chosen,
    connection,
    form_on,
    number,
    server,
    typed,
)
from faster_device.server.store import audit

LINES_A_PAGE = 100

routes = Blueprint("admin", __name__, url_prefix="/admin")


@routes.get("/users")
def users(secret: str | None = None) -> str:
    found = server().accounts.users()
    return render_template("users.html", users=found, roles=list(Role), secret=secret)


@routes.post("/users")
def invite() -> ResponseReturnValue:
    accounts = server().accounts
    return _once(
        users, lambda: _link(accounts.invite(typed("name"), chosen("role", Role), actor()))
    )


@routes.post("/users/reset")
def reset_password() -> ResponseReturnValue:
    return _once(users, lambda: _link(server().accounts.reset_link(typed("user"), actor())))


@routes.post("/users/role")
@form_on(users)
def set_role() -> str:
    server().accounts.set_role(typed("user"), chosen("role", Role), actor())
    return "The role is changed."


@routes.post("/users/remove")
@form_on(users)
def remove_user() -> str:
    server().accounts.remove(typed("user"), actor())
    return "The user is removed."


@routes.get("/notifications")
def channels() -> str:
    return render_template("channels.html", channels=notifications.all_channels(connection()))


@routes.post("/notifications")
@form_on(channels)
def add_channel() -> str:
    with server().database.writing() as writing:
        notifications.add_channel(writing, typed("name"), typed("address"), actor())
    return "Added. Send it a test."


@routes.post("/notifications/test")
@form_on(channels)
def try_channel() -> str:
    by = actor()
    with server().database.writing() as writing:
        body = f"{by.name} sent this from the FASTER dashboard. Alarms will arrive here."
        notifications.queue(writing, "Test notification", body, by.at_s, channel=typed("id"))
    return "The test is on its way. Reload in a moment to see whether it was delivered."


@routes.post("/notifications/remove")
@form_on(channels)
def remove_channel() -> str:
    with server().database.writing() as writing:
        notifications.remove_channel(writing, typed("id"), actor())
    return "The channel is removed."


@routes.get("/tokens")
def tokens(secret: str | None = None) -> str:
    return render_template("tokens.html", tokens=server().accounts.api_tokens(), secret=secret)


@routes.post("/tokens")
def add_token() -> ResponseReturnValue:
    return _once(tokens, lambda: server().accounts.add_token(typed("name"), actor()))


@routes.post("/tokens/revoke")
@form_on(tokens)
def revoke_token() -> str:
    server().accounts.revoke_token(typed("token"), actor())
    return "The token no longer works."


@routes.get("/audit")
def audit_log() -> str:
    found = list(audit.lines(connection(), before=number("before"), count=LINES_A_PAGE + 1))
    older = found[LINES_A_PAGE - 1].id if len(found) > LINES_A_PAGE else None
    return render_template("audit.html", lines=found[:LINES_A_PAGE], older=older)


def _once(page: View, make_secret: Callable[[], str]) -> ResponseReturnValue:
    """A secret is shown in this answer alone: a redirect would carry it in a cookie."""
    try:
        return page(make_secret())
    except FasterError as error:
        flash(str(error), "error")
        return str(page()), 422


def _link(secret: str) -> str:
    path = url_for("access.choose_password", secret=secret)
    return f"{server().public_url or request.host_url.rstrip('/')}{path}"
