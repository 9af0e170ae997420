import logging
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path

import click

from faster_device.simulator.sound.samples import write_samples
from faster_device.studio.app import open_studio
from faster_device.web.serving import LOOPBACK, listen

SAMPLES = partial(write_samples, per_state=6, duration_s=20)


@click.command("studio")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=8070, show_default=True)
@click.option(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder for the workspaces. [default: faster-studio in your home folder]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(port: int, data: Path | None, no_browser: bool) -> None:
    """Label recordings and train models in the browser. Only this computer can reach it.

    \b
    faster studio
    faster studio --data plant-studio --port 8071
    """
    logging.basicConfig(format="%(levelname)s: %(message)s")
    folder = data or Path.home() / "faster-studio"
    with open_studio(folder, SAMPLES) as app:
        server = listen(app, LOOPBACK, port)
        url = f"http://{LOOPBACK}:{server.effective_port}"
        click.echo(f"The studio is at {url}, with its data in {folder}\nStop it with Ctrl-C.")
        if not no_browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()
