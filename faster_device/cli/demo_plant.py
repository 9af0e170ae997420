"""The demo's plant: a model, a dashboard with a past, and a box that sends to it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from flask import Flask, redirect, url_for
from flask.typing import ResponseReturnValue
from flask_login import login_user

from faster_device.analysis.analyser import judge
from faster_device.analysis.batch import in_parallel
from faster_device.analysis.model import Model
from faster_device.cli.simulated_box import simulated_box
from faster_device.dashboard.accounts import Accounts, User
from faster_device.dashboard.app import create_app
from faster_device.dashboard.database import open_database
from faster_device.dashboard.history import History
from faster_device.formats.settings import Settings
from faster_device.reading import Mark, Reading, new_id
from faster_device.simulator.bench import Bench
from faster_device.simulator.capture import Sound
from faster_device.simulator.mill import Mill
from faster_device.simulator.panel.app import create_panel
from faster_device.simulator.samples import MACHINE
from faster_device.web.server import serving_in_background

DEVICE = "simulated-box"
TODAYS_WEAR = 3.0
SOUND_SPEED = 60

_PLATE_LIFE_DAYS = 60
_DAYS_BETWEEN_READINGS = 4
_HISTORY_DAYS = 100
_FIRST_UNHEARD_DAY = 1000


@dataclass(frozen=True)
class Plant:
    bench: Bench
    history: History
    machine: str
    panel_url: str
    dashboard_link: str
    shut_down: threading.Event


@contextmanager
def running_plant(folder: Path, model: Model) -> Iterator[Plant]:
    with ExitStack() as stack:
        engine = open_database(folder / "dashboard")
        stack.callback(engine.dispose)
        accounts, history = Accounts(engine), History(engine)
        key = accounts.add_device(DEVICE)
        if model.simulated:
            _add_past_readings(history, model)
        app = create_app(engine)
        way_in = _add_way_in(app, accounts.set_password("demo", secrets.token_urlsafe()))
        dashboard_url = stack.enter_context(serving_in_background(app))

        model.save(folder / "model.json")
        machine = model.machine or MACHINE
        bench, shut_down = Bench(), threading.Event()
        bench.sound = Sound(TODAYS_WEAR, _FIRST_UNHEARD_DAY, speed=SOUND_SPEED)
        settings = Settings.model_validate(
            {
                "device": DEVICE,
                "machine": machine,
                "data_dir": folder / "box",
                "model": folder / "model.json",
                "modem": {"apn": bench.modem.surroundings.apn},
                "dashboard": {"url": dashboard_url, "key": key},
            }
        )
        stack.enter_context(simulated_box(bench, settings, shut_down.set))
        panel = create_panel(bench, folder, dashboard_url + way_in, model)
        panel_url = stack.enter_context(serving_in_background(panel))
        yield Plant(bench, history, machine, panel_url, dashboard_url + way_in, shut_down)


def _add_way_in(app: Flask, user: User) -> str:
    """A secret path that signs in, which only the demo's dashboard has."""
    path = f"/demo/{secrets.token_urlsafe(16)}"

    @app.get(path)
    def sign_in_as_demo() -> ResponseReturnValue:
        login_user(user)
        return redirect(url_for("pages.machines"))

    return path


def _add_past_readings(history: History, model: Model) -> None:
    """Two plate lives leading up to today's wear, as the model hears them."""
    now = datetime.now(UTC)
    plate_age_days = (TODAYS_WEAR - 1) / 3 * _PLATE_LIFE_DAYS
    rate_hz = model.features.rate_hz

    def reading(days_ago: int) -> Reading:
        wear = 1 + 3 * ((plate_age_days - days_ago) % _PLATE_LIFE_DAYS) / _PLATE_LIFE_DAYS
        mill = Mill(wear, _FIRST_UNHEARD_DAY - days_ago)
        sound = mill.sound(model.features.window_s, rate_hz)
        id_ = new_id()
        return Reading(
            id=id_,
            recording_id=id_,
            device=DEVICE,
            machine=model.machine or MACHINE,
            counter=0,
            recorded_at=now - timedelta(days=days_ago),
            model_id=model.id,
            verdict=judge(model, [sound], rate_hz, channels=1),
            marks=frozenset([Mark.SIMULATED]),
        )

    for past in in_parallel(reading, range(_HISTORY_DAYS, 0, -_DAYS_BETWEEN_READINGS)):
        history.add(past, now)
