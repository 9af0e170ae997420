"""Files travel to and from the browser here."""

import io
import shutil
from pathlib import Path

from flask import Response, request, send_file
from werkzeug.datastructures import FileStorage

from faster_device.errors import FasterError
from faster_device.files import writing_atomically
from faster_device.formats.tables.table import LIMIT_MB, Upload
from faster_device.server.recordings import places

TABLE_READ_BYTES = LIMIT_MB * 1_000_000 + 1
"""This is enough to tell that a table is past its limit."""


def uploaded_table(file: FileStorage) -> Upload:
    return Upload(file.filename or "", file.read(TABLE_READ_BYTES))


def saved_upload(field: str, data_folder: Path) -> Path:
    """The form's file is saved under its own name, alone in a new upload."""
    if not (file := request.files.get(field)):
        raise FasterError("No file was chosen", "Choose one first.")
    places.remove_old_uploads(data_folder)
    path = places.new_upload(data_folder) / places.safe_name((file.filename or "").lstrip(".~"))
    with writing_atomically(path) as copy:
        shutil.copyfileobj(file.stream, copy)
    return path


def download(content: bytes, name: str, kind: str) -> Response:
    response = send_file(io.BytesIO(content), kind, as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response
