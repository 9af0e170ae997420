"""Each kind of value in the settings has a type here, with its check."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from faster_device.formats.wire import protocol

PLACEHOLDER = re.compile(r"\{(\w*)\}")
PLACEHOLDERS = (
    *("state", "wear", "confidence", "deviation", "outcome", "marks"),
    *("machine", "device", "time", "id"),
)


def _at_text(text: str) -> str:
    """Inside an AT string a quote ends the text and a backslash starts an escape."""
    if not (text.isascii() and text.isprintable()) or '"' in text or "\\" in text:
        raise ValueError("should be plain ASCII, without quotes or backslashes")
    return text


def _at_secret(secret: SecretStr) -> SecretStr:
    _at_text(secret.get_secret_value())
    return secret


def _http_url(url: str) -> str:
    parts = urlsplit(_at_text(url))
    try:
        has_address = parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError("should have a port from 1 to 65535") from None
    if not url.startswith(("http://", "https://")) or not has_address:
        raise ValueError("should start with http:// or https:// and a host name")
    if "@" in parts.netloc:
        raise ValueError("should have no user or password before the host name")
    if " " in url or "#" in url:
        raise ValueError("should have %20 in place of a space and %23 in place of #")
    return url


def _base_url(url: str) -> str:
    if "?" in url:
        raise ValueError("should end before the ?")
    return _http_url(url).rstrip("/")


def _template(url: str) -> str:
    if unknown := [name for name in PLACEHOLDER.findall(url) if name not in PLACEHOLDERS]:
        raise ValueError(f"has {{{unknown[0]}}}, which is not one of {', '.join(PLACEHOLDERS)}")
    if not PLACEHOLDER.search(url) or re.search("[{}]", PLACEHOLDER.sub("", url)):
        raise ValueError("should have whole placeholders, such as {state}")
    return _http_url(url)


def _i2c_address(address: object) -> object:
    if not isinstance(address, int) or not 0x20 <= address <= 0x3F:
        raise ValueError("should be from 0x20 to 0x3F, written like 0x27, without quotes")
    return address


def _device_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(protocol.KEY_PATTERN, key.get_secret_value()):
        raise ValueError("should be the 64 characters that the dashboard issued")
    return key


def _sim_pin(pin: object) -> object:
    digits = pin.get_secret_value() if isinstance(pin, SecretStr) else pin
    if not (isinstance(digits, str) and re.fullmatch(r"[0-9]{4,8}", digits)):
        raise ValueError("should be in quotes, and 4 to 8 digits")
    return pin


def _phone_number(typed: str) -> str:
    number = re.sub(r"^00", "+", re.sub(r"\(0\)|[ ()./-]", "", typed))
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number):
        raise ValueError("should start with + and the country code, such as +382 67 123 456")
    return number


# BCM 2 and 3 carry the LCD's I2C bus.
Pin = Annotated[int, Field(ge=4, le=27, strict=True)]
BaseUrl = Annotated[str, Field(max_length=protocol.LONGEST_BASE_URL), AfterValidator(_base_url)]
UrlTemplate = Annotated[str, Field(max_length=300), AfterValidator(_template)]
Apn = Annotated[str, Field(max_length=64), AfterValidator(_at_text)]
ApnUser = Annotated[str, Field(max_length=32), AfterValidator(_at_text)]
ApnPassword = Annotated[SecretStr, Field(max_length=32), AfterValidator(_at_secret)]
DeviceKey = Annotated[SecretStr, AfterValidator(_device_key)]
I2cAddress = Annotated[int, BeforeValidator(_i2c_address)]
PhoneNumber = Annotated[str, AfterValidator(_phone_number)]
SimPin = Annotated[SecretStr, BeforeValidator(_sim_pin)]
