"""Keys in a backup, encrypted under the serial number of the board that made it.

A dead card leaves only the board, so nothing else could bring the keys back in one step. The
number has as few as 32 bits: that stops whoever finds the stick, but not a determined search.
"""

import base64
import hashlib
import secrets

_SALT_BYTES = 16


def seal(content: bytes, serial_number: bytes) -> bytes:
    from cryptography.fernet import Fernet  # Late, to spare the service's memory.

    salt = secrets.token_bytes(_SALT_BYTES)
    return salt + Fernet(_key(serial_number, salt)).encrypt(content)


def unseal(sealed: bytes, serial_number: bytes) -> bytes | None:
    """None on another board, or if the file has changed."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(_key(serial_number, sealed[:_SALT_BYTES])).decrypt(sealed[_SALT_BYTES:])
    except InvalidToken:
        return None


def _key(serial_number: bytes, salt: bytes) -> bytes:
    stretched = hashlib.scrypt(serial_number, salt=salt, n=2**14, r=8, p=5, dklen=32)
    return base64.urlsafe_b64encode(stretched)
