"""The dashboard as a Flask app."""

from flask import Flask, Response
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from faster_device.server.accounts import admin, guard, sign_in
from faster_device.server.alarms import alarm_pages
from faster_device.server.layout import common, wording
from faster_device.server.links import api, box_pages, exports, ingest
from faster_device.server.machines import fleet, list_pages, machine_page, record_pages
from faster_device.server.parts import Server
from faster_device.web.site import new_app


def create_app(dashboard: Server) -> Flask:
    app = new_app(__name__)
    common.install(app, dashboard)
    guard.install(app, dashboard)
    wording.install(app, dashboard)
    for views in (fleet, machine_page, record_pages, alarm_pages, box_pages, exports, admin, api):
        app.register_blueprint(views.routes)
    app.register_blueprint(sign_in.routes)
    app.register_blueprint(list_pages.blueprint(admin.MachineListStorage()))
    app.add_url_rule("/healthz", "health", _health)
    app.register_error_handler(OperationalError, ingest.database_is_away)
    app.wsgi_app = ingest.in_front_of(app.wsgi_app, dashboard)  # type: ignore[method-assign, assignment]
    return app


def _health() -> Response:
    common.connection().execute(select(1))
    return Response("ok", mimetype="text/plain")
