"""Keys in a backup, sealed so that only the board that made the backup can open them.

A dead card leaves the board, and with it the serial number. scrypt stretches that into a
one-time pad and a signing key, fresh for each salt.
"""

import hashlib
import hmac
import secrets

_SALT_BYTES = 16
_TAG_BYTES = 32


def seal(content: bytes, serial_number: bytes) -> bytes:
    salt = secrets.token_bytes(_SALT_BYTES)
    signing_key, pad = _stretched(serial_number, salt, len(content))
    hidden = _masked(content, pad)
    return salt + hmac.digest(signing_key, hidden, "sha256") + hidden


def unseal(sealed: bytes, serial_number: bytes) -> bytes | None:
    """None on another board, or if the file has changed."""
    salt, rest = sealed[:_SALT_BYTES], sealed[_SALT_BYTES:]
    tag, hidden = rest[:_TAG_BYTES], rest[_TAG_BYTES:]
    signing_key, pad = _stretched(serial_number, salt, len(hidden))
    is_whole = hmac.compare_digest(tag, hmac.digest(signing_key, hidden, "sha256"))
    return _masked(hidden, pad) if is_whole else None


def _stretched(serial_number: bytes, salt: bytes, length: int) -> tuple[bytes, bytes]:
    stream = hashlib.scrypt(serial_number, salt=salt, n=2**14, r=8, p=2, dklen=_TAG_BYTES + length)
    return stream[:_TAG_BYTES], stream[_TAG_BYTES:]


def _masked(content: bytes, pad: bytes) -> bytes:
    return bytes(byte ^ mask for byte, mask in zip(content, pad, strict=True))
