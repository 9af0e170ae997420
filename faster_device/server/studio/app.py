"""The studio has no accounts. It answers only a browser on this computer that knows its secret."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from flask import Flask, Response, abort, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError
from faster_device.server.accounts import guard
from faster_device.server.accounts.users import Role, User
from faster_device.server.app import create_pages
from faster_device.server.jobs.locks import try_holding
from faster_device.server.jobs.pages import start
from faster_device.server.parts import Server
from faster_device.server.recordings.places import new_upload
from faster_device.server.store.database import Clock, open_database, utc_now
from faster_device.server.studio import disk
from faster_device.web.serving import LOOPBACK

WriteSamples = Callable[[Path], object]
"""It fills a folder with simulated recordings and their label table."""

_OWN_NAMES = {LOOPBACK, "localhost"}
_ACCOUNT_PAGES = ("/admin/users", "/admin/tokens")
_OWNER = User("(studio)", Role.ADMIN, has_password=False)


@contextmanager
def open_studio(folder: Path, now: Clock = utc_now) -> Iterator[Server]:
    with try_holding(folder / "studio.lock") as is_held:
        if not is_held:
            raise FasterError(
                f"Another studio is using {folder}", "Use that one, or stop it first."
            )
        with open_database(folder, now) as database:
            yield Server(database, folder, is_studio=True)


def create_studio_app(studio: Server, secret: str, write_samples: WriteSamples) -> Flask:
    """A browser gets in by opening `/?token=` followed by the secret."""
    app = create_pages(studio, partial(_admit, secret), "faster_studio")
    app.register_blueprint(disk.routes)

    @app.post("/samples")
    def samples() -> ResponseReturnValue:
        write_samples(upload := new_upload(studio.folder))
        title = "Adding sample recordings"
        return start("open_upload", title, None, upload=upload.name, is_simulated=True)

    return app


def _admit(secret: str) -> ResponseReturnValue | None:
    if not _is_from_own_page():
        return _refusal()
    if request.path == "/" and "token" in request.args:
        if not secrets.compare_digest(_digest(request.args["token"]), _digest(secret)):
            return _refusal()
        session["studio"] = _digest(secret)
        return redirect(url_for("fleet.machines"))
    if not secrets.compare_digest(session.get("studio", ""), _digest(secret)):
        return _refusal()
    if request.path.startswith(_ACCOUNT_PAGES):
        abort(404, "The studio has no accounts.")
    g.user = _OWNER
    guard.prepare()
    return None


def _is_from_own_page() -> bool:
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
    return is_own_name and (is_own_page or is_link_to_start)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _refusal() -> Response:
    text = "The studio opens only by the link that `faster studio` printed when it last started."
    return Response(text, 403, mimetype="text/plain")
