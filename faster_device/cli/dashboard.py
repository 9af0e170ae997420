import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.app import create_app
from faster_device.dashboard.database import open_database
from faster_device.web.server import LOOPBACK, listen

_data_option = click.option(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder for the database. [default: faster-dashboard in your home folder]",
)


@click.group("dashboard", invoke_without_command=True)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=8080, show_default=True)
@click.option("--host", default=LOOPBACK, show_default=True, help="0.0.0.0 lets boxes reach it.")
@_data_option
@click.pass_context
def command(ctx: click.Context, port: int, host: str, data: Path | None) -> None:
    """Serve the dashboard, which takes readings from boxes and charts them behind a login.

    \b
    faster dashboard add-user engineer
    faster dashboard add-device box-1
    faster dashboard --host 0.0.0.0
    """
    ctx.obj = data or Path.home() / "faster-dashboard"
    if ctx.invoked_subcommand is not None:
        return
    logging.basicConfig(format="%(levelname)s: %(message)s")
    engine = open_database(ctx.obj)
    server = listen(create_app(engine), host, port)
    port = getattr(server, "effective_port", port)
    click.echo(f"The dashboard is at http://{host}:{port}, with its data in {ctx.obj}")
    if not Accounts(engine).has_users():
        click.echo("Nobody can sign in yet. Run: faster dashboard add-user NAME")
    server.run()


@command.command("add-user")
@click.argument("name")
@_data_option
def add_user(name: str, data: Path | None) -> None:
    """Add a user, or set a new password for one."""
    with _accounts(data) as accounts:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        click.echo(f"{accounts.set_password(name, password).name} can now sign in.")


@command.command("add-device")
@click.argument("device", metavar="ID")
@click.option("--new-key", is_flag=True, help="Replace an existing box's key.")
@_data_option
def add_device(device: str, new_key: bool, data: Path | None) -> None:
    """Register a box, and print the lines for its settings file."""
    with _accounts(data) as accounts:
        key = accounts.add_device(device, replace_key=new_key)
    click.echo("Put these in the box's settings, with this server's address in url:\n", err=True)
    click.echo(
        f'device = "{device}"\n\n[dashboard]\nurl = "http://example.com:8080"\nkey = "{key}"'
    )


@contextmanager
def _accounts(data: Path | None) -> Iterator[Accounts]:
    engine = open_database(data or click.get_current_context().obj)
    try:
        yield Accounts(engine)
    finally:
        engine.dispose()
