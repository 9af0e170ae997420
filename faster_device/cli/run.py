import logging
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from faster_device.appliance.clock import Host
from faster_device.cli.wiring import Platform, assembled_service
from faster_device.errors import FasterError, HardwareError
from faster_device.formats.settings import DEFAULT_PATH, Settings, load_settings
from faster_device.hardware.display import Display
from faster_device.hardware.gpio import load_gpio
from faster_device.hardware.microphone import real_capture_command


@click.command("run")
@click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    default=DEFAULT_PATH,
    show_default=True,
    help="The settings file.",
)
def command(config: Path) -> None:
    """Run the box's service on a Raspberry Pi: buttons, LCD, microphone and modem.

    systemd starts it at boot. Without a Pi, try `faster demo`.
    """
    if sys.platform != "linux":
        raise HardwareError("The service needs Linux on a Raspberry Pi", "Try `faster demo`.")
    from faster_device.appliance.system import may_be_owned, owning_the_box, power_off

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    settings = Settings()
    try:
        settings = load_settings(config)
        with owning_the_box(settings.data_dir):
            _serve(settings, Platform(load_gpio(), Host.linux(), real_capture_command, power_off))
    except FasterError as error:
        # The operator has no terminal, and must not be left with a blank LCD.
        if not may_be_owned(settings.data_dir):
            with suppress(FasterError), closing(Display(settings.display)) as lcd:
                lcd.show((error.brief, "See the log"))
        raise


def _serve(settings: Settings, platform: Platform) -> None:
    with assembled_service(settings, platform) as service:
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: service.stop())
        service.run()
