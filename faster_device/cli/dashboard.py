import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import click

from faster_device.errors import FasterError
from faster_device.server.accounts.users import Accounts, Role
from faster_device.server.app import create_app
from faster_device.server.links import boxes
from faster_device.server.parts import Server
from faster_device.server.store import backup
from faster_device.server.store.audit import COMMAND_LINE, Actor
from faster_device.server.store.database import FILE_NAME, Database, open_database
from faster_device.web.serving import LOOPBACK, listen

_Command = TypeVar("_Command", bound=Callable[..., None])


def _remember(ctx: click.Context, option: click.Parameter, value: Path | str | None) -> None:
    """So that the option may stand before a subcommand or after it."""
    if (
        value
        and ctx.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
    ):
        ctx.meta["place"] = value
    elif value:
        ctx.meta.setdefault("place", value)


def _place_options(function: _Command) -> _Command:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    data = click.option(
        "--data",
        type=click.Path(path_type=Path, file_okay=False),
        help="The folder for the SQLite database. [default: faster-dashboard in your home folder]",
        **shared,
    )
    database = click.option(
        "--database",
        metavar="URL",
        envvar="FASTER_DATABASE",
        show_envvar=True,
        help="Use PostgreSQL instead: postgresql://user:password@host/database",
        **shared,
    )
    return data(database(function))


def _place() -> Path | str:
    place: Path | str = click.get_current_context().meta.get(
        "place", Path.home() / "faster-dashboard"
    )
    return place


def _where() -> Path | str:
    """The place without its password. A command given the wrong one makes a new dashboard there."""
    return place if isinstance(place := _place(), Path) else "PostgreSQL"


def _address(_ctx: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url is None:
        return None
    try:
        parts = urlsplit(url := url.rstrip("/"))
        if parts.scheme in ("http", "https") and parts.hostname and url.endswith(parts.netloc):
            return url
    except ValueError:
        pass
    raise click.BadParameter("write it like https://faster.example.com, with no path.")


@click.group("dashboard", invoke_without_command=True)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=8080, show_default=True)
@click.option("--host", default=LOOPBACK, show_default=True, help="0.0.0.0 opens it to a network.")
@click.option(
    "--public-url",
    metavar="URL",
    envvar="FASTER_PUBLIC_URL",
    show_envvar=True,
    callback=_address,
    help="Where browsers reach it. With https, a proxy on this server is trusted.",
)
@click.option(
    "--box-url",
    metavar="URL",
    envvar="FASTER_BOX_URL",
    show_envvar=True,
    callback=_address,
    help="Where boxes reach it. [default: the same host, by plain HTTP]",
)
@_place_options
@click.pass_context
def command(
    ctx: click.Context, port: int, host: str, public_url: str | None, box_url: str | None
) -> None:
    """Serve the dashboard, which tells staff which machine needs work, and by when.

    The first start prints a link at which you set up the first admin.

    \b
    faster dashboard
    faster dashboard --public-url https://faster.example.com
    faster dashboard backup monday.sqlite3
    """
    if ctx.invoked_subcommand is not None:
        return
    logging.basicConfig(format="%(levelname)s: %(message)s")
    with open_database(_place()) as database:
        folder = place if isinstance(place := _place(), Path) else Path.home() / "faster-dashboard"
        dashboard = Server(database, folder, public_url, box_url)
        server = listen(create_app(dashboard), host, port, has_proxy=dashboard.is_https)
        local_url = f"http://{host}:{getattr(server, 'effective_port', port)}"
        click.echo(f"The dashboard is at {local_url}, with its data in {_where()}")
        if secret := dashboard.accounts.first_admin_link():
            click.echo(f"Set up the first admin at {public_url or local_url}/password/{secret}")
        with dashboard.running():
            server.run()


@command.command("add-user")
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    help="[default: admin for the first user, then viewer]",
)
@_place_options
def add_user(name: str, role: str | None) -> None:
    """Add a user, or set a new password for one.

    \b
    faster dashboard add-user engineer --role admin
    """
    with open_database(_place()) as database:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        by = Actor(COMMAND_LINE, database.now())
        user = Accounts(database).set_password(name, password, by, Role(role) if role else None)
    click.echo(f"{user.name} can now sign in to the dashboard in {_where()}, as {user.role}.")


@command.command("add-device")
@click.argument("device", metavar="ID")
@click.option("--new-key", is_flag=True, help="Replace an existing box's key.")
@_place_options
def add_device(device: str, new_key: bool) -> None:
    """Register a box whose settings you write by hand, and print their lines.

    \b
    faster dashboard add-device box-1
    """
    with open_database(_place()) as database, database.writing() as connection:
        is_known = boxes.is_known(connection, device)
        if is_known and not new_key:
            raise FasterError(
                f"The device {device} exists",
                "Choose another id, or pass --new-key to stop its old key working.",
            )
        if new_key and not is_known:
            raise FasterError(f"There is no device {device}", "Check the id's spelling.")
        key = boxes.issue_key(connection, device, Actor(COMMAND_LINE, database.now()))
    click.echo(f"The dashboard in {_where()} has a key for {device}.", err=True)
    click.echo("Put these in the box's settings, with this server's address in url:\n", err=True)
    click.echo(
        f'device = "{device}"\n\n[dashboard]\nurl = "http://example.com:8080"\nkey = "{key}"'
    )


@command.command("backup")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@_place_options
def back_up(file: Path) -> None:
    """Save everything to one new file, while the server runs or not.

    \b
    faster dashboard backup monday.sqlite3
    """
    with _existing_database() as database:
        backup.back_up(database, file)
    click.echo(f"Saved {file}. It holds the boxes' keys, so keep it private.")


@command.command("restore")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@_place_options
def restore(file: Path) -> None:
    """Fill a new folder or an empty database from a backup.

    \b
    faster dashboard restore monday.sqlite3 --data restored
    """
    with open_database(_place()) as database:
        backup.restore(file, database)
    click.echo(f"Restored {file} into {_where()}.")


def _existing_database() -> Database:
    """A mistyped folder must not give an empty backup that passes for a good one."""
    if isinstance(place := _place(), Path) and not (place / FILE_NAME).exists():
        raise FasterError(f"There is no dashboard in {place}", "Name its folder with --data.")
    return open_database(place)
