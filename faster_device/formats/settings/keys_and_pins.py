"""This module finds the keys and PINs in a settings file, and takes them out."""

import re
from collections.abc import Collection
from typing import Any

import tomli_w

from faster_device.formats.settings.schema import Settings
from faster_device.formats.settings.toml_file import parse_settings, write_settings

_KEY_IN_BLOCK = {"thingspeak": "write_key", "url_template": "url"}
"""A template's URL usually holds a key. A block that holds a key is secret as a whole."""
SECRET_NAMES = ("dashboard.key", "modem.password", "modem.sim_pin", *_KEY_IN_BLOCK)

_NOTE = "# Left out, so that a lost stick does not give them away:"


def secrets_in(content: bytes) -> dict[str, bytes]:
    """Each secret that the file sets is given, by name, as a settings file of its own."""
    settings, secrets = parse_settings(content), {}
    for name in SECRET_NAMES:
        if value := _take_out(settings, name):
            section, _, key = name.partition(".")
            secrets[name] = tomli_w.dumps({section: {key: value} if key else value}).encode()
    return secrets


def secret_texts(settings: Settings) -> list[str]:
    """These are the secrets as they would stand in a file, if only in a comment."""
    content, texts = parse_settings(write_settings(settings)), []
    for name in SECRET_NAMES:
        if value := _take_out(content, name):
            key = _KEY_IN_BLOCK.get(name)
            texts += [block[key] for block in value] if key else [value]
    return texts


def without_secrets(content: bytes, names: Collection[str] = SECRET_NAMES) -> bytes:
    """The first line lists what is left out. Comments go too, because one may hold an old key."""
    settings = parse_settings(content)
    removed = {name for name in names if _take_out(settings, name)}
    left_out = sorted(removed | secrets_left_out(content))
    note = f"{_NOTE} {' '.join(left_out)}\n" if left_out else ""
    return (note + tomli_w.dumps(settings)).encode()


def secrets_left_out(content: bytes) -> set[str]:
    """The names are those that `without_secrets` listed in this file."""
    note = re.search(f"{_NOTE}(.*)", content.decode(errors="replace"))
    return set(note[1].split()) & set(SECRET_NAMES) if note else set()


def _take_out(settings: dict[str, Any], name: str) -> Any:
    """An empty value stays, because it is no secret and switches the setting off."""
    section, _, key = name.rpartition(".")
    table = settings.get(section) if section else settings
    return table.pop(key) if isinstance(table, dict) and table.get(key) else None
