"""A backup's keys are encrypted with scrypt and Fernet."""

import base64
import hashlib
import secrets

_SALT_BYTES = 16


def seal(content: bytes, secret: bytes) -> bytes:
    from cryptography.fernet import Fernet  # Late, to spare the service's memory.

    salt = secrets.token_bytes(_SALT_BYTES)
    return salt + Fernet(_key(secret, salt)).encrypt(content)


def unseal(sealed: bytes, secret: bytes) -> bytes | None:
    """The result is None if the secret is another, or if the file has changed."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(_key(secret, sealed[:_SALT_BYTES])).decrypt(sealed[_SALT_BYTES:])
    except InvalidToken:
        return None


def _key(secret: bytes, salt: bytes) -> bytes:
    stretched = hashlib.scrypt(secret, salt=salt, n=2**14, r=8, p=5, dklen=32)
    return base64.urlsafe_b64encode(stretched)
