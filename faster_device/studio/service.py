"""The service log and the findings, and the states that follow from them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from faster_device.formats.tables.findings import read_findings
from faster_device.formats.tables.service_log import is_typed, of_machines, read_service_log
from faster_device.formats.tables.table import OnNote, Source
from faster_device.records.cycles import cycles
from faster_device.records.machine_list import Machine
from faster_device.records.reading import State
from faster_device.records.types import ServiceEntry
from faster_device.records.validation import list_faults
from faster_device.studio.jobs import Account
from faster_device.studio.store import Shelf, Store
from faster_device.studio.workspace import Logged, Recording, Workspace
from faster_device.text import plural
from faster_device.training.proposals import UNCONFIRMED_WEAR, Proposal, propose

YOU = "you"
_DASHBOARD = "the dashboard"


@dataclass(frozen=True)
class Suggestion:
    recording: Recording
    proposal: Proposal
    is_advised: bool
    """Whether it overrides neither a person's state nor a finding."""

    @property
    def is_change(self) -> bool:
        """A state that the log gave is taken back if the log no longer bears it out."""
        state = self.proposal.state
        return state != self.recording.tags.state and bool(state or self.recording.is_proposed)


def suggestions(workspace: Workspace) -> list[Suggestion]:
    kept = workspace.kept
    proposals = propose((each.tags.recorded_at for each in kept), workspace.entries)
    return [
        Suggestion(
            each,
            proposal,
            (each.is_proposed or not each.tags.state)
            and each.recording_id not in workspace.findings,
        )
        for each, proposal in zip(kept, proposals, strict=True)
    ]


def count_outdated(workspace: Workspace) -> int:
    return sum(each.recording.is_outdated(each.proposal.state) for each in suggestions(workspace))


def why_no_state_4(workspace: Workspace) -> str | None:
    """Explain, if services of unknown outcome are why no recording has or is offered state 4."""
    found = suggestions(workspace)
    states = {state for each in found for state in (each.proposal.state, each.recording.tags.state)}
    if State.SERVICE_NOW in states or not any(
        UNCONFIRMED_WEAR in each.proposal.reason for each in found
    ):
        return None
    return (
        'The service log gives no recording state 4, because its services are left at "Not known". '
        "If a service found the parts worn, add its date again on the Service log page with "
        '"Worn". Then accept the proposals, and train.'
    )


def own_entries(shelf: Shelf, source: Source, on_note: OnNote) -> list[ServiceEntry]:
    machine, now = shelf.machine, datetime.now(UTC)
    names = {each.id: (each.name, each.asset_tag) for each in shelf.load_plant().machines}
    entries = read_service_log(source, machine.id, machine.zone, on_note, now, names=names)
    return of_machines(entries, [machine.id], on_note)


def take_entries(
    shelf: Shelf,
    entries: Sequence[ServiceEntry],
    whole_logs: Mapping[str, Sequence[ServiceEntry]],
    account: Account,
) -> None:
    """`whole_logs` has all that stands in a box's or the dashboard's log, by its name."""
    with shelf.editing() as workspace:
        before = {entry.id for entry in workspace.entries}
        for entry in entries:
            known = workspace.log.get(entry.id, Logged(entry=entry))
            # A box may not have known the time that the dashboard has since filled in.
            workspace.log[entry.id] = known.model_copy(
                update={"entry": entry if entry.happened_at else known.entry}
            )
        for source, whole in whole_logs.items():
            ids = {entry.id for entry in whole}
            for id_, logged in workspace.log.items():
                workspace.log[id_] = _as_seen(logged, source, is_there=id_ in ids)
        after = {entry.id for entry in workspace.entries}
    title = shelf.machine.title
    if after - before:
        account.lines.append(f"{title}: added {plural(len(after - before), 'service event')}.")
    if before - after:
        account.problems.append(
            f"{title}: this log no longer has {plural(len(before - after), 'service event')}, "
            f"of {_days((workspace.log[id_].entry for id_ in before - after), shelf.machine)}, "
            "now taken as undone. If the log was an old one, put them back on the Service log page."
        )
    account.problems += [
        f"{title}: the log has the parts replaced on "
        f"{cycle.end.astimezone(shelf.machine.zone):%Y-%m-%d} as both worn and not worn. "
        "Take out the wrong entry on the Service log page."
        for cycle in cycles(workspace.entries)
        if cycle.end and cycle.is_disputed
    ]


