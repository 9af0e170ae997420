"""A backup has the box's settings, and gives away no key or PIN to whoever finds the stick.

The secrets are encrypted under the box's dashboard key, which is not on the stick: a new card gets
it from the dashboard. A box without such a key leaves its secrets out of the backup.
"""

from pathlib import Path

from faster_device.appliance.card.box import Box
from faster_device.appliance.panel.reports import TransferReport
from faster_device.appliance.transfer.sealing import seal, unseal
from faster_device.files import overwrite, write_atomically
from faster_device.formats.settings.keys_and_pins import (
    secrets_in,
    secrets_left_out,
    without_secrets,
)
from faster_device.formats.settings.toml_file import read_settings_file, write_settings
from faster_device.formats.stick.layout import Stick

_READABLE = "settings.toml"
_SEALED_BY_KEY = "keys.sealed"
_SEALED_BY_SERIAL_NUMBER = "settings.sealed"
"""Version 0.1.0 wrote this one. A search through all serial numbers opens it."""
_AWAITS_SECRETS = "awaits_sealed_secrets"
"""The store remembers this from a restore until the backup's sealed secrets have been opened."""


def back_up_settings(box: Box, stick: Stick) -> None:
    take_sealed_secrets(box, stick)  # Or the new backup would replace the only copy of them.
    folder, settings = stick.backup(box.device), box.settings.latest
    content = write_settings(settings)
    write_atomically(folder / _READABLE, without_secrets(content))
    if settings.device_key:
        write_atomically(folder / _SEALED_BY_KEY, seal(content, settings.device_key.encode()))
    if (weakly_sealed := folder / _SEALED_BY_SERIAL_NUMBER).exists():
        overwrite(weakly_sealed, b"")
        weakly_sealed.unlink()


def restore_settings(
    box: Box, stick: Stick, device: str, serial_number: bytes | None, report: TransferReport
) -> None:
    """The card gets each setting that it lacks, and its key from a stick folder on the stick."""
    folder = stick.backup(device)
    readable = read_settings_file(folder / _READABLE)
    whole = sealed_on_this_board(folder, serial_number)
    box.database.remember(**{_AWAITS_SECRETS: "yes"})
    if box.settings.is_new_box:
        box.settings.merge(whole or readable, str(folder / _READABLE))
    else:
        box.settings.fill_in(whole or readable, str(folder / _READABLE))
    if not box.settings.latest.device_key and (given := stick.all_settings().get(device)):
        _fill_in_secrets(box, read_settings_file(given), given)
    take_sealed_secrets(box, stick)

    is_unopened = (folder / _SEALED_BY_SERIAL_NUMBER).exists() and not whole
    if is_unopened and not secrets_in(write_settings(box.settings.latest)):
        _ask_for("its keys", report)
    else:
        ask_for_missing_secrets(box, readable, report)


def ask_for_missing_secrets(box: Box, settings_file: bytes, report: TransferReport) -> None:
    """The operator is told if the file once had a secret that the box lacks."""
    held = secrets_in(write_settings(box.settings.latest))
    if lacking := secrets_left_out(settings_file) - held.keys():
        _ask_for(", ".join(sorted(lacking)), report)


def take_sealed_secrets(box: Box, stick: Stick) -> None:
    """A restored box that has its dashboard key back gets the other secrets from its backup."""
    settings = box.settings.latest
    if not (settings.device_key and box.database.recall(_AWAITS_SECRETS)):
        return
    path = stick.backup(settings.device) / _SEALED_BY_KEY
    if content := _unsealed(path, settings.device_key.encode()):
        _fill_in_secrets(box, content, path)
        box.database.remember(**{_AWAITS_SECRETS: None})


def sealed_on_this_board(folder: Path, serial_number: bytes | None) -> bytes | None:
    """The result is the whole settings of a 0.1.0 backup, if this Pi made it."""
    return _unsealed(folder / _SEALED_BY_SERIAL_NUMBER, serial_number) if serial_number else None


def _ask_for(lacking: str, report: TransferReport) -> None:
    text = (
        f"The box still lacks {lacking}. Put its stick folder from the dashboard, or settings "
        "with those keys, on this stick and import them."
    )
    report.add("Keys are missing", "Import settings", text, is_to_do=True)


def _fill_in_secrets(box: Box, content: bytes, source: Path) -> None:
    for secret in secrets_in(content).values():
        box.settings.fill_in(secret, str(source))


def _unsealed(path: Path, secret: bytes) -> bytes | None:
    return unseal(read_settings_file(path), secret) if path.exists() else None
