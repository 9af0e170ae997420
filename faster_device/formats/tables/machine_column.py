"""This module finds which machine each row of a table is about, whatever its headings."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, product

from faster_device.errors import TableError
from faster_device.formats.tables.cells import is_unknown, read_slug
from faster_device.formats.tables.headings import EQUIPMENT_WORDS
from faster_device.formats.tables.table import Column, Row, Table
from faster_device.text import folded, quoted

_KINDS = "mill|fan|pump|blower|compressor|conveyor|crusher|feeder|turbine|generator|mixer|press"
_NUMBERED_MACHINE = re.compile(rf"\b(?i:{_KINDS})[ _#-]*(?:\d+[A-Z]?|[A-Z]|(?<=-)[a-z])(?![^\W_])")
"""This finds `Fan 2`, `Mill #1` and `mill-a`, but not `Shift A` or `Took 6 hours`."""
_EQUIPMENT_HEADING = re.compile(
    rf"({EQUIPMENT_WORDS}|machinery|functional location|{_KINDS}"
    r"|aggregat|[eé]quipement|equipo)"
    r"( (id|no\.?|number|name|tag|code|description))?"
)
_WORD = re.compile(r".*?[^\W\d]{2}")
_BETWEEN_ITEMS = re.compile(r"[,;:/&+()\n]| - | and | und ")
_GIVE_A_COLUMN = (
    "If that column lists machines, head it machine. If not, add a column headed machine, "
    "with the machine's id in every row"
)


class MachineNames:
    """This recognises machines by their ids and their other names, however those are spelt."""

    def __init__(self, sought: Collection[str], names: Mapping[str, Sequence[str]]) -> None:
        """`sought` has the ids that the table is read for, and `names` has other names by id."""
        self.sought = set(sought) - {""}
        self._ids = {*self.sought, *names}
        owners: dict[str, set[str]] = defaultdict(set)
        self._mentions: dict[str, list[re.Pattern[str]]] = defaultdict(list)
        for id_ in self._ids:
            for name in filter(_spelling, (id_, *names.get(id_, ()))):
                owners[_spelling(name)].add(id_)
                if id_ in self.sought:
                    self._mentions[id_].append(_mention_pattern(name))
        # A name that two machines share identifies neither.
        self._by_name = {name: min(ids) for name, ids in owners.items() if len(ids) == 1}

    def id_of(self, cell: str) -> str:
        """This gives the id of the machine that the whole cell names, even of an unknown one."""
        slug = "" if is_unknown(cell) and not cell.isalpha() else read_slug(cell)  # `na` is an id.
        return slug if slug in self._ids else self._by_name.get(_spelling(slug), slug)

    def is_known(self, cell: str) -> bool:
        return self.id_of(cell) in self._ids

    def is_sought(self, cell: str) -> bool:
        return self.id_of(cell) in self.sought

    def is_mentioned(self, id_: str, text: str) -> bool:
        slug = read_slug(text)
        return any(pattern.search(slug) for pattern in self._mentions[id_])

    def mentions_sought(self, text: str) -> bool:
        return any(self.is_mentioned(id_, text) for id_ in self.sought)


def settle_machines(table: Table, typed_rows: Sequence[Row], names: MachineNames) -> None:
    """This fills the rows' machine cells from the column that holds them, or raises if in doubt."""
    rows = [*typed_rows, *table.rows_passed_over]  # One of those may head a machine's section.
    columns = table.columns_of(rows, ["note", "device", "id"])
    has_machine_cells = any(names.id_of(row.cells["machine"]) for row in rows)
    if not has_machine_cells:
        columns += _names_split_in_two(columns, names)
    # A bare number or letter is too often something else to show what a column holds.
    naming = [
        column
        for column in columns
        if column.name != "note"
        and any(names.is_sought(cell) and _WORD.match(cell) for cell in column.cells)
    ]
    if not has_machine_cells:
        if not (naming and _is_clear(naming, names)):
            _refuse_mentions_in_some_rows(table, columns, rows, names)
            _refuse_lists_of_machines(table, columns, names)
            return
        table.headings = {**table.headings, "machine": naming[0].heading}
        for row, cell in zip(rows, naming[0].cells, strict=True):
            row.cells["machine"] = cell
        # That column may name an area, with a machine's own fan and feeder listed under it.
        own_rows = [row for row in rows if names.is_sought(row.cells["machine"])]
        refuse_differing_equipment(table, own_rows)
    _refuse_disagreement(table, naming, rows, names)
    _refuse_types(table, columns, rows, names)
    _refuse_unclear_rows(table, typed_rows, names)


