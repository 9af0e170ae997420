"""These routes serve the LCD, the two buttons and what the microphone hears."""

import secrets
from dataclasses import replace
from pathlib import Path

from flask import Flask, abort, render_template, request
from flask.typing import ResponseReturnValue

from faster_device.analysis.audio.headers import convert_it
from faster_device.analysis.features.extractor import profile_file
from faster_device.analysis.judging.model import Model
from faster_device.errors import RecordingError
from faster_device.simulator.bench import Bench
from faster_device.web.site import new_app, protect_forms

LARGEST_UPLOAD_MB = 200


def create_panel(bench: Bench, uploads: Path, dashboard_link: str, model: Model) -> Flask:
    app = new_app(__name__)
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_UPLOAD_MB * 1_000_000, TRUSTED_HOSTS=["127.0.0.1", "localhost"]
    )
    protect_forms(app, secrets.token_hex(32), "faster_panel")
    recording_name = ""

    @app.get("/")
    def panel() -> str:
        return render_template(
            "panel.html",
            wear=bench.sound.wear,
            dashboard_link=dashboard_link,
            is_model_simulated=model.simulated,
            largest_upload_mb=LARGEST_UPLOAD_MB,
        )

    @app.get("/state")
    def state() -> ResponseReturnValue:
        sound = bench.sound
        hears = recording_name if sound.recording else f"a simulated mill at wear {sound.wear:.1f}"
        return {"lcd": bench.lcd.settled_frame(), "hears": hears}

    @app.post("/buttons/<any(next, ok):name>/<any(tap, hold):gesture>")
    def work_button(name: str, gesture: str) -> ResponseReturnValue:
        (bench.hold if gesture == "hold" else bench.press)(name)
        return {}

    @app.post("/wear")
    def set_wear() -> ResponseReturnValue:
        wear = request.form.get("wear", type=float)
        if wear is None or not 1 <= wear <= 4:
            abort(400, "Wear runs from 1 to 4.")
        bench.sound = replace(bench.sound, wear=wear, recording=None)
        return {}

    @app.post("/recording")
    def set_recording() -> ResponseReturnValue:
        nonlocal recording_name
        upload, path = request.files["recording"], uploads / f"upload-{secrets.token_hex(4)}"
        upload.save(path)
        try:
            _check_playable(path, model)
        except RecordingError as error:
            path.unlink()
            name = upload.filename or "The file"
            problem = str(error).replace(convert_it(path), convert_it(Path(name)))
            return {"problem": problem.replace(str(path), name)}, 422
        bench.sound, recording_name = replace(bench.sound, recording=path), upload.filename or ""
        return {}

    return app


def _check_playable(path: Path, model: Model) -> None:
    """Playing it at 48 kHz and 16 bits would hide what `classify` refuses."""
    if profile_file(path, model.features).duration_s < 1:
        raise RecordingError(f"{path} is under a second long", "Choose a longer recording.")
