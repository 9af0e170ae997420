from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click
from tzlocal import get_localzone

from faster_device.errors import LabelError, OptionError
from faster_device.formats.stick import layout
from faster_device.formats.tables.cells import read_slug
from faster_device.formats.tables.labels import (
    PROPOSED_LABELS,
    LabelRow,
    read_label_rows,
    write_labels,
)
from faster_device.formats.tables.service_log import of_machines, read_service_log
from faster_device.records.reading import State
from faster_device.records.time_zones import read_time_zone
from faster_device.records.times import Precision
from faster_device.text import plural
from faster_device.training.data.recording_times import with_times
from faster_device.training.proposals import UNCONFIRMED_WEAR, with_proposals


@click.command("label")
@click.argument("recordings", type=click.Path(path_type=Path))
@click.argument("service_log", type=click.Path(path_type=Path), required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help=f"A new CSV file to write. [default: {PROPOSED_LABELS} beside the recordings]",
)
@click.option("--machine", metavar="ID", help="Whose entries to use, if the log has several.")
@click.option(
    "--time-zone", metavar="NAME", help="For times that name none. [default: this computer's]"
)
def command(
    recordings: Path,
    service_log: Path | None,
    output: Path | None,
    machine: str | None,
    time_zone: str | None,
) -> None:
    """Propose states from the dates in SERVICE_LOG, as a label table to review.

    RECORDINGS is a table with the columns file and recorded_at, or a folder, whose own service log
    is the default. Times also come from the files' names and metadata. Given states stay.

    \b
    faster label stick/faster/machines/mill-a
    faster label recordings.csv services.xlsx -o labels.csv --time-zone Europe/Podgorica
    """
    folder = recordings if recordings.is_dir() else recordings.parent
    output = output or folder / PROPOSED_LABELS
    if output.suffix.lower() != ".csv":
        raise OptionError(f"{output} would be written as CSV", "End its name with .csv.")
    if output.exists():
        raise OptionError(
            f"{output} exists, and may hold your corrections", "Delete it, or name another with -o."
        )
    if machines := recordings.is_dir() and layout.Stick.at(recordings).machine_folders():
        raise OptionError(
            f"{recordings} is a whole stick",
            f"Name one machine's folder, such as {min(machines.values())}.",
        )
    zone, on_note = _zone(time_zone), partial(click.echo, err=True)
    rows = with_times(read_label_rows(recordings, zone, on_note), zone, on_note)
    if not any(row.recorded_at for row in rows):
        raise LabelError(
            f"No recording in {recordings} has a time",
            "Give a table with a recorded_at column, or keep the recorder's own file names.",
        )
    named = {read_slug(machine)} if machine else {row.machine or "" for row in rows}
    log = service_log or _log_in(folder)
    entries = read_service_log(log, "", zone, on_note, datetime.now(UTC), sought=named)
    # No timeline places a day's work here, so it stays at midnight and its whole day is in doubt.
    entries = [replace(entry, precision=Precision.MOMENT) for entry in entries]
    logged = {entry.machine for entry in entries}
    if "" not in logged and (unlogged := sorted(named - logged - {""})):
        on_note(f"The service log has no entry for {', '.join(unlogged)}. Check the spelling.")
    proposed = with_proposals(
        rows, entries if "" in named else of_machines(entries, named, on_note)
    )
    write_labels(output, proposed)
    _summarise(rows, proposed, output)


def _zone(name: str | None) -> tzinfo:
    try:
        return get_localzone() if name is None else ZoneInfo(read_time_zone(name))
    except ValueError as fault:
        raise click.BadParameter(str(fault), param_hint="--time-zone") from None
    except ZoneInfoNotFoundError:
        raise OptionError(
            "This computer's time zone has no known name", "Give --time-zone."
        ) from None


def _log_in(folder: Path) -> Path:
    if not (path := layout.child(folder, layout.SERVICE_LOG)).exists():
        raise LabelError(
            f"{folder} has no {layout.SERVICE_LOG}, so no service is known",
            "Log the replacement of parts on the box and export again, or name a service log.",
        )
    return path


def _summarise(rows: list[LabelRow], proposed: list[LabelRow], output: Path) -> None:
    new = Counter(after.state for row, after in zip(rows, proposed, strict=True) if not row.state)
    click.echo(f"Wrote {output}, with {plural(len(rows), 'recording')}:")
    for state in State:
        click.echo(f"{new[state]:6} proposed as {state.headline}")
    click.echo(f"{len(rows) - new.total():6} already had a state")
    click.echo(f"{new[None]:6} left blank, each with its reason in the note column")
    is_withheld = any(UNCONFIRMED_WEAR in (row.note or "") for row in proposed if not row.state)
    if is_withheld and all(row.state is not State.SERVICE_NOW for row in proposed):
        click.echo(
            f"No recording has state 4, because the log {UNCONFIRMED_WEAR}. A model would be "
            'unable to say "Service now": write yes under worn for each service that found them so.'
        )
    click.echo("Review it with someone who knows the machine, then give it to `faster train`.")
