"""A box takes its keys and PINs off a stick as soon as it has them itself."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePath

from faster_device.appliance.storage.box import Box
from faster_device.appliance.transfer.common import Report
from faster_device.errors import SettingsError
from faster_device.files import overwrite
from faster_device.formats.plant_stick import zipped
from faster_device.formats.settings_secrets import secrets_in, without_secrets
from faster_device.formats.settings_toml import parse_settings, read_settings_file
from faster_device.formats.stick import FOLDER, Stick, child, entries

_LARGEST_ZIP_BYTES = 20_000_000
# RuntimeError is zipfile's word for a password or an unknown compression.
_UNREADABLE = (OSError, SettingsError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def remove_keys(box: Box, root: Path, report: Report) -> None:
    """The zip that the settings came in, and any second copy of them, lose the keys too."""
    for path in _places_for_settings(root):
        with suppress(*_UNREADABLE):
            if path.suffix.lower() == ".zip":
                before = _members_of_stick_zip(path)
            else:
                before = {path: read_settings_file(path)}
            after = {
                name: _without_own_keys(box, name, content, report)
                for name, content in before.items()
            }
            if after != before:
                _rewrite(path, after.get(path) or zipped(after), report)


def _places_for_settings(root: Path) -> list[Path]:
    tops = [root, *entries(root)]
    folders = {Stick.at(root).folder, *(child(top, FOLDER) for top in tops)}
    settings = [path for folder in folders for path in entries(child(folder, "settings"))]
    zips = [path for top in tops for path in entries(top) if path.suffix.lower() == ".zip"]
    # A link may lead to the box's own settings.
    return sorted(path for path in {*settings, *zips} if path.is_file() and not path.is_symlink())


def _members_of_stick_zip(path: Path) -> dict[Path, bytes]:
    """Any zip but a stick folder is given as empty, and so is left alone."""
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
        is_ours = all(each.filename.startswith(f"{FOLDER}/") for each in members)
        if not is_ours or sum(each.file_size for each in members) > _LARGEST_ZIP_BYTES:
            return {}
        return {Path(each.filename): archive.read(each) for each in members}


def _without_own_keys(box: Box, name: PurePath, content: bytes, report: Report) -> bytes:
    """A key stays if it is another box's, or if this box has yet to import it."""
    if name.parent.name.lower() != "settings" or not (secrets := secrets_in(content)):
        return content
    owner = parse_settings(content).get("device", name.name.lower().partition(".")[0])
    is_own = owner == box.settings.latest.device
    held = [key for key, secret in secrets.items() if is_own and box.settings.has(secret)]
    if len(held) < len(secrets):
        text = f"{name} holds keys that {owner} has not imported. Keep the stick safe until it has."
        report.add("Stick has keys", f"of {owner}", text)
    return without_secrets(content, held) if held else content


def _rewrite(path: Path, content: bytes, report: Report) -> None:
    try:
        overwrite(path, content)
    except OSError as error:
        text = f"Cannot remove the keys from {path}: {error.strerror}. Delete that file."
        # A folder on the card often belongs to whoever copied it there, and cannot be lost.
        report.add("Keys not removed", "from the stick", text, is_problem=report.is_off_card)
    else:
        report.add("Keys removed", "from the stick", f"Removed this box's keys from {path}.")
