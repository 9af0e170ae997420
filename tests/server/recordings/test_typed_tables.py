"""A label table or a service log changes nothing before its preview, and undoes no later work."""

import re
from datetime import UTC, datetime

from faster_device.formats.tables.service_log import service_log_to_csv
from faster_device.records.machine_list import Machine
from faster_device.records.times import Precision
from tests.support.studio import filled


def days(studio):
    return sorted(f"{each.happened_at:%F}" for each in studio.catalogue("fan").entries)


def test_a_label_table_shows_each_change_before_it_is_stored(studio, fan, sounds):
    studio.drop("fan", {"1/a.wav": sounds[0], "b.wav": sounds[1]})
    said = studio.preview("fan", "labels", b"file,state,group\na.wav,3,\nb.wav,,May\n")
    assert "1/a.wav state: 1 Healthy → 3 Worn" in said
    assert "b.wav group: None → may" in said
    assert studio.states("fan") == {"1/a.wav": 1, "b.wav": None}
    assert "Made 2 changes" in studio.apply()
    assert studio.states("fan") == {"1/a.wav": 3, "b.wav": None}


def test_an_old_export_does_not_turn_a_corrected_4_back_into_2(studio, fan, sounds):
    studio.drop("fan", {"2/a.wav": sounds[6], "2/b.wav": sounds[7], "2/c.wav": sounds[8]})
    lines = studio.client.get(f"{fan}/labels.csv").text.splitlines()
    for name in ("2/a.wav", "2/b.wav"):
        studio.set_state("fan", name, 4)
    typed = [line.replace(".wav,2,", ".wav,3,") for line in lines[2:]]

    said = studio.preview("fan", "labels", "\n".join([*lines[:2], *typed]).encode())

    assert "2/a.wav state: 4 Service now → 2 Early wear Its labels have changed since" in said
    assert "2/b.wav state: 4 Service now → 3 Worn Its labels have changed since" in said
    assert "passed over 2" in studio.apply()
    assert studio.states("fan") == {"2/a.wav": 4, "2/b.wav": 4, "2/c.wav": 3}


def test_an_earlier_value_comes_back_only_if_it_is_ticked(studio, fan, sounds):
    studio.drop("fan", {"2/a.wav": sounds[6]})
    studio.set_state("fan", "2/a.wav", 4)
    assert "would put back" in studio.import_table("fan", "labels", b"file,state\na.wav,2\n")
    assert studio.states("fan") == {"2/a.wav": 4}
    studio.preview("fan", "labels", b"file,state\na.wav,2\n")
    studio.apply(everything=True)
    assert studio.states("fan") == {"2/a.wav": 2}


def test_a_correction_made_during_the_preview_stands(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[6]})
    studio.preview("fan", "labels", b"file,state\na.wav,2\n")
    preview = studio.page
    studio.set_state("fan", "a.wav", 4)
    studio.page = preview
    assert "changed since the preview" in studio.apply()
    assert studio.states("fan") == {"a.wav": 4}


def test_an_old_folder_does_not_undo_its_corrected_self(studio, fan, sounds):
    for state in (2, 4, 2):
        table = f"file,state\na.wav,{state}\n".encode()
        said = studio.drop("fan", {"a.wav": sounds[6], "labels.csv": table})
    assert "a.wav has state 2 in its folder" in said
    assert studio.states("fan") == {"a.wav": 4}


def test_a_folders_table_lowers_a_state_only_after_a_preview(studio, fan, sounds):
    for state in (4, 2):
        table = f"file,state\na.wav,{state}\n".encode()
        studio.drop("fan", {"a.wav": sounds[6], "labels.csv": table})
    [preview] = set(re.findall(r'href="([^"]*/import/labels/[^"]+)"', studio.page.text))
    assert studio.states("fan") == {"a.wav": 4}
    studio.page = studio.client.get(preview)
    studio.apply()
    assert studio.states("fan") == {"a.wav": 2}


def test_two_folders_named_recordings_stay_two_machines(studio, fan, sounds, tmp_path):
    first = filled(tmp_path / "pump" / "recordings", {"1/a.wav": sounds[0]})
    second = filled(tmp_path / "fan" / "recordings", {"4/a.wav": sounds[18]})

    assert "Which machine" in studio.open(first)
    assert list(studio.machines) == ["fan"]
    studio.post(f"{studio.page.request.path}/machine", name="Pump 2")
    assert "Which machine" in studio.drop_folder(second)
    question = studio.page.request.path
    assert "already has" in studio.post(f"{question}/machine", name="Pump 2")
    studio.post(f"{question}/machine", machine="fan")

    assert (studio.states("pump-2"), studio.states("fan")) == ({"1/a.wav": 1}, {"4/a.wav": 4})


def test_the_label_table_goes_out_and_comes_back(studio, fan, sounds):
    studio.drop("fan", {"1/a.wav": sounds[0], "2/a.wav": sounds[6], "b.wav": sounds[1]})
    id_ = studio.recordings("fan")["b.wav"].id
    studio.post(f"{fan}/recordings/{id_}", note="=1+1", recorded_at="2026-03-01T08:30")
    table = studio.client.get(f"{fan}/labels.csv").data
    assert b"'=1+1" in table
    assert b"08:30:00+01:00" in table
    assert "nothing to change" in studio.preview("fan", "labels", table)

    typed = b"File;State\r\nC:\\x\\2\\A.WAV;worn\r\na.wav;4\r\nz.wav;1\r\nb.wav;\r\n"
    said = studio.import_table("fan", "labels", typed)
    assert "a.wav fits 2 recordings" in said
    assert "z.wav is not among" in said
    assert studio.states("fan") == {"1/a.wav": 1, "2/a.wav": 3, "b.wav": None}


