"""The machine sheet is a spreadsheet of machines and routes, with one row per machine."""

import math
import re
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from typing import Any

from faster_device.errors import SettingsError, TableError
from faster_device.formats.tables.cells import read_slug
from faster_device.formats.tables.fact_cells import FACT_COLUMNS, facts_of, read_facts
from faster_device.formats.tables.headings import EQUIPMENT_WORDS, Headings
from faster_device.formats.tables.intervals import interval_words, read_interval_h
from faster_device.formats.tables.table import (
    NoHeaderError,
    OnNote,
    Row,
    Source,
    Table,
    read_table,
    to_csv,
)
from faster_device.records.machine_list import (
    MOST_MACHINES,
    Machine,
    MachineList,
    Route,
    make,
    usual_zone,
)
from faster_device.records.reading import SLUG_PATTERN, SLUG_RULE
from faster_device.text import folded, quoted

_COLUMNS = {
    "id": ["machine id", "machine"],
    "name": ["machine name"],
    "asset_tag": ["tag", "asset", "asset no", "asset number"],
    "site": ["location"],
    "time_zone": [],
    "interval": ["every"],
    "interval_days": ["interval d", "every days"],
    "interval_hours": ["interval h", "every hours"],
    "route": ["routes"],
    "stop": ["stops"],
    **FACT_COLUMNS,
}
# Beside a column of ids, the one headed "machine" holds the names.
_COLUMNS_BESIDE_IDS = _COLUMNS | {"id": ["machine id"], "name": ["machine name", "machine"]}
_NAME_HEADINGS = Headings({"name": _COLUMNS_BESIDE_IDS["name"]})
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")
_MAY_HOLD_NAMES = re.compile(
    r"((machine|equipment|asset) )?(description|designation|title|name)|"
    rf"{EQUIPMENT_WORDS}|bezeichnung|naziv|nom|nombre"
)
_SUM_ROWS = {"total", "sum"}
_INTERVAL_UNITS = {"interval": "", "interval_days": "days", "interval_hours": "hours"}

_Stops = dict[str, int | None]
"""Each of a machine's routes maps to its place on that route, if one is given."""


def plant_to_csv(plant: MachineList) -> bytes:
    stops: dict[str, _Stops] = defaultdict(dict)
    for route in plant.routes:
        for stop, id_ in enumerate(route.machines, start=1):
            stops[id_][route.name] = stop
    facts = facts_of(Machine(id="any"))
    return to_csv(
        ["id", "name", "asset_tag", "site", "time_zone", "interval", "route", "stop", *facts],
        (
            [
                *(each.id, each.name, each.asset_tag, each.site, each.time_zone),
                interval_words(each.interval_h),
                "; ".join(stops[each.id]),
                "; ".join(map(str, stops[each.id].values())),
                *facts_of(each).values(),
            ]
            for each in plant.machines
        ),
    )


def with_sheet(plant: MachineList, source: Source, on_note: OnNote | None = None) -> MachineList:
    """This adds and updates a sheet's machines. What it has no row or column for stays as it is."""
    table = _read(source)
    machines = {machine.id: machine for machine in plant.machines}
    named: dict[str, list[str]] = defaultdict(list)
    for machine in plant.machines:
        named[folded(machine.title)].append(machine.id)
    unzoned = set()
    first_rows: dict[str, Row] = {}
    stops: dict[str, _Stops] = {}
    for row in table.rows:
        id_: str | None = None
        interval: dict[str, float | None] = {}
        own_stops: _Stops = {}
        with table.checking(row):
            id_ = _id(row, machines, named)
        if id_ in _SUM_ROWS and id_ not in machines:
            continue
        with table.checking(row):
            interval = _interval(row, table)
        with table.checking(row):
            own_stops = _stops(row)
        if id_ is None:
            continue
        with table.checking(row):
            _check_repeat(id_, first_rows.setdefault(id_, row), row, table)
            machines[id_] = _machine(id_, row, table, machines.get(id_), interval)
        if not row.cells["time_zone"]:
            unzoned.add(id_)
        if "route" in table.columns:
            stops[id_] = own_stops
    table.raise_faults()
    named_ids = {machine.id for machine in plant.machines if machine.name}
    _refuse_lost_names(table, [row for id_, row in first_rows.items() if id_ not in named_ids])
    table.tell(on_note)
    unzoned -= {machine.id for machine in plant.machines}
    zone = usual_zone(each for each in machines.values() if each.id not in unzoned)
    machines |= {id_: machines[id_].model_copy(update={"time_zone": zone}) for id_ in unzoned}
    return plant.changed(machines=machines.values(), routes=_routes(plant, stops))


def _read(source: Source) -> Table:
    table = _read_by_id_or_name(source)
    for heading, cells in table.ignored.items():
        if _NAME_HEADINGS.column_of(heading) and "name" not in table.columns:
            table = read_table(source, _COLUMNS_BESIDE_IDS, ["id"])
            break
        if _NAME_HEADINGS.column_of(heading):
            table.faults += [
                (row.number, f"its name is empty, but {quoted(heading)} has {quoted(cell)}")
                for row, cell in zip(table.rows, cells, strict=True)
                if cell and not row.cells["name"]
            ]
    if len(table.rows) > MOST_MACHINES:
        raise TableError(f"{source} lists over {MOST_MACHINES:,} machines", "List fewer.")
    if not table.rows and not table.faults:
        raise TableError(f"{source} lists no machines", "Add a row for each machine.")
    return table


