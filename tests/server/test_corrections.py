from dataclasses import replace
from datetime import timedelta
from itertools import permutations

from faster_device.records.reading import Outcome, new_id
from faster_device.records.types import Correction, Work
from tests.support.fakes import NOON, a_reading
from tests.support.staff import text_of, verdict_of


def test_a_move_and_its_new_analysis_give_one_result_in_any_order_of_arrival(works):
    for number, order in enumerate(permutations(range(3))):
        wrong, right = f"wrong-{number}", f"right-{number}"
        first = a_reading(machine=wrong, verdict=verdict_of(4))
        again = replace(first, id=new_id(), machine=right, counter=2, verdict=verdict_of(1))
        messages = [first, Correction(new_id(), "box-1", first.id, 1, right), again]
        for place in order:
            works.send(messages[place])
            works.watch.catch_up()
        assert (works.readings(wrong), works.readings(right)) == ([], [again])
    assert [alarm for alarm in works.alarms() if not alarm.resolved_at] == []


def test_the_last_analysis_stands_in_any_order_of_arrival(works):
    for number, order in enumerate(permutations(range(3))):
        first = a_reading(machine=f"mill-{number}", verdict=verdict_of("no_model"))
        later = (replace(first, id=new_id(), counter=n, verdict=verdict_of(n)) for n in (2, 3))
        analyses = [first, *later]
        for place in order:
            works.send(analyses[place])
        assert works.readings(first.machine) == [analyses[2]]


def test_staff_void_and_restore_with_a_reason_and_nothing_is_erased(works):
    works.measure(2)
    reading, staff = works.measure(4), works.staff()
    assert staff.post(f"/readings/{reading.id}/void", reason=" ").status_code == 422
    page = text_of(staff.post(f"/readings/{reading.id}/void", reason="Microphone fell off"))
    assert "Voided: Microphone fell off technician" in page
    assert works.machine()["state"] == 2
    rows = staff.table("/export/readings.csv")
    assert [(row["state"], row["standing"]) for row in rows] == [("2", "stands"), ("4", "void")]
    line = works.staff("admin").table("/export/audit.csv")
    assert ("technician", "Microphone fell off") in [(each["who"], each["why"]) for each in line]

    works.analyse_again(reading, 3)
    works.correct(reading, "mill-a")
    assert works.machine()["state"] == 2, "neither overrules staff"
    staff.post(f"/readings/{reading.id}/assign", machine="mill-a", reason="It was fine")
    assert works.machine()["state"] == 3


def test_a_reassigned_reading_gives_the_other_machine_a_visit_but_no_state(works):
    works.list_machine("fan")
    reading, staff = works.measure(1), works.staff()
    page = staff.post(f"/readings/{reading.id}/assign", machine="fan", reason="Wrong button")
    assert "Moved from mill-a" in text_of(page)
    [moved] = works.readings("fan")
    assert (moved.verdict.outcome, works.readings("mill-a")) == (Outcome.NO_MODEL, [])
    assert (works.machine("fan")["advice"], works.machine()["headline"]) == ("check", "No readings")
    assert staff.post(f"/readings/{reading.id}/assign", machine="?", reason="x").status_code == 422


def test_a_replacement_logged_on_the_box_and_at_a_desk_is_one_cycle(works):
    entry, staff = works.log(found_worn=True), works.staff()
    works.wait(hours=3)
    staff.post("/machines/mill-a/services", work="parts_replaced", details="Plates")
    page = staff.sees("/machines/mill-a")
    assert "Plates 1 Mar 2027 15:01, technician Wear parts replaced, found worn" in page
    assert works.machine()["serviced_at"] == entry.happened_at.isoformat()


def test_an_entry_is_back_dated_in_the_sites_zone_then_undone_and_restored(works):
    works.list_machine(time_zone="Asia/Tokyo")
    entry, staff = works.log(), works.staff()
    staff.post(f"/services/{entry.id}/date", when="2027-02-20T09:00", reason="Logged late")
    assert works.machine()["serviced_at"] == "2027-02-20T00:00:00+00:00"
    [row] = staff.table("/export/service-log.csv")
    assert row["date"] == "2027-02-20T09:00:00+09:00"
    staff.post(f"/services/{row['id']}/undo", reason="Other mill")
    assert (works.machine()["serviced_at"], staff.table("/export/service-log.csv")) == (None, [])
    assert staff.sees("/machines/mill-a").count("Undone") == 2
    staff.post(f"/services/{row['id']}/undo", reason="This one after all", restore="yes")
    assert works.machine()["serviced_at"] == "2027-02-20T00:00:00+00:00"


def test_an_undo_that_overtakes_its_entry_still_holds(works):
    entry = replace(works.log(Work.OTHER), id=new_id(), work=Work.PARTS_REPLACED)
    works.correct(entry)
    works.send(entry)
    assert works.machine()["serviced_at"] is None


def test_a_bad_time_is_refused_and_what_was_typed_is_kept(works):
    works.list_machine()
    staff = works.staff()
    for when in ["2027-03-02T12:00", "yesterday", "0001-01-01T00:00+09:00"]:
        form = {"work": "other", "when": when, "details": "Greased it"}
        response = staff.post("/machines/mill-a/services", **form)
        assert (response.status_code, "Greased it" in response.text) == (422, True)
    assert staff.table("/export/service-log.csv") == []


def test_only_replacing_parts_restarts_the_age_and_time_out_of_service_adds_none(works):
    works.log(happened_at=NOON - timedelta(30))
    for work, days_ago in [(Work.OUT_OF_SERVICE, 20), (Work.BACK_IN_SERVICE, 8), (Work.OTHER, 2)]:
        works.log(work, happened_at=NOON - timedelta(days_ago))
    assert "Age of wear parts 18 days" in works.staff().sees("/machines/mill-a")
