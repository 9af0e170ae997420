"""The dashboard as a Flask app."""

from flask import Flask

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
    app.register_blueprint(ingest.blueprint(dashboard))
    app.register_blueprint(machine_list.blueprint(admin.MachineListStorage()))
    return app
