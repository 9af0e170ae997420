"""Who may use the dashboard: people by password, boxes by key."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from functools import cache

from flask_login import UserMixin
from sqlalchemy import Engine, delete, insert, select
from werkzeug.security import check_password_hash, generate_password_hash

from faster_device.dashboard.database import devices, site, users
from faster_device.errors import FasterError
from faster_device.formats import protocol
from faster_device.reading import SLUG_PATTERN, SLUG_RULE

SHORTEST_PASSWORD = 10


@dataclass(frozen=True)
class User(UserMixin):  # type: ignore[misc]
    name: str
    password_hash: str

    def get_id(self) -> str:
        """Tied to the password, so that changing it ends every session."""
        return f"{hashlib.sha256(self.password_hash.encode()).hexdigest()[:16]}:{self.name}"


class Accounts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def session_key(self) -> str:
        with self._engine.begin() as connection:
            if not (key := connection.scalar(select(site.c.session_key))):
                key = secrets.token_hex(32)
                connection.execute(insert(site).values(session_key=key))
        return str(key)

    def set_password(self, name: str, password: str) -> User:
        """Add a user, or give one a new password."""
        if not (name := _folded(name)):
            raise FasterError("The user's name is empty", "Give a name.")
        if len(password) < SHORTEST_PASSWORD:
            raise FasterError(
                "The password is too short", f"Use at least {SHORTEST_PASSWORD} characters."
            )
        user = User(name, generate_password_hash(password))
        with self._engine.begin() as connection:
            connection.execute(delete(users).where(users.c.name == name))
            connection.execute(insert(users).values(name=name, password_hash=user.password_hash))
        return user

    def has_users(self) -> bool:
        with self._engine.connect() as connection:
            return connection.scalar(select(users.c.name).limit(1)) is not None

    def user_with_password(self, name: str, password: str) -> User | None:
        user = self._user(_folded(name))
        # An unknown name takes as long as a known one.
        is_right = check_password_hash(user.password_hash if user else _decoy_hash(), password)
        return user if is_right else None

    def user_of_session(self, session_id: str) -> User | None:
        user = self._user(session_id.partition(":")[2])
        return user if user and user.get_id() == session_id else None

    def add_device(self, device: str, *, replace_key: bool = False) -> str:
        """Register a box, and give the key for its settings."""
        if not re.fullmatch(SLUG_PATTERN, device):
            raise FasterError(f"{device!r} is not a device id", f"Use {SLUG_RULE}.")
        is_known, key = self.device_key(device) is not None, protocol.new_key()
        if is_known and not replace_key:
            raise FasterError(
                f"The device {device} exists",
                "Choose another id, or pass --new-key to stop its old key working.",
            )
        if replace_key and not is_known:
            raise FasterError(f"There is no device {device}", "Check the id's spelling.")
        change = devices.update().where(devices.c.id == device) if is_known else insert(devices)
        with self._engine.begin() as connection:
            connection.execute(change.values(id=device, key=key))
        return key

    def device_key(self, device: str) -> str | None:
        with self._engine.connect() as connection:
            key: str | None = connection.scalar(select(devices.c.key).where(devices.c.id == device))
        return key

    def _user(self, name: str) -> User | None:
        with self._engine.connect() as connection:
            row = connection.execute(select(users).where(users.c.name == name)).first()
        return User(*row) if row else None


def _folded(name: str) -> str:
    """Phones capitalise the first letter and add a space."""
    return name.strip().casefold()


@cache
def _decoy_hash() -> str:
    return generate_password_hash(secrets.token_hex())
