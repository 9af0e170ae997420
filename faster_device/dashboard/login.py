"""Signing in and out."""

from flask import Blueprint, Flask, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from flask_login import LoginManager, login_user, logout_user

from faster_device.dashboard.accounts import Accounts
from faster_device.web.site import protect_forms

WRONG_PASSWORDS_ALLOWED = "10 per 10 minutes"


def install_login(app: Flask, accounts: Accounts) -> None:
    protect_forms(app, accounts.session_key(), "faster_dashboard")
    manager = LoginManager(app)
    manager.user_loader(accounts.user_of_session)
    manager.unauthorized_handler(lambda: redirect(url_for("login.form")))
    limiter = Limiter(get_remote_address, app=app, storage_uri="memory://")
    routes = Blueprint("login", __name__)

    @routes.get("/login")
    def form() -> str:
        return render_template("login.html", has_users=accounts.has_users())

    @routes.post("/login")
    @limiter.limit(
        WRONG_PASSWORDS_ALLOWED,
        deduct_when=lambda response: response.status_code == 401,
        error_message="Too many wrong passwords. Wait ten minutes.",
    )
    def sign_in() -> ResponseReturnValue:
        name = request.form.get("name", "")
        if user := accounts.user_with_password(name, request.form.get("password", "")):
            login_user(user)
            return redirect(url_for("pages.machines"))
        return render_template("login.html", has_users=True, name=name, was_wrong=True), 401

    @routes.post("/logout")
    def sign_out() -> ResponseReturnValue:
        logout_user()
        return redirect(url_for("login.form"))

    app.register_blueprint(routes)
