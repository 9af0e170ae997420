"""The route that boxes call. Its only credential is the signature."""

import logging
from collections.abc import Callable
from datetime import datetime

from flask import Blueprint, Response, request

from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.history import History
from faster_device.errors import ProtocolError
from faster_device.formats import protocol
from faster_device.formats.protocol import Answer, Disposition

log = logging.getLogger(__name__)


def ingest_routes(accounts: Accounts, history: History, now: Callable[[], datetime]) -> Blueprint:
    routes = Blueprint("ingest", __name__)

    @routes.get(protocol.PATH)
    def ingest() -> Response:
        try:
            signed = protocol.read_request(request.query_string.decode("latin-1"))
        except ProtocolError as error:
            return _text(str(error), 400)
        key = accounts.device_key(signed.device)
        if key is None or not signed.is_signed_with(key):
            return _text("Unknown device or wrong signature.", 403)
        received_at = now()
        try:
            disposition = history.add(protocol.read_reading(signed, received_at), received_at)
        except ProtocolError as error:
            log.warning("Refused a request from %s: %s", signed.device, error)
            disposition = Disposition.REFUSED
        answer = Answer(disposition, int(received_at.timestamp()))
        status = 422 if disposition is Disposition.REFUSED else 200
        return _text(protocol.write_answer(answer, key, signed.nonce), status)

    @routes.get("/healthz")
    def health() -> Response:
        return _text("ok", 200)

    return routes


def _text(body: str, status: int) -> Response:
    return Response(body, status, mimetype="text/plain")