def refuse_differing_equipment(table: Table, rows: Sequence[Row]) -> None:
    """Rows that would count as one machine are refused if a column like `Equipment` parts them."""
    for column in table.columns_of(rows, []):
        is_used = column.heading == table.headings.get("machine")
        is_equipment = not is_used and _EQUIPMENT_HEADING.fullmatch(folded(column.heading))
        if is_equipment and len(different := _different(column.cells)) > 1:
            raise _other_machines(table, column, different, ".")


def _names_split_in_two(columns: list[Column], names: MachineNames) -> list[Column]:
    """This joins neighbouring columns that hold a name between them, as `Mill` and `A` do."""
    joined = []
    for kind, number in pairwise(columns):
        cells = [" ".join(pair) for pair in zip(kind.cells, number.cells, strict=True)]
        has_names = any(map(names.is_sought, cells)) or all(map(_NUMBERED_MACHINE.fullmatch, cells))
        if has_names and all(kind.cells) and all(number.cells):
            joined.append(Column(f"{kind.heading} and {number.heading}", None, cells))
    return joined


def _is_clear(naming: list[Column], names: MachineNames) -> bool:
    """This says whether the columns pick the same rows, by bare names and not by free text."""
    picks = {tuple(map(names.is_sought, column.cells)) for column in naming}
    mentions = (cell for cell in naming[0].cells if names.mentions_sought(cell))
    return len(picks) == 1 and all(map(names.is_known, mentions))


def _refuse_mentions_in_some_rows(
    table: Table, columns: list[Column], rows: list[Row], names: MachineNames
) -> None:
    for column, id_ in product(columns, sorted(names.sought)):
        has_bare_names = id_ in map(names.id_of, column.cells)
        # The heading may be part of the name: `A` under `Mill`, or a tick under `Mill A`.
        counts_blanks = names.is_mentioned(id_, column.heading)
        first_rows: dict[bool, int] = {}
        for row, cell in zip(rows, column.cells, strict=True):
            if has_bare_names and cell:
                first_rows.setdefault(names.id_of(cell) == id_, row.number)
            elif cell:
                is_named = names.is_mentioned(id_, f"{column.heading} {cell}")
                first_rows.setdefault(is_named, row.number)
            elif counts_blanks:
                first_rows.setdefault(False, row.number)
        if len(first_rows) > 1:
            raise TableError(
                f"{table.source} names {id_} under {quoted(column.heading)} in row "
                f"{first_rows[True]}, but row {first_rows[False]} may be about another machine",
                f"{_GIVE_A_COLUMN}.",
            )


def _refuse_lists_of_machines(table: Table, columns: list[Column], names: MachineNames) -> None:
    ending = "." if names.sought else ", or give `faster label` that id with --machine."
    for column in columns:
        if examples := _possible_machines(column, names):
            raise _other_machines(table, column, examples, ending)


def _possible_machines(column: Column, names: MachineNames) -> list[str]:
    """This gives the cells that suggest other machines, in a column that lacks the one sought."""
    cells = _different(column.cells)
    if others := [c for c in cells if names.is_known(c) and not names.is_sought(c)]:
        return list(filter(_WORD.match, others))
    numbered = _different([name for cell in cells for name in _NUMBERED_MACHINE.findall(cell)])
    if _EQUIPMENT_HEADING.fullmatch(folded(column.heading)):
        # `Fan 2` in every row is surely not `mill-a`, but it may well be `m1`.
        is_another = numbered and any(map(_NUMBERED_MACHINE.fullmatch, names.sought))
        if len(cells) > 1 or (is_another and not names.mentions_sought(cells[0])):
            return cells
    if len(numbered) > 1:
        return numbered
    # If nobody has said which machine is sought, the one that is named may be it.
    unnamed = [cell for cell in cells if not _NUMBERED_MACHINE.search(cell)]
    return [*numbered, *unnamed] if numbered and unnamed and not names.sought else []


