"""Files to and from the browser."""

import io

from flask import Response, send_file
from werkzeug.datastructures import FileStorage

from faster_device.formats.tables.table import LIMIT_MB, Upload

TABLE_READ_BYTES = LIMIT_MB * 1_000_000 + 1
"""Enough to tell that a table is past its limit."""


def uploaded_table(file: FileStorage) -> Upload:
    return Upload(file.filename or "", file.read(TABLE_READ_BYTES))


def download(content: bytes, name: str, kind: str) -> Response:
    response = send_file(io.BytesIO(content), kind, as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response
