"""Every Flask app of ours shares the layout, styles, chart script and safe headers here."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from flask import Blueprint, Flask, Response, render_template, request
from flask_wtf import CSRFProtect
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

# Plotly needs inline styles; nothing needs an inline script or another host.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

_shared = Blueprint(
    "web", __name__, static_folder="static", static_url_path="/web", template_folder="templates"
)


def new_app(import_name: str) -> Flask:
    app = Flask(import_name)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["plotly_version"] = version("plotly")
    app.register_blueprint(_shared)
    return app


def protect_forms(app: Flask, session_key: str, cookie_name: str) -> None:
    """Each app names its own cookie, because cookies are shared between a host's ports."""
    app.secret_key = session_key
    app.config.update(
        SESSION_COOKIE_NAME=cookie_name,
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,  # A page left open overnight must still work.
    )
    CSRFProtect(app)


@_shared.get("/web/plotly.js")
def plotly_script() -> Response:
    takes_gzip = bool(request.accept_encodings["gzip"])
    response = Response(
        _compressed_plotly() if takes_gzip else _plotly(), mimetype="text/javascript"
    )
    if takes_gzip:
        response.content_encoding = "gzip"
    response.headers["Vary"] = "Accept-Encoding"
    # Pages put the version in the URL.
    response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@_shared.after_app_request
def _add_safe_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers.setdefault("Cache-Control", "no-store")
    return response


@_shared.app_errorhandler(HTTPException)
def _error_page(error: HTTPException) -> tuple[str, int]:
    if isinstance(error, CSRFError):
        error.description = (
            "That page was out of date, so nothing was saved. Go back, reload it and try again."
        )
    return render_template("error.html", error=error), error.code or 500


def _plotly() -> bytes:
    return files("plotly").joinpath("package_data/plotly.min.js").read_bytes()


@cache
def _compressed_plotly() -> bytes:
    return gzip.compress(_plotly(), compresslevel=6)
