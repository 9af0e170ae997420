import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import click

from faster_device.errors import FasterError, printable
from faster_device.files import make_directory
from faster_device.server.accounts.users import Accounts, Role
from faster_device.server.app import create_app
from faster_device.server.links import boxes
from faster_device.server.parts import Server
from faster_device.server.store.audit import COMMAND_LINE, Actor
from faster_device.server.store.database import FILE_NAME, Database, open_database
from faster_device.server.upgrade import backup, studio_folder
from faster_device.text import plural
from faster_device.web.serving import LOOPBACK, listen

_Command = TypeVar("_Command", bound=Callable[..., None])


def _remember(ctx: click.Context, option: click.Parameter, value: Path | str | None) -> None:
    """The value is kept, so that the option may stand before a subcommand or after it."""
    is_typed = ctx.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
    if value:
        ctx.meta[f"--{option.name}" if is_typed else str(option.envvar)] = value


def _place_options(function: _Command) -> _Command:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember, "show_envvar": True}
    data = click.option(
        "--data",
        type=click.Path(path_type=Path, file_okay=False),
        envvar="FASTER_DATA_DIR",
        help="The folder for the recordings and the SQLite database. "
        "[default: faster-dashboard in your home folder]",
        **shared,
    )
    database = click.option(
        "--database",
        metavar="URL",
        envvar="FASTER_DATABASE",
        help="Use PostgreSQL in place of SQLite: postgresql://user:password@host/database",
        **shared,
    )
    return data(database(function))


def _folder() -> Path:
    given = click.get_current_context().meta
    usual = given.get("FASTER_DATA_DIR", Path.home() / "faster-dashboard")
    return Path(given.get("--data", usual)).expanduser()


def _place() -> Path | str:
    """The result is a PostgreSQL URL or the folder. Typing `--data` outranks the URL's variable."""
    given = click.get_current_context().meta
    usual_url = None if "--data" in given else given.get("FASTER_DATABASE")
    return given.get("--database", usual_url) or _folder()


def _where() -> str:
    """Commands name the place, because one that is given the wrong one makes a dashboard there."""
    return str(_folder()) if isinstance(_place(), Path) else f"PostgreSQL and {_folder()}"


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
        make_directory(_folder(), mode=0o700)
        dashboard = Server(database, _folder(), public_url, box_url)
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
    """Save a dashboard or a studio to one new file, with its recordings, running or not.

    \b
    faster dashboard backup monday.sqlite3
    """
    with _existing_database() as database:
        missing = backup.back_up(database, _folder(), file)
    click.echo(f"Saved {file}. It holds the boxes' keys, so keep it private.")
    _name_missing(missing)
    if missing:
        raise FasterError(
            f"The backup lacks {plural(len(missing), 'sound file')}",
            "Check --data. Put the files back, or delete their recordings.",
        )


@command.command("restore")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@_place_options
def restore(file: Path) -> None:
    """Fill a new folder or an empty database from a backup.

    \b
    faster dashboard restore monday.sqlite3 --data restored
    """
    with open_database(_place()) as database:
        missing = backup.restore(file, database, _folder())
    click.echo(f"Restored {file} into {_where()}.")
    _name_missing(missing)


@command.command("join")
@click.argument("studio", metavar="STUDIO_FOLDER", type=click.Path(path_type=Path, file_okay=False))
@_place_options
def join(studio: Path) -> None:
    """Add a studio's machines, log, recordings, labels and models to this dashboard.

    The studio's folder stays usable, and it is safe to run this again.

    \b
    faster dashboard join faster-studio
    """
    with _existing_database() as database:
        added, missing = studio_folder.join(studio, Server(database, _folder()))
    counts = "\n  ".join(f"{name}: {count:,}" for name, count in added.items() if count)
    click.echo(f"Added to the dashboard in {_where()}:\n  {counts or 'nothing new'}")
    _name_missing(missing)


def _name_missing(paths: list[Path]) -> None:
    for path in paths:
        click.echo(printable(f"Missing: {path}"), err=True)


def _existing_database() -> Database:
    """A mistyped folder must not give an empty backup that passes for a good one."""
    if isinstance(place := _place(), Path) and not (place / FILE_NAME).exists():
        raise FasterError(f"There is no dashboard in {place}", "Name its folder with --data.")
    return open_database(place)
