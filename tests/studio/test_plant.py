"""What comes from boxes and from the dashboard."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from faster_device.formats.stick.layout import RecordingName
from faster_device.formats.tables.findings import Finding, findings_to_csv
from faster_device.formats.tables.labels import read_label_rows
from faster_device.formats.tables.service_log import service_log_to_csv
from faster_device.records.machine_list import Machine
from faster_device.records.reading import State, new_id
from faster_device.records.types import ServiceEntry, Work
from faster_device.simulator.parts.capture import Sound

START = datetime(2026, 3, 1, 12, tzinfo=UTC)


def record(box, day):
    box.bench.sound = Sound(day=day)
    box.press("hold", "ok")


def export(box, studio):
    box.choose("USB stick", "Export")
    return studio.open(box.bench.stick)


def entry(day, work=Work.PARTS_REPLACED):
    return ServiceEntry(new_id(), "fan", START + timedelta(day), work, found_worn=True)


def add_days(studio, sounds, days):
    names = [RecordingName(new_id(), START + timedelta(day), False) for day in days]
    studio.drop("fan", {name.file_name(n): sounds[n] for n, name in enumerate(names)})
    return names


def accept_what_is_ticked(studio, fan):
    page = studio.client.get(f"{fan}/service-log").text
    ticked = re.findall(r'name="keys" value="([^"]*)"[^>]* checked', page)
    studio.post(f"{fan}/service-log/accept", keys=ticked)
    return list(studio.states("fan").values())


def test_a_stick_makes_a_workspace_for_each_machine_once(studio, box, model):
    box.load(model)
    record(box, 1)
    box.choose("This machine", "Parts replaced", "Today", "> Worn out")
    box.choose("Pick machine", "mill-b")
    record(box, 2)
    export(box, studio)
    record(box, 3)

    assert "mill-b: added 1 recording, 0 with a state; 1 already here" in export(box, studio)

    assert [machine.id for machine in studio.store.load().machines] == ["mill-a", "mill-b"]
    mill_a = studio.shelf("mill-a").load()
    [recording] = mill_a.recordings.values()
    assert recording.recording_id == box.readings[0].recording_id
    assert recording.tags.recorded_at
    assert recording.is_simulated
    assert [each.id for each in mill_a.entries] == [box.entries[0].id]
    assert [run.model_id for run in mill_a.runs.values()] == [box.readings[0].model_id]
    assert "From box-1" in studio.get(f"/machines/mill-a/models/{mill_a.in_use}")
    assert studio.get("/").count("Give states") == 1  # Only mill-b lacks a model.


def test_a_recording_undone_on_the_box_is_set_aside(studio, box):
    record(box, 1)
    record(box, 2)
    export(box, studio)
    box.choose("Last reading", "Undo it", "Undo reading?")
    assert "set aside 1 recording" in export(box, studio)
    assert [each.aside for each in studio.recordings("mill-a").values()] == [
        None,
        "Undone on the box",
    ]


def test_new_parts_undone_on_the_box_leave_the_log(studio, box):
    box.choose("This machine", "Parts replaced", "Today", "> Worn out")
    export(box, studio)
    box.choose("This machine", "Last new parts", "Undo it", "Undo new parts?")
    assert "taken as undone" in export(box, studio)
    assert studio.shelf("mill-a").load().entries == []


def test_a_boxs_model_does_not_displace_one_that_a_person_chose(studio, box, model):
    studio.post("/machines", name="Mill A")
    chosen = model.model_copy(update={"machine": None})
    studio.upload("/machines/mill-a/models", "model", chosen.to_bytes(), "m.json")
    studio.post("/machines/mill-a/models/1/use")
    box.load(model)
    assert "box-1 measures with model 2, but model 1 is in use" in export(box, studio)
    assert studio.store.models(["mill-a"]) == {"mill-a": chosen.to_bytes()}


def test_proposals_follow_the_dashboards_log(studio, fan, sounds):
    add_days(studio, sounds, [2, 5, 20, 58])
    log = [entry(0), entry(60)]

    def send(entries):
        return studio.upload("/dashboard-exports/log", "log", service_log_to_csv(entries))

    send(log)
    assert "no new service event" in send(log)
    assert "no new service event" in send([])  # As another machine's empty export is.
    assert accept_what_is_ticked(studio, fan) == [1, 1, 2, 4]
    assert studio.client.get(f"{fan}/labels.csv").text.count("from 2026-03-01") == 4

    log += [entry(4, Work.OUT_OF_SERVICE), entry(6, Work.BACK_IN_SERVICE)]
    send(log)
    assert accept_what_is_ticked(studio, fan) == [1, None, 2, 4]
    assert "The machine was out of service" in studio.get(f"{fan}/service-log")

    voided = log.pop(1)
    assert "taken as undone" in send(log)
    assert accept_what_is_ticked(studio, fan) == [1, None, None, None]
    studio.post(f"{fan}/service-log/entries/{voided.id}")
    send(log)
    assert accept_what_is_ticked(studio, fan) == [1, None, 2, 4]


def test_a_typed_log_needs_no_header(studio, fan):
    studio.upload(f"{fan}/service-log/import", "log", b"1.3.2026 worn\n30.4.2026\n")
    assert "2026-03-01 Parts replaced Worn" in studio.get(f"{fan}/service-log")
    assert "row 1" in studio.upload(f"{fan}/service-log/import", "log", b"31.2.2026\n")


def test_a_misspelt_machine_in_a_typed_log_is_told_of(studio, fan):
    log = b"machine,date\nFan,2026-03-01\nFann,2026-04-30\n"
    said = studio.upload(f"{fan}/service-log/import", "log", log)
    assert "Left out 1 service event of other machines than fan: fann." in said


def test_a_plants_log_gives_only_the_rows_with_the_machines_name_or_tag(studio, fan):
    machine = studio.shelf("fan").machine
    renamed = machine.model_copy(update={"name": "Draught fan", "asset_tag": "10HNC10"})
    studio.store.edit(lambda plant: plant.with_machine(renamed))
    log = b"Date,Anlage\n2026-01-01,Draught fan\n2026-02-02,Crusher\n2026-04-30,10HNC10\n"
    said = studio.upload(f"{fan}/service-log/import", "log", log)
    assert "of other machines than fan: crusher" in said
    days = [f"{each.happened_at:%F}" for each in studio.shelf("fan").load().entries]
    assert sorted(days) == ["2026-01-01", "2026-04-30"]


def test_a_corrected_log_replaces_its_draft_and_another_that_disagrees_is_named(studio, fan):
    def send(log, name):
        return studio.upload(f"{fan}/service-log/import", "log", log, name)

    send(b"2026-01-01\n2026-03-20 not worn\n", "log.csv")
    assert "no longer has 1 service event" in send(b"2026-01-01\n2026-03-02 worn\n", "log.csv")
    send(service_log_to_csv([entry(60)]), "log.csv")  # An export says nothing of typed rows.
    days = [f"{each.happened_at:%m-%d}" for each in studio.shelf("fan").load().entries]
    assert days == ["01-01", "03-02", "04-30"]
    assert "2026-03-02 as both worn and not worn" in send(b"2026-03-02 not worn\n", "other.csv")


def test_a_folders_corrected_log_withdraws_its_states_from_training(studio, fan, sounds, tmp_path):
    def exported_states():
        (table := tmp_path / "table.csv").write_bytes(studio.client.get(f"{fan}/labels.csv").data)
        return [row.state for row in read_label_rows(table)]

    add_days(studio, sounds, [2, 58])
    (folder := tmp_path / "f").mkdir()
    (folder / "undated.wav").write_bytes(sounds[5])
    (log := folder / "service-log.csv").write_text("2026-03-01\n2026-04-30 worn\n")
    studio.open(folder, "fan")
    accept_what_is_ticked(studio, fan)
    assert exported_states() == [1, 4, None]

    log.write_text("2026-03-01\n2026-05-30 worn\n")
    assert "no longer has 1 service event, of 2026-04-30" in studio.open(folder, "fan")
    assert exported_states() == [1, None, None]
    assert "no longer bears out 1 state" in studio.get(f"{fan}/train")
    studio.post(f"{fan}/?show=4", action="state", state="4", every="on")
    assert exported_states() == [1, 4, None]


def test_a_log_of_the_same_name_with_no_row_in_common_is_a_sequel(studio, fan):
    def days_after(log):
        said = studio.drop("fan", {"service-log.csv": log})
        return said, [f"{each.happened_at:%F}" for each in studio.shelf("fan").load().entries]

    days_after(b"2025-03-01\n")
    assert (
        "still has 2025-03-01 from an earlier table" in days_after(b"2026-03-01\n2026-05-02\n")[0]
    )
    assert days_after(b"2026-03-01\n2026-05-20\n")[1] == ["2025-03-01", "2026-03-01", "2026-05-20"]


def test_correcting_the_time_zone_moves_only_times_that_had_an_offset(studio, fan, sounds):
    [name] = add_days(studio, sounds, [0])
    studio.drop("fan", {"a.wav": sounds[1]})
    studio.upload(f"{fan}/labels", "table", b"file,state,date\na.wav,,2026-03-25 14:30\n")
    studio.upload(f"{fan}/service-log/import", "log", log := b"2026-03-02 worn\n")
    exported = studio.client.get(f"{fan}/labels.csv").data
    assert "changed 0 recordings" in studio.upload(f"{fan}/labels", "table", exported)

    in_chicago = Machine(id="fan", time_zone="America/Chicago")
    studio.store.edit(lambda plant: plant.with_machine(in_chicago))

    assert f"{name.file_name(0)} 2026-03-01 06:00" in studio.get(f"{fan}/")
    assert "a.wav 2026-03-25 14:30" in studio.get(f"{fan}/")
    assert "2026-03-02 Parts replaced Worn" in studio.get(f"{fan}/service-log")
    assert "no new service event" in studio.upload(f"{fan}/service-log/import", "log", log, "b.csv")


def test_files_dates_are_used_unless_all_are_one_days(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[0], "b.wav": sounds[1]})
    with studio.shelf("fan").editing() as workspace:
        first, second = workspace.kept
        workspace.put(first, file_time=second.file_time)
    assert "one day's date" in studio.post(f"{fan}/service-log/file-dates")
    with studio.shelf("fan").editing() as workspace:
        workspace.put(first, file_time=START)
    studio.post(f"{fan}/service-log/file-dates")
    assert studio.recordings("fan")["a.wav"].tags.recorded_at == START


def test_a_finding_is_a_recording_to_review_until_it_gets_a_state(studio, fan, sounds):
    [name] = add_days(studio, sounds, [2])
    finding = Finding(name.id, "fan", START, State.SERVICE_NOW, "<i>Loose guard</i>")
    table = findings_to_csv([finding, replace(finding, recording_id=new_id())])
    said = studio.upload("/dashboard-exports/findings", "findings", table)
    assert "1 recording to review, and 1 more once" in said
    assert "To review <i>Loose guard</i>" in studio.get(f"{fan}/?show=review")
    studio.upload("/dashboard-exports/log", "log", service_log_to_csv([entry(0)]))
    assert accept_what_is_ticked(studio, fan) == [None]

    [key] = studio.shelf("fan").load().recordings
    assert 'name="aside" value="yes" checked' in studio.client.get(f"{fan}/recordings/{key}").text

    studio.post(f"{fan}/", action="state", state="1", every="on")
    assert name.id not in studio.client.get(f"{fan}/labels.csv").text

    studio.set_state("fan", name.file_name(0), 2)
    assert name.id in studio.client.get(f"{fan}/labels.csv").text
    studio.upload("/dashboard-exports/findings", "findings", table)
    assert "Review 1 recording" not in studio.get("/")
