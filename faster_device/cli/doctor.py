import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from faster_device.appliance.health.doctor import checks_in_service, failed
from faster_device.appliance.health.probes import Probes, rivals_for
from faster_device.appliance.panel.reports import Check
from faster_device.appliance.sending.link_status import ReportFile
from faster_device.cli.box_options import config_option
from faster_device.errors import FasterError, HardwareError
from faster_device.formats.settings.schema import Settings
from faster_device.formats.settings.toml_file import load_settings
from faster_device.hardware.gpio import load_gpio
from faster_device.hardware.microphone import CaptureChild


@click.command("doctor", epilog="\b\nExample:\n  sudo faster doctor")
@config_option
def command(config: Path) -> None:
    """Check each part of the box, and give the remedy for any fault.

    While the service runs, this reports what the service has seen and touches no part. With the
    service stopped, it tries each part itself, and the modem may take a few minutes.
    The exit status is 1 if anything is wrong.
    """
    if sys.platform != "linux":
        raise HardwareError("The doctor checks a Raspberry Pi", "Run it on the box.")
    is_well = True
    for check in _checks(config):
        is_well &= check.is_ok
        finding = ". ".join(filter(None, [check.brief, check.detail]))
        verdict = click.style(
            "ok   " if check.is_ok else "FAULT", "green" if check.is_ok else "red"
        )
        click.echo(f"{verdict} {check.part:<10}  {finding}")
    sys.exit(0 if is_well else 1)


def _checks(config: Path) -> Iterator[Check]:
    from faster_device.appliance.system import may_be_owned, owning_the_box

    try:
        settings = load_settings(config)
    except FasterError as error:
        # Without them, even the pins and the lock's place would be guesses.
        yield failed("Settings", error)
        return
    if may_be_owned(settings.data_dir):
        yield from _reported(settings)
        return
    yield Check("Service", False, "Not running", "Start it: sudo systemctl restart faster")
    yield Check("Settings", True, settings.device)
    with owning_the_box(settings.data_dir):
        # lgpio creates a pipe here. Under sudo the folder that is left may be closed to this user.
        os.chdir(settings.data_dir)
        yield from Probes(settings, load_gpio, CaptureChild()).run()


def _reported(settings: Settings) -> Iterator[Check]:
    if (report := ReportFile(settings.data_dir).read()) is None:
        yield Check("Service", False, "No report yet", "Try again in a few minutes, with sudo.")
        return
    yield Check("Service", True, "Running")
    yield from checks_in_service(settings, *report)
    if report[0].modem_fault:
        for remedy in rivals_for(settings.modem.port):
            yield Check("Modem port", False, "May be in use", remedy)
