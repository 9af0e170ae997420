"""These commands do the menu's stick jobs. They touch no hardware, so the service runs on."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from faster_device.appliance.card.box import Box, open_box
from faster_device.appliance.card.history import history_lines
from faster_device.appliance.card.settings_file import SettingsFile
from faster_device.appliance.panel.reports import TransferReport
from faster_device.appliance.panel.signals import Copying, TakeModel
from faster_device.appliance.storage.clock import Host
from faster_device.appliance.transfer.backup import back_up, restore
from faster_device.appliance.transfer.exporting import export
from faster_device.appliance.transfer.importing import import_from, take_model
from faster_device.appliance.transfer.session import mounted_for, transfer_session
from faster_device.cli.box_options import config_option
from faster_device.errors import HardwareError, OptionError, StorageError
from faster_device.files import free_bytes, make_directory
from faster_device.formats.stick.layout import Stick
from faster_device.hardware import board
from faster_device.hardware.usb_stick import UsbStick

_folder = click.argument("folder", type=click.Path(path_type=Path, file_okay=False), required=False)
_as_box = click.option(
    "--as", "device", help="Which box a new one is, if the stick is for several."
)


@click.group("box")
def command() -> None:
    """Export from this box, import to it, back it up or restore it, while its service runs.

    FOLDER stands for the USB stick, and by default is the one that is plugged in. A copy on the
    box's own card or in its memory, as in /tmp, does not count as exported.

    \b
    Examples:
      sudo faster box export
      sudo faster box import /tmp/from-studio
      sudo faster box history --machine mill-a > mill-a.csv
    """


@command.command("export")
@_folder
@config_option
def export_command(folder: Path | None, config: Path) -> None:
    """Copy out recordings, label tables, readings and models, but no keys.

    \b
    sudo faster box export
    sudo faster box export /tmp/for-studio
    """
    _transfer(config, folder, partial(export, on_copy=_show), is_written=True)


@command.command("import")
@_folder
@_as_box
@config_option
def import_command(folder: Path | None, device: str | None, config: Path) -> None:
    """Take in models, settings and records, keeping the previous models and settings.

    The keys and PINs that the box takes are removed from FOLDER.

    \b
    sudo faster box import
    sudo faster box import /tmp/from-studio --as box-2
    """
    _transfer(config, folder, partial(import_from, device=device))


@command.command("backup")
@_folder
@config_option
def backup_command(folder: Path | None, config: Path) -> None:
    """Export, and add all else that a new card needs but its dashboard key.

    \b
    sudo faster box backup
    """
    _transfer(config, folder, partial(back_up, on_copy=_show), is_written=True)


@command.command("restore")
@_folder
@_as_box
@config_option
def restore_command(folder: Path | None, device: str | None, config: Path) -> None:
    """Add a backup to this card. Nothing on the card is replaced.

    \b
    sudo faster box restore
    sudo faster box restore /tmp/old-card --as box-2
    """
    work = partial(restore, serial_number=board.serial_number(), on_copy=_show, device=device)
    _transfer(config, folder, work)


@command.command("use-model")
@click.argument("machine")
@click.argument("model", type=click.Path(path_type=Path))
@config_option
def use_model_command(machine: str, model: Path, config: Path) -> None:
    """Check a model file and make it a machine's, keeping the previous one.

    \b
    sudo faster box use-model mill-a /tmp/mill-a.json
    """
    with _opened(config) as box:
        _require_machine(box, machine)
        with mounted_for(box, _driver(box), model):
            take_model(box, TakeModel(machine, model), report := TransferReport("Imported 1"))
    _print(report)


@command.command("history")
@click.option("--machine", help="Only this machine's readings.")
@config_option
def history_command(machine: str | None, config: Path) -> None:
    """Print every reading as CSV.

    \b
    sudo faster box history --machine mill-a > mill-a.csv
    """
    with _opened(config) as box:
        if machine and not box.store.latest(machine, 1):
            _require_machine(box, machine)
        lines = history_lines(box, machine)
        sys.stdout.buffer.writelines(line.encode() for line in lines)
        sys.stdout.flush()


@contextmanager
def _opened(config: Path) -> Iterator[Box]:
    if sys.platform != "linux":
        raise HardwareError("This is no box", "Run the command on the box's Raspberry Pi.")
    settings = SettingsFile(config)
    make_directory(folder := settings.running.data_dir)
    if folder.stat().st_uid != os.geteuid():
        # Files left by root would lock the service out of its own store.
        raise StorageError(
            f"{folder} belongs to the user {folder.owner()}",
            f"Put `sudo -u {folder.owner()}` before the command.",
        )
    with open_box(settings, Host.linux(), partial(free_bytes, folder)) as box:
        yield box


def _require_machine(box: Box, machine: str) -> None:
    if machine not in (machines := [each.id for each in box.settings.running.machines]):
        raise OptionError(f"This box has no machine {machine}", f"It has {', '.join(machines)}.")


def _driver(box: Box) -> UsbStick:
    return UsbStick(box.settings.running.stick_dir, box.settings.running.data_dir)


def _transfer(
    config: Path,
    folder: Path | None,
    work: Callable[[Box, Stick, TransferReport], None],
    *,
    is_written: bool = False,
) -> None:
    folder = folder and folder.absolute()
    with _opened(config) as box, transfer_session(box, _driver(box), folder) as (stick, report):
        if folder and not (is_written or folder.is_dir()):
            raise StorageError(f"There is no folder {folder}", "Check its path.")
        work(box, stick, report)
    _print(report)
    if report.is_off_card:
        click.echo("The stick is safe to remove.")
    if report.problems:
        sys.exit(1)


def _show(progress: Copying) -> bool:
    if sys.stderr.isatty():
        click.echo(f"Copying {progress.done + 1} of {progress.total}\r", nl=False, err=True)
    return True


def _print(report: TransferReport) -> None:
    for line in report.lines:
        click.echo(line.text, err=line.is_problem)
    click.echo(
        f"{report.headline}; {len(report.problems)} failed."
        if report.problems
        else f"{report.headline}."
    )