def _read_by_id_or_name(source: Source) -> Table:
    for required in ("id", "name"):
        with suppress(NoHeaderError):
            return read_table(source, _COLUMNS, [required])
    raise TableError(
        f"{source} has no column headed id, name or machine",
        "Put the heading name above the machines' names, and id above any codes.",
    )


def _id(row: Row, known: Container[str], named: dict[str, list[str]]) -> str:
    typed = row.cells["id"]
    # People fill a column headed "machine" with names as often as with ids.
    if typed and (read_slug(typed) in known or row.cells["name"] or folded(typed) not in named):
        return read_slug(typed)
    if not (name := typed or row.cells["name"]):
        raise ValueError("it has neither an id nor a name")
    if len(ids := named.get(folded(name), [read_slug(name)])) > 1:
        raise ValueError(f"{' and '.join(ids)} are both named {quoted(name)}, so give the id")
    if not (typed or re.fullmatch(SLUG_PATTERN, ids[0])):
        raise ValueError(
            f"the name {quoted(name)} is too long or has the wrong letters to serve as an id, "
            f"so it needs an id column beside it, with {SLUG_RULE}"
        )
    return ids[0]


def _check_repeat(id_: str, first: Row, row: Row, table: Table) -> None:
    """Two rows with one id may be two machines, unless they are alike in every column."""
    if row is first:
        return
    for column in table.columns_of([first, row], table.columns):
        if column.cells[0] != column.cells[1]:
            remedy = (
                "give a machine one row, with ; between its routes"
                if column.name in ("route", "stop")
                else "give each machine its own id, in a column headed id"
            )
            raise ValueError(
                f"the id {id_} is also in row {first.number}, which differs under "
                f"{quoted(column.heading)}: {remedy}"
            )


def _refuse_lost_names(table: Table, rows: list[Row]) -> None:
    """This refuses to list machines by codes alone if another column seems to hold their names."""
    ids = [row.cells["id"] for row in rows]
    is_headed_machine = folded(table.headings.get("id", "")) == "machine"
    if "name" in table.columns or (is_headed_machine and any(map(_WORD.search, ids))):
        return
    for column in table.columns_of(rows, ["asset_tag"]):
        worded = list(filter(_WORD.search, column.cells))
        if _MAY_HOLD_NAMES.fullmatch(folded(column.heading)) and 2 * len(worded) > len(rows):
            raise TableError(
                f"{table.source} has no name column, but {quoted(column.heading)} may hold the "
                f"machines' names, such as {quoted(worded[0])}",
                "If it does, head it name. If not, add a column headed name, and fill it in.",
            )


def _machine(
    id_: str, row: Row, table: Table, old: Machine | None, interval: dict[str, float | None]
) -> Machine:
    fields: dict[str, Any] = dict(old) if old else {"id": id_, "time_zone": "UTC"}
    if not old and row.cells["id"] != id_:
        fields["name"] = row.cells["id"]
    fields |= {name: row.cells[name] for name in table.columns & {"name", "asset_tag", "site"}}
    fields["time_zone"] = row.cells["time_zone"] or fields["time_zone"]
    if facts := {name: row.cells[name] for name in table.columns & FACT_COLUMNS.keys()}:
        fields |= read_facts(facts, old, table.headings)
    try:
        return make(Machine, fields | interval)
    except SettingsError as error:
        raise ValueError(error.cause[0].lower() + error.cause[1:]) from None


def _interval(row: Row, table: Table) -> dict[str, float | None]:
    """This gives the machine's field, if the sheet has a column for it."""
    columns = table.columns & _INTERVAL_UNITS.keys()
    given = {read_interval_h(row.cells[name], _INTERVAL_UNITS[name]) for name in columns}
    if len(given := given - {None}) > 1:
        raise ValueError("it has two different intervals")
    return {"interval_h": next(iter(given), None)} if columns else {}


def _stops(row: Row) -> _Stops:
    try:
        names = [make(Route, {"name": name}).name for name in _listed(row.cells["route"])]
    except SettingsError as error:
        raise ValueError(f"the route's {error.cause.lower()}") from None
    if not (places := _listed(row.cells["stop"])) or not names:
        return dict.fromkeys(names)
    numbers = [re.fullmatch(r"(\d{1,6})([.,]0{0,2})?", place) for place in places]
    if len(places) != len(names) or not all(numbers):
        raise ValueError(f"the stop {quoted(row.cells['stop'])} should be one number per route")
    return {name: int(number[1]) for name, number in zip(names, numbers, strict=True) if number}


def _listed(cell: str) -> list[str]:
    return [part.strip() for part in cell.split(";") if part.strip()]


def _routes(plant: MachineList, stops: dict[str, _Stops]) -> list[Route]:
    """Machines go by their stops. Without stops a whole route goes by the order of the rows."""
    routes = {folded(route.name): route for route in plant.routes}
    listed: dict[str, dict[str, int | None]] = defaultdict(dict)
    for id_, own in stops.items():
        for name, stop in own.items():
            key = folded(name) if folded(name) in routes else folded(name.rstrip(".") or name)
            routes.setdefault(key, Route(name=name))
            listed[key][id_] = stop
    result = []
    for key, route in routes.items():
        is_whole = all(id_ in stops for id_ in route.machines)
        old = {} if is_whole else {id_: at for at, id_ in enumerate(route.machines, start=1)}
        places = {id_: stop or old.get(id_, math.inf) for id_, stop in listed[key].items()}
        places |= {id_: at for id_, at in old.items() if id_ not in stops}
        result.append(
            Route(name=route.name, machines=tuple(sorted(places, key=places.__getitem__)))
        )
    return result
