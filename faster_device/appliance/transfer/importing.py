"""Import from a stick. Each file is validated before it replaces anything."""

from functools import partial
from pathlib import Path

from faster_device.analysis.judging.model import load_model
from faster_device.appliance.panel.signals import TakeModel
from faster_device.appliance.storage.box import Box
from faster_device.appliance.transfer.backed_up_settings import (
    ask_for_missing_secrets,
    take_sealed_secrets,
)
from faster_device.appliance.transfer.common import (
    Line,
    Report,
    blaming_the_stick,
    chosen_box,
    lineage_of,
)
from faster_device.errors import ModelError, StorageError
from faster_device.files import has_content
from faster_device.formats.settings.success_rules import check_success_rules, weak_templates
from faster_device.formats.settings.toml_file import read_settings_file
from faster_device.formats.source import read_bytes
from faster_device.formats.stick.layout import Stick, child, entries
from faster_device.formats.tables.service_log import of_machines, read_service_log


def import_from(box: Box, stick: Stick, report: Report, device: str | None = None) -> None:
    """Settings first, since they name the machines. Only a new box may become `device`."""
    with blaming_the_stick(stick):
        if not stick.folder.is_dir():
            raise StorageError(
                f"There is no folder {stick.folder}",
                "Unpack the stick folder onto the stick, or write a model to it from the studio.",
                brief="No faster folder",
            )
        new_settings = _take_settings(box, stick, device, report)
        with report.carrying_on("Settings refused"):
            take_sealed_secrets(box, stick)
        if new_settings:
            ask_for_missing_secrets(box, new_settings, report)
        settings = box.settings.latest
        machines = [machine.id for machine in settings.machines]
        for path in entries(child(stick.folder, "models")):
            if path.suffix.lower() == ".json":
                with report.carrying_on(path.stem):
                    _take_given_model(box, path, machines, report)
        for other in stick.boxes():  # Its own too, which an earlier card may have exported.
            for machine, path in stick.box_models(other).items():
                if machine in machines:
                    with report.carrying_on(machine):
                        _take_offered_model(box, other, TakeModel(machine, path), report)
        report.headline = f"Imported {report.changes}" if report.changes else "Nothing new"
        for machine in machines:
            if has_content(path := stick.service_log(machine)):
                with report.carrying_on(machine, "Log unreadable"):
                    _take_log(box, machine, path, report)


def take_model(box: Box, offer: TakeModel, report: Report) -> None:
    model = box.models.checked(offer.path, offer.machine)
    box.models.install(offer.machine, model)
    report.changed(offer.machine, "has a new model", f"{offer.machine} now has model {model.id}.")


def _take_log(box: Box, machine: str, path: Path, report: Report) -> None:
    settings = box.settings.latest
    names = settings.machine_names
    logged = read_service_log(path, machine, settings.zone, now=box.clock.utc_now(), names=names)
    on_note = partial(report.add, machine, "Rows left out", is_problem=True)
    if box.logbook.take_in(machine, of_machines(logged, [machine], on_note)):
        report.add(machine, "has a new log", f"Took the service log of {machine}.")
        report.headline = report.headline if report.changes else "Logs updated"


def _take_settings(box: Box, stick: Stick, device: str | None, report: Report) -> bytes | None:
    """The result is the content of the settings file, if it changed anything."""
    offered = stick.all_settings()
    for path in entries(child(stick.folder, "settings")):
        if path not in offered.values():
            text = f"Passed over {path}. This box's settings are named {box.device}.toml."
            report.add(path.name, "Misnamed file", text, is_problem=True)
    device = chosen_box(offered, device) if box.settings.is_new_box else box.device
    if device in offered:
        with report.carrying_on("Settings refused"):
            return _merge_settings(box, offered[device], report)
    elif offered:
        text = f"The settings on the stick are for {', '.join(offered)}, and this is {box.device}."
        report.add("Settings are for", "another box", text)
    return None


def _merge_settings(box: Box, path: Path, report: Report) -> bytes | None:
    content, before = read_settings_file(path), box.settings.latest
    after = box.settings.as_merged(content, str(path))
    # A weak rule that the box has already must not keep out a new machine list or key.
    if any(each not in weak_templates(before) for each in weak_templates(after)):
        check_success_rules(after, str(path))
    if not box.settings.merge(content, str(path)):
        return None
    report.changed("New settings", f"for {after.device}", f"Took the settings of {after.device}.")
    return content


def _take_given_model(box: Box, path: Path, machines: list[str], report: Report) -> None:
    """One that a person put on the stick. Its name says whose it is, or failing that it does."""
    machine = path.stem.lower() if path.stem.lower() in machines else load_model(path).machine
    if machine is None or machine not in machines:
        text = f"{path} is for no machine of this box. Name it after one, as in {machines[0]}.json."
        report.add(path.stem, "Not on this box", text)
        return
    model_id = box.models.checked(path, machine).id
    if model_id == box.models.current(machine).model_id:
        return
    offer = TakeModel(machine, path)
    # A stick left in a drawer must not bring back a model that has since been replaced.
    if model_id in box.models.previous_ids(machine) and box.models.current(machine).model:
        _ask(offer, "OK: older model", f"{machine} had {path} before its present model.", report)
    else:
        take_model(box, offer, report)


def _take_offered_model(box: Box, other: str, offer: TakeModel, report: Report) -> None:
    """Another box's, if this box has none or that box has replaced the one in use here."""
    machine, lineage = offer.machine, lineage_of(offer.path)
    model_id, own_id = (
        box.models.checked(offer.path, machine).id,
        box.models.current(machine).model_id,
    )
    if own_id and model_id in (own_id, *box.models.previous_ids(machine)):
        return
    replaced = read_bytes(lineage, "list of models", 1, ModelError) if lineage.exists() else b""
    if own_id is None or own_id.encode() in replaced.split():
        take_model(box, offer, report)
    else:
        _ask(offer, f"OK: use {other}", f"{other} has another model for {machine}.", report)


def _ask(offer: TakeModel, bottom: str, why: str, report: Report) -> None:
    text = f"{why} To take it: faster box use-model {offer.machine} {offer.path}"
    report.lines.append(Line((offer.machine, bottom), text, offer=offer))
