"""The commands that run on a box share these options."""

from pathlib import Path

import click

from faster_device.formats.settings.schema import DEFAULT_PATH

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    default=DEFAULT_PATH,
    show_default=True,
    help="The box's settings file.",
)