def take_table(
    shelf: Shelf,
    entries: Sequence[ServiceEntry],
    name: str,
    whole_logs: Mapping[str, Sequence[ServiceEntry]],
    account: Account,
) -> None:
    """Typed rows replace those of an earlier table of that `name`, so that they can be corrected.

    Of another name, or with no row in common, it may be a sequel: only its author knows.
    """
    typed = {entry.id: entry for entry in entries if is_typed(entry)}
    has_news = bool(typed.keys() - shelf.load().log.keys())
    if typed:
        _forget_unrelated_table(shelf, name, typed)
    drafts = {name: list(typed.values())} if typed else {}
    take_entries(shelf, entries, {**whole_logs, **drafts}, account)
    machine, standing = shelf.machine, {entry.id: entry for entry in shelf.load().entries}
    if has_news and (others := [e for e in standing.values() if is_typed(e) and e.id not in typed]):
        account.problems.append(
            f"{machine.title}: the log still has {_days(others, machine)} from an earlier table. "
            "If this one corrects that, take out what is wrong on the Service log page."
        )
    if dropped := [entry for entry in typed.values() if entry.id not in standing]:
        account.lines.append(f"{machine.title}: {_days(dropped, machine)} stays taken out.")


def import_spreadsheet(shelf: Shelf, source: Source, account: Account) -> None:
    own = own_entries(shelf, source, account.problems.append)
    take_table(shelf, own, source.name.lower(), {}, account)
    if not account.lines:
        account.lines.append(f"It has no new service event for {shelf.machine.id}.")


def import_dashboard_log(store: Store, source: Source, time_zone: str, account: Account) -> None:
    zone = store.zone_for_new_machine(time_zone)
    entries = read_service_log(source, "", zone, account.problems.append, datetime.now(UTC))
    named = {entry.machine for entry in entries}
    if "" in named:
        account.problems.append(
            "Rows that name no machine were left out. Import those on the machine's own page."
        )
    shelves = {id_: store.shelf_for(id_, time_zone) for id_ in sorted(named - {""})}
    if len(named) > 1:  # The export of one machine, even if empty, says nothing of the others.
        shelves |= {each.id: store.shelf(each) for each in store.load().machines}
    for id_, shelf in shelves.items():
        if (own := [entry for entry in entries if entry.machine == id_]) or shelf.load().log:
            take_entries(shelf, own, {_DASHBOARD: own}, account)
    if not account.lines:
        account.lines.append("The log has no new service event.")


def import_findings(store: Store, source: Source, time_zone: str, account: Account) -> None:
    findings = read_findings(source)
    if not findings:
        account.lines.append("The table has no findings.")
    for id_ in sorted({finding.machine for finding in findings}):
        if not id_:
            account.problems.append("Findings that name no machine were left out.")
            continue
        shelf = store.shelf_for(id_, time_zone)
        with shelf.editing() as workspace:
            workspace.findings |= {
                each.recording_id: each for each in findings if each.machine == id_
            }
        line = f"{shelf.machine.title}: {plural(len(workspace.to_review), 'recording')} to review"
        if unheard := len(workspace.unheard_findings):
            line += f", and {unheard} more once you open a stick with the box's export"
        account.lines.append(f"{line}.")


def _forget_unrelated_table(shelf: Shelf, name: str, ids: Collection[str]) -> None:
    with shelf.editing() as workspace:
        earlier = {id_: each for id_, each in workspace.log.items() if name in each.seen_in}
        if earlier.keys().isdisjoint(ids):
            workspace.log |= {
                id_: each.model_copy(update={"seen_in": tuple(sorted({*each.seen_in} - {name}))})
                for id_, each in earlier.items()
                if name not in each.dropped_by
            }


def _days(entries: Iterable[ServiceEntry], machine: Machine) -> str:
    times = (entry.happened_at for entry in entries)
    days = {f"{when.astimezone(machine.zone):%F}" if when else "an unknown day" for when in times}
    return list_faults(sorted(days))


def _as_seen(logged: Logged, source: str, *, is_there: bool) -> Logged:
    seen_in, dropped_by = set(logged.seen_in), set(logged.dropped_by) - {source}
    if is_there:
        seen_in.add(source)
    elif source in seen_in:
        dropped_by.add(source)
    return Logged(entry=logged.entry, seen_in=sorted(seen_in), dropped_by=sorted(dropped_by))
