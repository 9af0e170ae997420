"""The simulated modem's internet ends at this computer."""

from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

_NOT_HTTP, _NETWORK_ERROR, _DNS_FAILURE = 600, 601, 603


def fetch_from_loopback(url: str) -> tuple[int, bytes]:
    """This makes a real GET. Other hosts are never looked up, let alone reached."""
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname not in ("127.0.0.1", "localhost"):
        return _DNS_FAILURE, b""
    try:
        with closing(HTTPConnection("127.0.0.1", parts.port or 80, timeout=30)) as connection:
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("GET", target, headers={"User-Agent": "SIMCom_MODULE"})
            response = connection.getresponse()
            return response.status, response.read()
    except OSError:
        return _NETWORK_ERROR, b""
    except HTTPException:
        return _NOT_HTTP, b""