def _other_machines(table: Table, column: Column, cells: list[str], ending: str) -> TableError:
    return TableError(
        f"{table.source} may be about other machines: it has "
        f"{' and '.join(map(quoted, cells[:2]))} under {quoted(column.heading)}",
        _GIVE_A_COLUMN + ending,
    )


def _refuse_disagreement(
    table: Table, naming: list[Column], rows: list[Row], names: MachineNames
) -> None:
    """A machine column must not take rows that another denies, or miss all that it gives."""
    has_sought = any(names.is_sought(row.cells["machine"]) for row in rows)
    for column in naming:
        for row, cell in zip(rows, column.cells, strict=True):
            given = row.cells["machine"]
            is_taken = names.is_sought(given) or not names.id_of(given)
            is_denied = is_taken and not is_unknown(cell) and not names.mentions_sought(cell)
            if is_denied or (names.is_sought(cell) and not has_sought):
                raise _two_columns(table, column, row, cell)


def _refuse_types(
    table: Table, columns: list[Column], rows: list[Row], names: MachineNames
) -> None:
    """`Mill` is refused as the machine if another column divides it into `Mill A` and `Mill B`."""
    for column in (each for each in columns if each.name != "note"):
        firsts: dict[str, str] = {}
        for row, cell in zip(rows, column.cells, strict=True):
            given = row.cells["machine"]
            if _NUMBERED_MACHINE.fullmatch(cell) and (names.is_sought(given) or not names.sought):
                kind, _, number = read_slug(cell).rpartition("-")
                if kind == read_slug(given) and firsts.setdefault(kind, number) != number:
                    raise _two_columns(table, column, row, cell)


def _two_columns(table: Table, column: Column, row: Row, cell: str) -> TableError:
    return TableError(
        f"{table.source} has two columns that may name the machine: row {row.number} has "
        f"{quoted(row.cells['machine'])} under {quoted(table.headings['machine'])} and "
        f"{quoted(cell)} under {quoted(column.heading)}",
        "Head the right one machine, and delete the other.",
    )


def _refuse_unclear_rows(table: Table, rows: Sequence[Row], names: MachineNames) -> None:
    named = {names.id_of(row.cells["machine"]) for row in (*rows, *table.rows_passed_over)} - {""}
    is_mixed = len(named | names.sought) > 1
    heading = quoted(table.headings["machine"])
    for row in rows:
        cell = row.cells["machine"]
        # A cell that was merged downwards leaves blanks when it is saved as CSV.
        if is_mixed and not names.id_of(cell):
            table.faults.append((row.number, f"it names no machine under {heading}"))
        elif not names.is_known(cell) and any(map(names.is_sought, _BETWEEN_ITEMS.split(cell))):
            fault = f"{quoted(cell)} under {heading} holds more than a name"
            table.faults.append((row.number, fault))
    table.raise_faults("With several machines in a table, each row must name exactly one.")


def _different(texts: list[str]) -> list[str]:
    return list({_spelling(text): text for text in texts if not is_unknown(text)}.values())


def _parts(name: str) -> list[str]:
    return [part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", read_slug(name))]


def _spelling(name: str) -> str:
    """This gives `Pump 01`, `PUMP1` and `pump_1` one spelling, but keeps `1-1` apart from `11`."""
    return "".join(f"{part}." if part.isdigit() else part for part in _parts(name))


def _mention_pattern(name: str) -> re.Pattern[str]:
    """This finds the name in a slug: `Pump 1`, but not `Pump 10`, `Pump 1A` or `Pump 1.2`."""
    parts = (rf"0*{part}(?!\d)" if part.isdigit() else part for part in _parts(name))
    return re.compile(rf"(?<![^\W_]){'[-_]*'.join(parts)}(?![^\W_]|(?<=\d)-\d)")
