"""The dashboard as a Flask app."""

from collections.abc import Callable
from datetime import UTC, datetime

from flask import Flask
from sqlalchemy import Engine

from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.history import History
from faster_device.dashboard.ingest import ingest_routes
from faster_device.dashboard.login import install_login
from faster_device.dashboard.pages import page_routes
from faster_device.web.site import new_app

_LARGEST_BODY_BYTES = 16_384


def create_app(engine: Engine, now: Callable[[], datetime] = lambda: datetime.now(UTC)) -> Flask:
    accounts, history = Accounts(engine), History(engine)
    app = new_app(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_BODY_BYTES
    app.jinja_env.globals["now"] = now
    install_login(app, accounts)
    app.register_blueprint(ingest_routes(accounts, history, now))
    app.register_blueprint(page_routes(history))
    return app
