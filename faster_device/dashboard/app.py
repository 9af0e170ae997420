"""The dashboard as a Flask app."""

from flask import Flask, Response
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from faster_device.dashboard.parts import Dashboard
from faster_device.dashboard.views import (
    access,
    admin,
    alarm_pages,
    api,
    box_pages,
    common,
    exports,
    fleet,
    guard,
    ingest,
    machine_page,
    records,
    wording,
)
from faster_device.web import machine_list
from faster_device.web.site import new_app


def create_app(dashboard: Dashboard) -> Flask:
    app = new_app(__name__)
    common.install(app, dashboard)
    guard.install(app, dashboard)
    wording.install(app, dashboard)
    for views in (fleet, machine_page, records, alarm_pages, box_pages, exports, admin, api):
        app.register_blueprint(views.routes)
    app.register_blueprint(access.blueprint(app))
    app.register_blueprint(machine_list.blueprint(admin.MachineListStorage()))
    app.add_url_rule("/healthz", "health", _health)
    app.register_error_handler(OperationalError, ingest.database_is_away)
    app.wsgi_app = ingest.in_front_of(app.wsgi_app, dashboard)  # type: ignore[method-assign, assignment]
    return app


def _health() -> Response:
    common.connection().execute(select(1))
    return Response("ok", mimetype="text/plain")
