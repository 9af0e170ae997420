"""The machine list is kept as one document so that every edit is checked as a whole."""

import secrets
from collections.abc import Callable
from functools import cached_property

from sqlalchemy import Connection, delete, insert, select, update

from faster_device.records.machine_list import Machine, MachineList, read_machine_list, usual_zone
from faster_device.records.reading import new_id
from faster_device.server.alarms import alarms
from faster_device.server.links import boxes
from faster_device.server.machines.list_changes import changes
from faster_device.server.store import audit
from faster_device.server.store.audit import Actor
from faster_device.server.store.changes import mark_boxes_changed, mark_changed, take
from faster_device.server.store.database import Database
from faster_device.server.store.tables import site, summaries


class Listing:
    """A listing is one revision of the list, with what pages look up in it."""

    def __init__(self, revision: str, plant: MachineList) -> None:
        self.revision, self.plant = revision, plant

    @cached_property
    def machines(self) -> dict[str, Machine]:
        return {machine.id: machine for machine in self.plant.machines}

    @cached_property
    def usual_zone(self) -> str:
        return usual_zone(self.plant.machines)


class MachineListStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listing = Listing("", MachineList())
        with database.writing() as connection:
            if not (key := connection.scalar(select(site.c.session_key))):
                key = secrets.token_hex(32)
                connection.execute(insert(site).values(session_key=key, **_columns(MachineList())))
        self.session_key: str = key

    def listing(self, connection: Connection) -> Listing:
        """The list is read again only when this process or another has changed it."""
        listing = self._listing
        newer = select(site.c.plant_revision, site.c.plant)
        if row := connection.execute(
            newer.where(site.c.plant_revision != listing.revision)
        ).first():
            listing = self._listing = Listing(row.plant_revision, read_machine_list(row.plant))
        return listing

    def edit(self, change: Callable[[MachineList], MachineList], by: Actor) -> None:
        """A new box gets a key. A removed box loses its key, and a removed machine nothing."""
        with self._database.writing() as connection:
            old = self.listing(connection)
            new = Listing("", change(old.plant))
            if new.plant == old.plant:
                return
            connection.execute(update(site).values(_columns(new.plant)))
            for each in changes(old.plant, new.plant):
                about = each.name if each.kind == "machine" else None
                audit.record(connection, by, str(each), machine=about)
            was, now = ({box.id for box in each.plant.boxes} for each in (old, new))
            for box in now - was:
                if boxes.key_of(connection, box) is None:
                    boxes.issue_key(connection, box, by)
            for box in was - now:
                boxes.revoke_key(connection, box, by, "It was removed from the list")
            for machine in old.machines.keys() - new.machines.keys():
                connection.execute(delete(summaries).where(summaries.c.machine == machine))
                take(connection, machine)
            for before, after in _renamed_routes(old.plant, new.plant):
                alarms.rename_route(connection, before, after)
            mark_boxes_changed(connection)
            # A machine's zone says where the days of its log begin.
            zones = {(each.id, each.time_zone) for each in new.plant.machines}
            zones -= {(each.id, each.time_zone) for each in old.plant.machines}
            mark_changed(connection, (machine for machine, _ in zones))


def _renamed_routes(old: MachineList, new: MachineList) -> list[tuple[str, str]]:
    """A route has no id, but one that is renamed keeps its place in the list."""
    return [
        (before.name, after.name)
        for before, after in zip(old.routes, new.routes, strict=False)
        if before.name != after.name
        and before.name not in {route.name for route in new.routes}
        and after.name not in {route.name for route in old.routes}
    ]


def _columns(plant: MachineList) -> dict[str, str]:
    return {"plant_revision": new_id(), "plant": plant.model_dump_json()}
