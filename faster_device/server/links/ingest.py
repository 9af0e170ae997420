"""This is the path that boxes call. Its only credential is the signature.

It stands in front of Flask, because it needs none of the sessions, forms and limits of the pages,
which would cost it a third of its time.
"""

import logging
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from sqlalchemy.exc import OperationalError
from werkzeug import Response

from faster_device.errors import ProtocolError
from faster_device.formats.wire import protocol
from faster_device.formats.wire.protocol import Answer, Disposition
from faster_device.server.links import boxes
from faster_device.server.parts import Server

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

log = logging.getLogger(__name__)


def in_front_of(pages: WSGIApplication, dashboard: Server) -> WSGIApplication:
    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (environ["REQUEST_METHOD"], environ["PATH_INFO"]) != ("GET", protocol.PATH):
            return pages(environ, start_response)
        try:
            response = _ingest(dashboard, environ.get("QUERY_STRING", ""))
        except OperationalError as error:
            response = database_is_away(error)
        return response(environ, start_response)

    return application


def database_is_away(error: OperationalError) -> Response:
    """The answer is unsigned, so that a box keeps its message and tries again."""
    log.error("The database failed: %s", error.orig)
    return _text("The database is full or cannot be reached. Try again later.", 503)


def _ingest(dashboard: Server, query: str) -> Response:
    database, inbox = dashboard.database, dashboard.inbox
    try:
        signed = protocol.read_request(query)
    except ProtocolError as error:
        return _text(str(error), 400)
    if not ((key := inbox.key_of(signed.device)) and signed.is_signed_with(key)):
        return _text("Unknown device or wrong signature.", 403)
    try:
        disposition = inbox.receive(signed.device, protocol.read_message(signed, database.now()))
    except ProtocolError as error:
        log.warning("Refused a request from %s: %s", signed.device, error)
        disposition = Disposition.REFUSED
    inventory = None
    if signed.kind == "heartbeat":
        with database.reading() as connection:
            inventory = boxes.inventory_of(connection, signed.device)
    answer = Answer(disposition, database.now_s(), inventory)
    return _text(
        protocol.write_answer(answer, key, signed.nonce),
        422 if disposition is Disposition.REFUSED else 200,
    )


def _text(body: str, status: int) -> Response:
    return Response(body, status, _HEADERS, mimetype="text/plain")
