"""A box takes its keys and PINs off a stick as soon as it has them itself."""

import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from faster_device.appliance.card.box import Box
from faster_device.appliance.panel.reports import TransferReport
from faster_device.errors import SettingsError
from faster_device.files import overwrite
from faster_device.formats.settings.keys_and_pins import secret_texts, secrets_in, without_secrets
from faster_device.formats.settings.toml_file import parse_settings, read_settings_file
from faster_device.formats.source import decode_text
from faster_device.formats.stick.box_folder import zipped
from faster_device.formats.stick.layout import (
    FOLDER,
    Stick,
    child,
    entries,
    files_below,
    is_clutter,
)

_LARGEST_ZIP_BYTES = 20_000_000
# RuntimeError is zipfile's word for a password or an unknown compression.
_UNREADABLE = (OSError, SettingsError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_LOOKS_SECRET = re.compile(
    r"(?im)^[^#\n]*(key|sim.?pin|password|url_template\]+\s*\w+)\s*=\s*[\"']?\w"
)
"""This finds a secret even in a file with a slip in its syntax or in a setting's name."""


def remove_keys(box: Box, root: Path, report: TransferReport, *, is_whole_stick: bool) -> None:
    """Every copy of the settings on a stick loses them, and so does the zip that they came in.

    In a folder that only stands for a stick, nothing but its stick folder is touched.
    """
    with suppress(OSError):
        settings = entries(child(Stick.at(root).folder, "settings"))
        paths = list(files_below(root)) if is_whole_stick else settings
        # A link may lead to the box's own settings.
        for path in (each for each in paths if not each.is_symlink()):
            with suppress(*_UNREADABLE):
                if path.suffix.lower() == ".zip":
                    _clean_zip(box, path, report)
                elif ".toml" in path.name.lower() or path in settings:
                    content = read_settings_file(path)
                    if (cleaned := _without_own_keys(box, path, content, report)) != content:
                        _rewrite(path, cleaned, report)


def _clean_zip(box: Box, path: Path, report: TransferReport) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {
            Path(each.filename): each
            for each in archive.infolist()
            if not each.is_dir() and not any(map(is_clutter, each.filename.split("/")))
        }
        settings = [name for name in members if name.match(f"{FOLDER}/settings/*")]
        if not settings:
            return
        is_large = sum(each.file_size for each in members.values()) > _LARGEST_ZIP_BYTES
        if is_large or not all(FOLDER in name.parts for name in members):
            _warn(path, report)  # It has other things in it, which rewriting would put at risk.
            return
        before = {name: archive.read(member) for name, member in members.items()}
    cleaned = {name: _without_own_keys(box, path / name, before[name], report) for name in settings}
    if before | cleaned != before:
        _rewrite(path, zipped(before | cleaned), report)


def _without_own_keys(box: Box, path: Path, content: bytes, report: TransferReport) -> bytes:
    """A key stays if it is another box's, or if this box has yet to import it."""
    own_texts, text = secret_texts(box.settings.latest), decode_text(content)
    with suppress(SettingsError):
        owner = parse_settings(content).get("device", re.split(r"[. (]", path.name.lower())[0])
        if owner == box.settings.latest.device:
            held = [
                name for name, secret in secrets_in(content).items() if box.settings.has(secret)
            ]
            if held or any(each in text for each in own_texts):
                content = without_secrets(content, held)
    if _LOOKS_SECRET.search(decode_text(content)):
        _warn(path, report)
    return content


def _warn(path: Path, report: TransferReport) -> None:
    text = f"{path} seems to hold keys. Keep the stick safe until they are imported or deleted."
    report.add("Stick has keys:", path.name, text, is_to_do=True)


def _rewrite(path: Path, content: bytes, report: TransferReport) -> None:
    try:
        overwrite(path, content)
    except OSError as error:
        text = f"Cannot remove the keys from {path}: {error.strerror}. Delete that file."
        # A folder on the card often belongs to whoever copied it there, and cannot be lost.
        report.add("Keys not removed", path.name, text, is_problem=report.is_off_card)
    else:
        report.add("Keys removed:", path.name, f"Removed this box's keys from {path}.")
