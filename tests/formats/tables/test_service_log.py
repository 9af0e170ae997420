from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import TableError
from faster_device.formats.tables.service_log import (
    read_service_log,
    service_log_to_csv,
    update_service_log,
)
from faster_device.formats.tables.table import Upload
from faster_device.records.cycles import Cycle, Period, cycles, outages, time_in_service
from faster_device.records.times import Precision
from faster_device.records.types import ServiceEntry, Work

IDS = st.text("0123456789abcdef", min_size=24, max_size=24)
MACHINES = st.sampled_from(["mill-a", "007", "1-2", "a-", "fan_1"])
TIMES = st.none() | st.integers(10**9, 3 * 10**9).map(lambda s: datetime.fromtimestamp(s, UTC))
NOTES = st.text("=a,;\"'é\n ", min_size=1).map(lambda text: f"{text.strip()}.")


def day(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number - 1)


def entry(number, work=Work.PARTS_REPLACED, worn=None):
    return ServiceEntry(f"{int(number * 10):024x}", "mill-a", day(number), work, worn)


def typed(text):
    return read_service_log(Upload("log", text.encode()), "mill-a")


@pytest.mark.parametrize(
    "text",
    [
        "date,worn?\n2026-03-01,yes\n2026-03-14,no\n2026-03-25,\n",
        "Mill A\n\nWorn;Service date\nWAHR;1.3.26\nFALSCH;14.3.26\n?;25.3.26",
        "Machine\tWhen\tWork\tFound worn\nMill A\t1/3/2026\tReplaced\tx\n"
        "\t14/3/2026\tparts_replaced\tnot worn\nMILL-A\t25/3/2026\tParts replaced\t",
        "2026-03-01 worn\n2026-03-14 - not worn\n\n2026-03-25\n",
        "Plates changed in 2026\nMarch 1, 2026, yes\nMarch 14, 2026 (no)\nMarch 25, 2026",
        "1.3.2026;Y\n14.3.2026;N\n25.3.2026;\n",
        "2026-03-01,1\n2026-03-14,0\n2026-03-25,\n",
        "Wann;Verschlissen\n1.3.2026;ja\n14.3.2026;nein\n25.3.2026;\n",
    ],
)
def test_a_log_may_be_typed_loosely(text):
    assert [(e.machine, e.happened_at, e.work, e.found_worn) for e in typed(text)] == [
        ("mill-a", day(number), Work.PARTS_REPLACED, worn)
        for number, worn in [(1, True), (14, False), (25, None)]
    ]


