"""The catalogue knows which recordings a machine has, and where their sound lies."""

import hashlib
from pathlib import Path

SOUND_FOLDER = "recordings"
"""It lies in the data folder, and a backup must hold it. The cache and uploads are disposable."""


def derived_id(machine: str, digest: str) -> str:
    """A recording that no box made gets this id, so that adding it again changes nothing."""
    return hashlib.sha256(f"{machine}/{digest}".encode()).hexdigest()[:24]


def sound_path(folder: Path, digest: str, file_name: str) -> Path:
    return folder / SOUND_FOLDER / digest / file_name
