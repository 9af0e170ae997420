"""An import validates each file on the stick before it replaces anything."""

from pathlib import Path

from faster_device.analysis.judging.model import load_model
from faster_device.appliance.card.box import Box
from faster_device.appliance.card.merging import Incoming, merge
from faster_device.appliance.panel.reports import ReportLine, TransferReport
from faster_device.appliance.panel.signals import TakeModel
from faster_device.appliance.transfer.backed_up_settings import (
    ask_for_missing_secrets,
    take_sealed_secrets,
)
from faster_device.appliance.transfer.common import blaming_the_stick, chosen_box, lineage_of
from faster_device.appliance.transfer.record_files import read_others_files
from faster_device.errors import ModelError, StorageError
from faster_device.formats.settings.success_rules import check_success_rules, weak_templates
from faster_device.formats.settings.toml_file import read_settings_file
from faster_device.formats.source import read_bytes
from faster_device.formats.stick.layout import Stick, child, entries
from faster_device.records.types import Record
from faster_device.text import plural


def import_from(box: Box, stick: Stick, report: TransferReport, device: str | None = None) -> None:
    """Settings come first, since they name the machines. Only a new box may become `device`."""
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
        incoming = Incoming()
        read_others_files(stick, incoming, settings.device, machines)
        if count := len(take_records(box, incoming, report)):
            report.add(plural(count, "record"), "taken in", f"Took in {plural(count, 'record')}.")
            report.headline = report.headline if report.changes else "Records updated"


def take_records(box: Box, incoming: Incoming, report: TransferReport) -> list[Record]:
    """The result has the new records. Sound that they void or move changes its folder."""
    new = merge(box, incoming)
    if count := incoming.unusable_count:
        text = f"The stick has {plural(count, 'damaged line')} of records, which were left out."
        report.add(f"{count} damaged", "and left out", text, is_problem=True)
    box.card.look_through()
    return new


def take_model(box: Box, offer: TakeModel, report: TransferReport) -> None:
    model = box.models.checked(offer.path, offer.machine)
    box.models.install(offer.machine, model)
    report.changed(offer.machine, "has a new model", f"{offer.machine} now has model {model.id}.")


def _take_settings(
    box: Box, stick: Stick, device: str | None, report: TransferReport
) -> bytes | None:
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


def _merge_settings(box: Box, path: Path, report: TransferReport) -> bytes | None:
    content, before = read_settings_file(path), box.settings.latest
    after = box.settings.as_merged(content, str(path))
    # A weak rule that the box has already must not keep out a new machine list or key.
    if any(each not in weak_templates(before) for each in weak_templates(after)):
        check_success_rules(after, str(path))
    if not box.settings.merge(content, str(path)):
        return None
    report.changed("New settings", f"for {after.device}", f"Took the settings of {after.device}.")
    return content


def _take_given_model(box: Box, path: Path, machines: list[str], report: TransferReport) -> None:
    """A person put this model on the stick. Its name, or else its content, says whose it is."""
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


def _take_offered_model(box: Box, other: str, offer: TakeModel, report: TransferReport) -> None:
    """Another box's model is taken if this box has none, or if it replaced the one used here."""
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


def _ask(offer: TakeModel, bottom: str, why: str, report: TransferReport) -> None:
    text = f"{why} To take it: faster box use-model {offer.machine} {offer.path}"
    report.lines.append(ReportLine((offer.machine, bottom), text, offer=offer))
