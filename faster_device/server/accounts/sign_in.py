"""Signing in and out, and choosing a password."""

from flask import (
    Blueprint,
    Flask,
    abort,
    flash,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address

from faster_device.errors import FasterError
from faster_device.server.accounts import guard
from faster_device.server.accounts.guard import needs
from faster_device.server.accounts.users import LONGEST_NAME, Role
from faster_device.server.layout.common import actor, server
from faster_device.text import folded

WRONG_PASSWORDS_AN_ADDRESS = "10 per 10 minutes"
WRONG_PASSWORDS_A_NAME = "30 per 10 minutes"


def blueprint(app: Flask) -> Blueprint:
    routes = Blueprint("access", __name__)
    limiter = Limiter(get_remote_address, app=app, storage_uri="memory://")
    by_address, by_name = (
        limiter.shared_limit(
            limit,
            scope="passwords",
            key_func=key,
            methods=["POST"],
            deduct_when=lambda response: response.status_code == 401,
            error_message="Too many wrong passwords. Wait ten minutes.",
        )
        for limit, key in (
            (WRONG_PASSWORDS_AN_ADDRESS, get_remote_address),
            (WRONG_PASSWORDS_A_NAME, _name_tried),
        )
    )
    for path, view in (("/login", login), ("/account", account)):
        routes.route(path, methods=["GET", "POST"])(by_address(by_name(view)))
    routes.route("/password/<secret>", methods=["GET", "POST"])(choose_password)
    routes.post("/logout")(logout)
    return routes


@needs(None)
def login() -> ResponseReturnValue:
    accounts, is_post = server().accounts, request.method == "POST"
    if is_post:
        name, password = request.form.get("name", ""), request.form.get("password", "")
        if user := accounts.user_with_password(name, password):
            return guard.sign_in(user.name)
        flash("The name or the password is wrong.", "error")
    return render_template("login.html", has_users=bool(accounts.users())), 401 if is_post else 200


@needs(Role.VIEWER)
def logout() -> ResponseReturnValue:
    server().accounts.end_session(session.pop("pass"))
    return redirect(url_for(".login"))


@needs(None)
def choose_password(secret: str) -> ResponseReturnValue:
    accounts = server().accounts
    if (name := accounts.name_of_link(secret)) is None:
        abort(404, "This link has been used or has expired. Ask an admin for a new one.")
    if request.method != "POST":
        return render_template("password.html", name=name)
    try:
        name = accounts.use_link(secret, request.form.get("name", ""), _new_password())
    except FasterError as error:
        flash(str(error), "error")
        return render_template("password.html", name=name), 422
    return guard.sign_in(name)


@needs(Role.VIEWER)
def account() -> ResponseReturnValue:
    accounts = server().accounts
    if request.method != "POST":
        return render_template("account.html")
    if not accounts.user_with_password(g.user.name, request.form.get("current", "")):
        flash("The current password is wrong.", "error")
        return render_template("account.html"), 401
    try:
        accounts.set_password(g.user.name, _new_password(), actor())
    except FasterError as error:
        flash(str(error), "error")
        return render_template("account.html"), 422
    response = guard.sign_in(g.user.name)
    flash("Your password is changed, and your other sessions have ended.", "good")
    return response


def _new_password() -> str:
    if request.form.get("password") != request.form.get("again"):
        raise FasterError("The two passwords differ", "Type the same one twice.")
    return request.form.get("password", "")


def _name_tried() -> str:
    name = request.form.get("name", "") if request.endpoint == "access.login" else g.user.name
    return f"name {folded(name)[:LONGEST_NAME]}"
