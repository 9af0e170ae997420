"""A stick folder carries the server's settings, models and records to boxes."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from flask import request
from sqlalchemy import select, union

from faster_device.formats.settings.toml_file import write_settings
from faster_device.formats.stick import box_folder
from faster_device.formats.stick.layout import Stick
from faster_device.records.machine_list import ListedBox
from faster_device.server.layout.common import connection, listing, server
from faster_device.server.links import boxes
from faster_device.server.links.stick_records import records_file
from faster_device.server.models import registry
from faster_device.server.store.tables import devices, readings, services


def dashboard_access(box_id: str) -> box_folder.DashboardAccess | None:
    """The address is plain HTTP by default, because the modem has no usable TLS."""
    if server().is_studio:
        return None
    public_url = server().public_url
    usual = f"http://{urlsplit(public_url).hostname}" if public_url else request.root_url
    return (server().box_url or usual).rstrip("/"), boxes.key_of(connection(), box_id)


def for_one_box(stick: Stick, box: ListedBox) -> dict[Path, bytes]:
    settings = box_folder.box_settings(listing().plant, box, dashboard_access(box.id))
    own = {stick.settings(box.id): write_settings(settings)}
    return own | _models(stick, _machines_of(box.id)) | _records(stick, box.id)


def for_all_boxes(stick: Stick, machines: Collection[str]) -> dict[Path, bytes]:
    """The result has these machines' models and every box's records, but no settings or keys."""
    heard_of = union(select(devices.c.id), select(readings.c.device), select(services.c.device))
    files = _models(stick, machines)
    for box_id in filter(None, {*connection().scalars(heard_of), *stick.boxes()}):
        files |= _records(stick, box_id)
    return files


def _machines_of(box_id: str) -> list[str]:
    """A box that the list lacks may measure any machine."""
    plant = listing().plant
    box = plant.box(box_id)
    return [each.id for each in (box_folder.machines_of(plant, box) if box else plant.machines)]


def _models(stick: Stick, machines: Collection[str]) -> dict[Path, bytes]:
    found = registry.files_in_use(connection(), set(machines))
    return {stick.model(machine): content for machine, content in found.items()}


def _records(stick: Stick, box_id: str) -> dict[Path, bytes]:
    return {
        stick.servers_records(box_id): records_file(server(), connection(), _machines_of(box_id))
    }