def test_a_workbook_gives_its_dates_and_ticks(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Date", "Worn"], [day(2).date(), True], [day(3.5).replace(tzinfo=None), False]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "log.xlsx")
    entries = read_service_log(tmp_path / "log.xlsx")
    assert [(e.happened_at, e.found_worn) for e in entries] == [(day(2), True), (day(3.5), False)]


def test_a_typed_row_keeps_its_id_however_it_is_spelt():
    assert typed("2026-03-25 worn") == typed("worn,date\nyes,25.3.2026\nyes,25.3.2026")


@pytest.mark.parametrize("text", ["2026-03-25", "25 March 2026", "2026-03-25T00:00:00"])
def test_a_typed_date_is_known_only_by_its_day_and_keeps_the_id_of_its_midnight(text):
    [read] = typed(text)
    assert (read.precision, read.id) == (Precision.DAY, "e97722d3417dbae1013b5e75")


@pytest.mark.parametrize(
    ("precision", "cell"),
    [(Precision.DAY, "2026-03-25"), (Precision.MOMENT, "2026-03-25T00:00:00+00:00")],
)
def test_a_day_is_written_as_a_date_alone_and_a_moment_at_midnight_is_not(precision, cell):
    written = replace(entry(25), precision=precision)
    content = service_log_to_csv([written])
    assert f"mill-a,{cell},".encode() in content
    assert read_service_log(Upload("log", content)) == [written]


def test_a_place_in_the_order_is_not_written_as_a_time():
    assert b"mill-a,," in service_log_to_csv([replace(entry(25), precision=Precision.ORDER)])


def test_all_faults_are_listed_at_once():
    with pytest.raises(TableError) as error:
        typed("date,work,worn\n1/2/2026,other,\nsoon,other,\n,oiled,\n2026-03-01,greased,maybe\n")
    expected = ["2: the date '1/2", "3: 'soon' is not", "4: the date is empty", "4: the work"]
    expected += ["5: the work 'greased'", "5: worn should be"]
    assert len(error.value.faults) == len(expected)
    assert all(f"row {fault}" in str(error.value) for fault in expected)


@given(
    st.lists(
        st.builds(ServiceEntry, IDS, MACHINES, TIMES, st.sampled_from(Work), note=NOTES),
        unique_by=lambda entry: entry.id,
        max_size=4,
    )
)
def test_an_exported_log_reads_back(entries):
    assert read_service_log(Upload("log", service_log_to_csv(entries))) == entries


@given(st.sampled_from(["", "date,worn\n"]), st.text("0123-/., \n;yesworn"))
def test_any_text_is_read_or_refused(header, text):
    with suppress(TableError):
        assert all(entry.happened_at for entry in typed(header + text))


def test_two_boxes_share_one_log_on_a_stick(tmp_path):
    path = tmp_path / "log.csv"
    update_service_log(path, [entry(1), entry(2)])
    update_service_log(path, [entry(3)])
    update_service_log(path, [entry(1), entry(4)], void_ids={entry(2).id})
    assert read_service_log(path) == [entry(1), entry(3), entry(4)]


def test_only_replacing_parts_starts_a_cycle():
    assert cycles([]) == [Cycle(None, None)]
    assert cycles([entry(60, worn=True), entry(30, Work.OTHER), entry(1)]) == [
        Cycle(None, day(1)),
        Cycle(day(1), day(60), ended_worn=True),
        Cycle(day(60), None),
    ]


@pytest.mark.parametrize(("first", "worn"), [(None, True), (True, True), (False, None)])
def test_a_job_logged_twice_is_one_replacement(first, worn):
    found = cycles([entry(1, worn=first), entry(1.6, worn=True)])
    assert found == [Cycle(None, day(1), worn, is_disputed=worn is None), Cycle(day(1), None)]


def test_time_out_of_service_does_not_age_a_machine():
    out, back = Work.OUT_OF_SERVICE, Work.BACK_IN_SERVICE
    log = [(1, back), (5, out), (6, out), (9, back), (12, back), (12, out), (20, out)]
    periods = outages([entry(*each) for each in log])
    assert periods == [Period(day(5), day(9)), Period(day(12), day(12)), Period(day(20), None)]
    assert time_in_service(day(7), day(30), periods) == timedelta(days=11)


def test_a_later_export_keeps_the_columns_that_a_person_added(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("Crew;Date;Note;Comment;€\nNight;2026-03-01;Plates;Order 7;0450\n", "utf-8")
    for number in (2, 3):
        update_service_log(path, [entry(number)], machine="mill-a")
    header, typed_row, *added = path.read_text("utf-8-sig").splitlines()
    assert header.endswith(",id,Crew,Comment,€")
    assert typed_row.endswith(",Night,Order 7,'0450")
    assert [row.count(",") for row in added] == [header.count(",")] * 2
    assert [each.note for each in read_service_log(path)] == ["Plates", None, None]


def typed_log(heading, work="out of service"):
    return Upload("log", f"Date,{heading}\n2026-03-01,replaced\n2026-03-09,{work}\n".encode())


def test_work_under_another_heading_is_never_taken_for_replacements():
    assert read_service_log(typed_log("Type"))[1].work is Work.OUT_OF_SERVICE
    with pytest.raises(TableError, match="may mean work"):
        read_service_log(typed_log("Wrok"))
    with pytest.raises(TableError, match="the work under 'What'"):
        read_service_log(typed_log("What"))
    read_service_log(typed_log("What", "greased"), on_note=(notes := []).append)
    assert "'What'. With no work column, each row counts as a replacement" in notes[0]


def test_only_typed_work_is_refused_for_lying_in_the_future():
    with pytest.raises(TableError, match="row 2: 2062-03-02 is in the future"):
        read_service_log(Upload("log", b"2026-01-01\n2062-03-02 worn"), now=day(5))
    from_a_box = Upload("log", f"date,id\n2026-04-01,{'a' * 24}".encode())
    assert len(read_service_log(from_a_box, now=day(5))) == 1