def test_a_table_keeps_a_condition_whose_state_it_changes(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[0]})
    for state in (4, 3):
        studio.import_table("fan", "labels", b"file,state,condition\na.wav,%d,crack\n" % state)
    recording = studio.recordings("fan")["a.wav"]
    assert (recording.state, recording.value("condition")) == (3, "crack")


def test_a_typed_log_needs_no_header_and_its_dates_are_days(studio, fan):
    said = studio.preview("fan", "service-log", b"1.3.2026 worn\n30.4.2026\n")
    assert "2026-03-01 None → Wear parts replaced, found worn" in said
    assert days(studio) == []
    assert "found worn 1 Mar 2026, (studio)" in studio.apply()
    assert {each.precision for each in studio.catalogue("fan").entries} == {Precision.DAY}
    assert "row 1" in studio.preview("fan", "service-log", b"31.2.2026\n")


def test_work_logged_without_a_time_is_known_by_its_day(studio, fan):
    today = f"{studio.server.database.now():%F}"
    studio.post(f"{fan}/services", work="parts_replaced", when=today)
    studio.post(f"{fan}/services", work="other", when="2026-03-01", time="14:30")
    by_day, by_moment = studio.catalogue("fan").entries
    assert by_day.precision is Precision.DAY
    assert by_moment.happened_at == datetime(2026, 3, 1, 13, 30, tzinfo=UTC)
    assert "The date is empty" in studio.post(f"{fan}/services", work="other", time="14:30")


def test_a_misspelt_machine_in_a_typed_log_is_told_of(studio, fan):
    said = studio.preview("fan", "service-log", b"machine,date\nFan,2026-03-01\nFann,2026-04-30\n")
    assert "Left out 1 service event of other machines than fan: fann." in said


def test_a_plants_log_gives_only_the_rows_with_the_machines_name_or_tag(studio):
    studio.list_machine("fan", name="Draught fan", asset_tag="10HNC10")
    log = b"Date,Anlage\n2026-01-01,Draught fan\n2026-02-02,Crusher\n2026-04-30,10HNC10\n"
    assert "of other machines than fan: crusher" in studio.import_table("fan", "service-log", log)
    assert days(studio) == ["2026-01-01", "2026-04-30"]


def test_a_missing_row_undoes_its_entry_only_if_that_is_ticked(studio, fan):
    draft, corrected = b"2026-01-01\n2026-03-20\n", b"2026-01-01\n2026-03-02 worn\n"
    studio.import_table("fan", "service-log", draft)
    said = studio.import_table("fan", "service-log", corrected)
    assert "2026-03-20 Wear parts replaced → Undone The table does not have it" in said
    assert days(studio) == ["2026-01-01", "2026-03-02", "2026-03-20"]

    studio.preview("fan", "service-log", corrected)
    studio.apply(everything=True)
    assert "It was undone here" in studio.import_table("fan", "service-log", draft)
    assert days(studio) == ["2026-01-01", "2026-03-02"]


def test_an_exported_log_adds_nothing_and_an_edited_row_is_told_of(studio, fan):
    studio.import_table("fan", "service-log", b"2026-01-01\n")
    exported = service_log_to_csv(studio.catalogue("fan").entries)
    assert "says otherwise" not in (said := studio.preview("fan", "service-log", exported))
    assert "nothing to change" in said
    edited = exported.replace(b"2026-01-01", b"2026-01-09")
    assert "says otherwise" in studio.preview("fan", "service-log", edited)


def test_a_folders_typed_log_and_a_dropped_table_wait_for_their_previews(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[0], "service-log.csv": b"2026-03-01\n"})
    assert days(studio) == []
    studio.follow("Check the service log")
    studio.apply()
    assert days(studio) == ["2026-03-01"]

    studio.drop("fan", {"mine.csv": b"file,state\na.wav,3\n"})
    studio.follow("Check the label table")
    studio.apply()
    assert studio.states("fan") == {"a.wav": 3}


def test_correcting_the_time_zone_moves_no_time_that_was_typed(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[1], "b.wav": sounds[2]})
    table = b"file,date\na.wav,2026-03-25 14:30\nb.wav,2026-03-01T12:00Z\n"
    studio.import_table("fan", "labels", table)
    studio.import_table("fan", "service-log", log := b"2026-03-02 worn\n")

    studio.edit_list(lambda plant: plant.with_machine(Machine(id="fan", time_zone="Chicago")))

    assert "b.wav 1 Mar 2026 06:00" in studio.get(f"{fan}/recordings")
    assert "a.wav 25 Mar 2026 14:30" in studio.get(f"{fan}/recordings")
    assert "found worn 2 Mar 2026" in studio.get(fan)
    assert "nothing to change" in studio.preview("fan", "service-log", log)
