import logging
import secrets
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path

import click

from faster_device.files import write_atomically
from faster_device.server.studio.app import create_studio_app, open_studio
from faster_device.server.upgrade.studio_folder import take_in_old_studio
from faster_device.simulator.sound.samples import write_samples
from faster_device.web.serving import LOOPBACK, listen

SAMPLES = partial(write_samples, per_state=6, duration_s=20)


@click.command("studio")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=8070, show_default=True)
@click.option(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder for the studio's data. [default: faster-studio in your home folder]",
)
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def command(port: int, data: Path | None, no_browser: bool) -> None:
    """Label recordings, train models and follow machines in the browser, on this computer only.

    \b
    faster studio
    faster studio --data plant-studio --port 8071
    """
    logging.basicConfig(format="%(levelname)s: %(message)s")
    folder, secret = (data or Path.home() / "faster-studio").expanduser(), secrets.token_hex(24)
    with open_studio(folder) as studio:
        take_in_old_studio(studio)
        server = listen(create_studio_app(studio, secret, SAMPLES), LOOPBACK, port)
        link = f"http://{LOOPBACK}:{server.effective_port}/?token={secret}"
        click.echo(f"The studio is at {link}\nIts data is in {folder}. Stop it with Ctrl-C.")
        if not no_browser and sys.stdout.isatty():
            page = write_opening_page(studio.folder, link).as_uri()
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        with studio.running():
            server.run()


def write_opening_page(folder: Path, link: str) -> Path:
    """Other accounts can read a browser's command line, so the secret goes in a private file."""
    page = (
        f'<meta http-equiv="refresh" content="0; url={link}"><a href="{link}">Open the studio</a>'
    )
    write_atomically(path := folder / "open-studio.html", page.encode(), mode=0o600)
    return path
