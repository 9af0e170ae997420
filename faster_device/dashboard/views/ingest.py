"""The route that boxes call. Its only credential is the signature."""

import logging

from flask import Blueprint, Response, request
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from faster_device.dashboard.parts import Dashboard
from faster_device.errors import ProtocolError
from faster_device.formats import protocol
from faster_device.formats.protocol import Answer, Disposition

log = logging.getLogger(__name__)


def blueprint(dashboard: Dashboard) -> Blueprint:
    routes = Blueprint("ingest", __name__)
    database, inbox = dashboard.database, dashboard.inbox

    @routes.get(protocol.PATH)
    def ingest() -> Response:
        try:
            signed = protocol.read_request(request.query_string.decode("latin-1"))
        except ProtocolError as error:
            return _text(str(error), 400)
        if (key := inbox.key_that_signed(signed)) is None:
            return _text("Unknown device or wrong signature.", 403)
        try:
            message = protocol.read_message(signed, database.now())
            disposition = inbox.receive(signed.device, message)
        except ProtocolError as error:
            log.warning("Refused a request from %s: %s", signed.device, error)
            disposition = Disposition.REFUSED
        answer = protocol.write_answer(Answer(disposition, database.now_s()), key, signed.nonce)
        return _text(answer, 422 if disposition is Disposition.REFUSED else 200)

    @routes.get("/healthz")
    def health() -> Response:
        with database.reading() as connection:
            connection.execute(select(1))
        return _text("ok", 200)

    @routes.app_errorhandler(OperationalError)
    def database_is_away(error: OperationalError) -> Response:
        """Unsigned, so that a box keeps its message and tries again."""
        log.error("The database failed: %s", error.orig)
        return _text("The database is full or cannot be reached. Try again later.", 503)

    return routes


def _text(body: str, status: int) -> Response:
    return Response(body, status, mimetype="text/plain")
