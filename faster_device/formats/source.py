"""This module reads the small files that users save, with errors that name the file."""

from pathlib import Path

from faster_device.errors import FasterError

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".xls", ".ods"})


def read_bytes(path: Path, what: str, limit_mb: int, error_type: type[FasterError]) -> bytes:
    limit = limit_mb * 1_000_000
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise error_type(
            f"Cannot read the {what} {path}: {error.strerror}",
            "Check the path and its permissions.",
        ) from error
    if len(content) > limit:
        raise error_type(
            f"{path} is over {limit_mb} MB, the limit for a {what}",
            "Check that this is the right file.",
        )
    return content


def decode_text(content: bytes) -> str:
    return read_text(content)[0]


def read_text(content: bytes) -> tuple[str, bool]:
    """This gives the text, and whether it was in a code page, which can only be guessed."""
    import ftfy  # Slow to load, and `classify` reads no text.

    text, encoding = ftfy.guess_bytes(content)
    return text.removeprefix("\ufeff"), not encoding.startswith("utf")
