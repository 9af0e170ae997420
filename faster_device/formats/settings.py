"""The box's settings file. config/faster.toml explains each key."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from faster_device.errors import SettingsError
from faster_device.formats import protocol
from faster_device.formats.source import decode_text, read_bytes
from faster_device.formats.validation import Record, Slug, describe

DEFAULT_PATH = Path("/var/lib/faster/faster.toml")
PLACEHOLDER = re.compile(r"\{(\w*)\}")
PLACEHOLDERS = (
    *("state", "wear", "confidence", "outcome", "marks"),
    *("machine", "device", "time", "id"),
)

_LIMIT_MB = 1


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
    if parts.scheme == "https":
        raise ValueError("should start with http://, because the SIM868 has no usable HTTPS")
    try:
        has_address = parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError("should have a port from 1 to 65535") from None
    if parts.scheme != "http" or not has_address:
        raise ValueError("should start with http:// and a host name")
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
        raise ValueError("should be the 64 characters that `faster dashboard add-device` printed")
    return key


# BCM 2 and 3 carry the LCD's I2C bus.
Pin = Annotated[int, Field(ge=4, le=27, strict=True)]
BaseUrl = Annotated[str, Field(max_length=protocol.LONGEST_BASE_URL), AfterValidator(_base_url)]


class MicrophoneSettings(Record):
    name: str = Field("USB Audio", min_length=1)
    channels: Literal[1, 2] = 1
    duration_s: int = Field(300, ge=1, le=3600, strict=True)


class ButtonSettings(Record):
    next_pin: Pin = 17
    ok_pin: Pin = 27


class DisplaySettings(Record):
    i2c_bus: int = Field(1, ge=0, strict=True)
    address: Annotated[int, BeforeValidator(_i2c_address)] | None = None


class ModemSettings(Record):
    port: str = Field("/dev/ttyUSB0", min_length=1)
    baud: int = Field(115200, ge=1200, le=460800)
    apn: Annotated[str, Field(max_length=64), AfterValidator(_at_text)] = ""
    user: Annotated[str, Field(max_length=32), AfterValidator(_at_text)] = ""
    password: Annotated[SecretStr, Field(max_length=32), AfterValidator(_at_secret)] = SecretStr("")
    power_pin: Pin | None = None
    power_pulse_level: Literal["low", "high"] = "low"
    power_pulse_s: float = Field(4.0, ge=1.5, le=30)


class DashboardSettings(Record):
    url: BaseUrl
    key: Annotated[SecretStr, AfterValidator(_device_key)]


class ThingSpeakSettings(Record):
    write_key: SecretStr = Field(min_length=1, max_length=32)
    url: BaseUrl = "http://api.thingspeak.com"


class UrlTemplateSettings(Record):
    name: Slug
    url: Annotated[str, Field(max_length=300, repr=False), AfterValidator(_template)]
    success_status: int = Field(200, ge=200, le=399)
    success_body: re.Pattern[str] | None = None


class Settings(Record):
    device: Slug = "box-1"
    machine: Slug = "machine-1"
    data_dir: Path = DEFAULT_PATH.parent
    model: Path | None = None
    microphone: MicrophoneSettings = MicrophoneSettings()
    buttons: ButtonSettings = ButtonSettings()
    display: DisplaySettings = DisplaySettings()
    modem: ModemSettings = ModemSettings()
    dashboard: DashboardSettings | None = None
    thingspeak: ThingSpeakSettings | None = None
    url_template: tuple[UrlTemplateSettings, ...] = ()

    @property
    def model_path(self) -> Path:
        return self.model or self.data_dir / "models" / f"{self.machine}.json"

    @field_validator("url_template", mode="before")
    @classmethod
    def _take_single_brackets(cls, templates: object) -> object:
        return [templates] if isinstance(templates, dict) else templates

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        pins = [self.buttons.next_pin, self.buttons.ok_pin, self.modem.power_pin]
        if len(set(pins)) < len(pins):
            raise ValueError("buttons.next_pin, buttons.ok_pin and modem.power_pin should differ")
        names = [template.name for template in self.url_template]
        if len(set(names)) < len(names):
            raise ValueError("each url_template should have its own name")
        if (self.dashboard or self.thingspeak or self.url_template) and not self.modem.apn:
            raise ValueError("modem.apn is missing: sending needs the APN of the SIM's operator")
        return self


def load_settings(path: Path) -> Settings:
    """Read a settings file. Paths in it count from the file's own folder."""
    content = read_bytes(path, "settings file", _LIMIT_MB, SettingsError)
    try:
        # Lines pasted from a web page bring no-break spaces.
        lines = decode_text(content).replace("\N{NO-BREAK SPACE}", " ").splitlines()
        settings = Settings.model_validate(tomllib.loads("\n".join(lines) + "\n"))
    except ValidationError as error:
        raise SettingsError(
            f"{path}: {describe(error, Settings)}", "Correct the file and start again."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise SettingsError(
            f"{path} is not valid TOML: {error}",
            'Give each key and [section] once, as key = "text" or key = 12, with straight quotes.',
        ) from None
    folder = path.absolute().parent
    model = settings.model and folder / settings.model
    return settings.model_copy(update={"data_dir": folder / settings.data_dir, "model": model})
