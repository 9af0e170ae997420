"""The studio as a Flask app. It has no accounts, so it answers only this computer's browser."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from flask import Flask, Response, request
from jinja2 import ChoiceLoader

from faster_device.errors import FasterError
from faster_device.server.machines import list_pages
from faster_device.studio import wording
from faster_device.studio.folders import WriteSamples
from faster_device.studio.jobs import Jobs
from faster_device.studio.store import open_store
from faster_device.studio.views import (
    common,
    disk,
    home,
    models,
    progress,
    recordings,
    service_log,
    training,
)
from faster_device.text import plural
from faster_device.training.reporting import report
from faster_device.web.serving import LOOPBACK
from faster_device.web.site import new_app, protect_forms

LARGEST_UPLOAD_BYTES = 2_000_000_000

_LARGEST_FORM_BYTES = 8_000_000
_OWN_NAMES = {LOOPBACK, "localhost"}


@contextmanager
def open_studio(folder: Path, write_samples: WriteSamples) -> Iterator[Flask]:
    """Leaving the block cancels any work, and waits for it to stop."""
    with open_store(folder) as store, closing(Jobs()) as jobs:
        app = new_app(__name__)
        app.extensions["studio"] = common.Studio(store, jobs, write_samples)
        app.config.update(
            MAX_CONTENT_LENGTH=LARGEST_UPLOAD_BYTES, MAX_FORM_MEMORY_SIZE=_LARGEST_FORM_BYTES
        )
        app.before_request(_refuse_strangers)
        protect_forms(app, store.session_key, "faster_studio")
        app.register_error_handler(FasterError, common.show_error)
        for module in (home, disk, progress, recordings, service_log, training, models):
            app.register_blueprint(module.routes)
        app.register_blueprint(list_pages.blueprint(store))

        environment = app.jinja_env
        environment.loader = ChoiceLoader([app.create_global_jinja_loader(), report.TEMPLATES])
        environment.globals |= report.TEMPLATE_GLOBALS | {
            "unseen_jobs": jobs.unseen,
            "largest_upload_bytes": LARGEST_UPLOAD_BYTES,
        }
        environment.filters |= {
            "plural": plural,
            "duration": wording.length,
            "local": common.local_time,
            "plain": common.plain,
        }
        yield app


def _refuse_strangers() -> Response | None:
    """Another site's page can reach loopback, under our name or under one of its own."""
    is_own_name = request.host.partition(":")[0] in _OWN_NAMES
    is_own_page = request.origin in (None, request.host_url.rstrip("/")) and (
        request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    )
    is_link_to_start = (
        request.method == "GET"
        and request.path == "/"
        and request.headers.get("Sec-Fetch-Dest") == "document"
    )
    if is_own_name and (is_own_page or is_link_to_start):
        return None
    text = "The studio answers only its own pages. Open the address that `faster studio` printed."
    return Response(text, 403, mimetype="text/plain")
