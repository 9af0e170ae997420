"""An imported service log is compared with the entries that the machine has."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path

from sqlalchemy import Connection

from faster_device.formats.tables.service_log import of_machines, read_service_log
from faster_device.formats.tables.table import OnNote
from faster_device.records.machine_list import Machine
from faster_device.records.reading import SLUG_PATTERN
from faster_device.records.times import Precision
from faster_device.records.types import ServiceEntry
from faster_device.server.layout.previews import PreviewLine, storable
from faster_device.server.store import corrections, service_log
from faster_device.server.store.audit import Actor

_NOON = time(12)
_ADD, _RESTORE, _UNDO = "add", "restore", "undo"


def own_entries(
    table: Path, machine: Machine, machines: Iterable[Machine], now: datetime, on_note: OnNote
) -> list[ServiceEntry]:
    names = {each.id: (each.name, each.asset_tag) for each in machines}
    entries = read_service_log(table, machine.id, machine.zone, on_note, now, names=names)
    return of_machines(entries, [machine.id], on_note)


def as_stored(entry: ServiceEntry, machine: Machine, now: datetime) -> ServiceEntry:
    """Work that is known by its day is stored at noon, so that a corrected zone keeps the day."""
    box = entry.device if re.fullmatch(SLUG_PATTERN, entry.device or "") else None
    entry = replace(entry, device=box, note=entry.note and storable(entry.note))
    if not (entry.happened_at and entry.precision is Precision.DAY):
        return entry
    noon = datetime.combine(entry.happened_at.astimezone(machine.zone), _NOON, machine.zone)
    is_this_morning = noon - timedelta(hours=12) <= now < noon
    return replace(entry, happened_at=now if is_this_morning else noon)


class LogImport:
    """New rows are offered as entries. A missing row changes nothing unless a person ticks it."""

    def __init__(
        self,
        connection: Connection,
        machine: Machine,
        machines: Iterable[Machine],
        table: Path,
        now: datetime,
    ) -> None:
        self._machine, self._table_name, self.notes = machine, table.name, list[str]()
        self.changes: dict[PreviewLine, ServiceEntry] = {}
        rows = own_entries(table, machine, machines, now, self.notes.append)
        log = {each.entry.id: each for each in service_log.log_of(connection, machine.id)}
        for row in (as_stored(each, machine, now) for each in rows):
            if not (known := log.get(row.id) or service_log.find(connection, row.id)):
                self._offer(row, _ADD, "", _words(row))
            elif known.is_void and row.id in log:
                self._offer(known.entry, _RESTORE, "Undone", _words(row), "It was undone here")
            elif _differ(row, known.entry):
                self.notes.append(
                    f"The row of {self._when(row)} has the id of an entry that says otherwise. "
                    "To correct that entry, clear the row's id and device, and import it again."
                )
        listed = {row.id for row in rows}
        for entry in service_log.standing(log.values()):
            if entry.device is None and entry.id not in listed:
                self._offer(entry, _UNDO, _words(entry), "Undone", "The table does not have it")

    def apply(self, connection: Connection, ticked: list[PreviewLine], by: Actor) -> None:
        for line in ticked:
            if line.what == _ADD:
                service_log.add(connection, self.changes[line], by)
            else:
                home = self._machine.id if line.what == _RESTORE else None
                why = f"Imported {self._table_name}"
                corrections.add_by_staff(connection, line.about, home, why, by)

    def _offer(
        self, entry: ServiceEntry, what: str, old: str, new: str, doubt: str | None = None
    ) -> None:
        self.changes[PreviewLine(entry.id, self._when(entry), what, old, new, doubt)] = entry

    def _when(self, entry: ServiceEntry) -> str:
        if not entry.happened_at:
            return "an unknown time"
        pattern = "%Y-%m-%d" if entry.precision is Precision.DAY else "%Y-%m-%d %H:%M"
        return entry.happened_at.astimezone(self._machine.zone).strftime(pattern)


def _words(entry: ServiceEntry) -> str:
    worn = {True: "found worn", False: "not worn", None: None}[entry.found_worn]
    return ", ".join(filter(None, [service_log.WORK_WORDS[entry.work], worn, entry.note]))


def _differ(row: ServiceEntry, entry: ServiceEntry) -> bool:
    """A row may have been exported with another moment of the same day."""
    if row.happened_at and entry.happened_at and abs(row.happened_at - entry.happened_at).days:
        return True
    return (row.work, row.found_worn) != (entry.work, entry.found_worn)
