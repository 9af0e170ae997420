import logging
import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from faster_device.appliance.assembly import Platform, assembled
from faster_device.appliance.card.settings_file import SettingsFile
from faster_device.appliance.loop import Loop
from faster_device.appliance.storage.clock import Host
from faster_device.cli.box_options import config_option
from faster_device.errors import FasterError, HardwareError
from faster_device.files import free_bytes
from faster_device.formats.settings.schema import Settings
from faster_device.hardware import board
from faster_device.hardware.display import Display
from faster_device.hardware.gpio import load_gpio
from faster_device.hardware.microphone import CaptureChild
from faster_device.hardware.usb_stick import UsbStick


@click.command("run")
@config_option
def command(config: Path) -> None:
    """Run the box's service on a Raspberry Pi: buttons, LCD, microphone and modem.

    systemd starts it at boot. Without a Pi, try `faster demo`. It ends when its settings
    change, and systemd starts it again.

    \b
    Example:
      faster run --config /var/lib/faster/faster.toml
    """
    if sys.platform != "linux":
        raise HardwareError("The service needs Linux on a Raspberry Pi", "Try `faster demo`.")
    from faster_device.appliance import system

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    settings = Settings()
    try:
        file = SettingsFile(config)
        settings = file.running
        with system.owning_the_box(settings.data_dir):
            platform = Platform(
                load_gpio(),
                Host.linux(),
                CaptureChild(),
                system.power_off,
                partial(free_bytes, settings.data_dir),
                UsbStick(settings.stick_dir, settings.data_dir),
                board.is_under_voltage,
                board.serial_number(),
            )
            serve(file, platform, system.watchdog_notifier())
    except FasterError as error:
        # The operator has no terminal, and must not be left with a blank LCD.
        if not system.may_be_owned(settings.data_dir):
            with suppress(FasterError), closing(Display(settings.display)) as lcd:
                lcd.show((error.brief, "See the log"))
        raise


def serve(file: SettingsFile, platform: Platform, notify: Callable[[str], None]) -> None:
    with assembled(file, platform) as parts:
        loop = Loop(parts, notify)
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: loop.stop())
        if loop.run():
            logging.info("Ending, for systemd to start the service with its new settings or store.")
