"""The pages behind the login."""

from flask import Blueprint, abort, render_template
from flask_login import login_required

from faster_device.dashboard.history import History
from faster_device.web.charts import state_over_time

READINGS_CHARTED = 2000
READINGS_LISTED = 30


def page_routes(history: History) -> Blueprint:
    routes = Blueprint("pages", __name__)
    routes.before_request(login_required(lambda: None))

    @routes.get("/")
    def machines() -> str:
        return render_template("machines.html", fleet=history.latest())

    @routes.get("/machines/<name>")
    def machine(name: str) -> str:
        if (latest := history.latest_of(name)) is None:
            abort(404, "No box has sent a reading of that machine.")
        dated = history.dated(name, READINGS_CHARTED)
        return render_template(
            "machine.html",
            latest=latest,
            figure=state_over_time(dated) if dated else None,
            charted=len(dated),
            dated=dated[:READINGS_LISTED],
            undated=history.undated(name, READINGS_LISTED),
        )

    return routes
