import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from faster_device.formats.stick.layout import RecordingName
from faster_device.formats.tables.labels import read_labels


@pytest.fixture
def export(tmp_path):
    for day in (3, 20, 35, 49, 57):
        when = datetime(2026, 1, 1, 12, tzinfo=UTC) + timedelta(days=day)
        (tmp_path / RecordingName(f"{day:024}", when, False).file_name(day)).touch()
    (tmp_path / "service-log.csv").write_text("2026-01-01\n2026-03-02 worn\n")
    return tmp_path


def test_a_boxs_export_becomes_a_table_that_training_reads(faster, export):
    result = faster("label", export)
    assert "1 proposed as 4 Service now" in result.output
    assert "1 left blank" in result.output
    labels = read_labels(export / "proposed-labels.csv")
    assert [label.state for label in labels] == [1, 2, 3, 4]
    assert {label.cycle for label in labels} == {"from 2026-01-01"}


def test_a_service_with_no_time_puts_its_own_day_in_doubt_and_not_the_day_before(faster, export):
    (export / "service-log.csv").write_text("2026-01-04\n2026-02-28 worn\n")
    faster("label", export, "--time-zone", "UTC")
    rows = (export / "proposed-labels.csv").read_text().splitlines()
    assert "before or after that day's replacement" in rows[1]
    assert "Proposed: Day 54 of a 55-day cycle" in rows[-1]


def test_a_reviewed_table_is_never_replaced(faster, export):
    (export / "proposed-labels.csv").write_text("mine")
    result = faster("label", export)
    assert (result.exit_code, (export / "proposed-labels.csv").read_text()) == (2, "mine")


@pytest.mark.parametrize(("zone", "state"), [("Tokyo", 1), ("America/Chicago", 4)])
def test_typed_times_are_in_the_zone_given(faster, export, zone, state):
    (export / "plant.csv").write_text(
        "machine,date,worn\nfan,2026-02-20,\nmill,2026-01-01,\nmill,2026-02-27 12:30,yes\n"
    )
    said = faster("label", export, export / "plant.csv", "--machine", "Mill", "--time-zone", zone)
    assert "Left out 1 service event of other machines than mill: fan." in said.output
    assert read_labels(export / "proposed-labels.csv")[-1].state == state


def test_other_machines_services_start_no_cycle_whatever_the_heading(faster, export):
    (export / "service-log.csv").write_text(
        "Date,Equipment,Worn\n2026-01-01,Mill A,yes\n2026-02-01,Fan 2,yes\n2026-03-02,Mill A,yes\n"
    )
    refused = faster("label", export)
    assert (refused.exit_code, "--machine" in refused.output) == (1, True)
    faster("label", export, "--machine", "mill-a")
    assert [label.state for label in read_labels(export / "proposed-labels.csv")] == [1, 2, 3, 4]


def test_a_machine_that_the_log_lacks_is_named(faster, export):
    (export / "service-log.csv").write_text("machine,date\nmill-a,2026-01-01\n")
    assert "no entry for mil-a" in faster("label", export, "--machine", "mil-a").output


def test_recordings_without_times_are_refused(faster, tmp_path):
    (tmp_path / "a.wav").touch()
    result = faster("label", tmp_path)
    assert result.exit_code == 1
    assert "recorded_at" in result.output


def test_this_computers_zone_has_its_summer_and_winter_time(tmp_path):
    for name in ("a.wav", "b.wav"):
        (tmp_path / name).touch()
    (tmp_path / "labels.csv").write_text(
        "file,recorded_at\na.wav,2026-01-15 12:00\nb.wav,2026-07-15 12:00"
    )
    (tmp_path / "service-log.csv").write_text("2026-01-10\n2026-07-16 worn")
    command = [sys.executable, "-m", "faster_device", "label", tmp_path]
    subprocess.run(command, env=os.environ | {"TZ": "Europe/Berlin"}, check=True)
    labels = read_labels(tmp_path / "proposed-labels.csv")
    assert [label.recorded_at.astimezone(UTC).hour for label in labels] == [11, 10]
