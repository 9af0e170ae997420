"""Box and server agree on what happened, through the mistakes that a real plant makes."""

from datetime import datetime, timedelta

import pytest

from faster_device.formats.stick.layout import Stick
from faster_device.formats.tables.service_log import read_service_log
from faster_device.records.machine_list import Machine, Route
from faster_device.server.store import service_log
from faster_device.training.proposals import propose
from tests.support.staff import text_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SMS = {"numbers": ["+15555550100"]}
SERVICE_NOW = ("4 Service now", "service_now")


def measure(box, *wears, every=HOUR):
    for wear in wears:
        box.wait(every, every)
        box.measure(wear)


def replace_parts(box, day="Today"):
    box.choose("This machine", "Parts replaced", day, "Worn out")


def proposed_states(plant):
    times = [each["recorded_at"] for each in plant.api("readings")["readings"]]
    with plant.server.database.reading() as connection:
        entries = service_log.standing(service_log.log_of(connection, "mill-a"))
    return [each.state for each in propose(map(datetime.fromisoformat, times), entries)]


def test_new_parts_that_staff_undo_count_neither_in_training_nor_on_the_box(plant):
    box = plant.add_box()
    replace_parts(box)
    measure(box, 1, every=2 * DAY)
    measure(box, 3, every=30 * DAY)
    replace_parts(box)
    measure(box, 3, every=2 * DAY)
    old_stick = plant.export(box)
    assert proposed_states(plant)[-1] == 1

    mistake = plant.api("services")["services"][0]
    plant.staff.post(f"/services/{mistake['id']}/undo", reason="It was mill B")
    plant.take_stick(old_stick)
    assert proposed_states(plant) == [1, None, None]

    plant.give_stick(box, plant.write_stick(box))
    box.bench.stick = old_stick
    box.choose("USB stick", "Export")
    on_stick = read_service_log(Stick.at(old_stick).service_log("mill-a"))
    assert (len(on_stick), on_stick[0].id == mistake["id"]) == (1, False)


def test_a_box_that_cannot_know_of_a_return_to_service_still_sends_its_sms(plant):
    box = plant.add_box(sms=SMS)
    box.choose("This machine", "Out of service", "?")
    box.wait(DAY)
    plant.staff.post("/machines/mill-a/services", work="back_in_service")
    measure(box, 4, 4)
    assert (len(box.world.texts), plant.status()) == (1, SERVICE_NOW)

    plant.staff.post("/machines/mill-a/services", work="parts_replaced")
    measure(box, 1, 4, every=DAY)
    assert len(box.world.texts) == 2

    plant.give_stick(box, plant.write_stick(box))
    box.choose("This machine")
    assert "Out of service" in box.find("Out of service")[1]


def test_parts_logged_for_yesterday_come_after_yesterdays_state_4(plant):
    box = plant.add_box()
    measure(box, 4, every=22 * HOUR)
    assert plant.status() == SERVICE_NOW
    box.wait(22 * HOUR)
    assert plant.clock.utc().hour == 8
    replace_parts(box, "Yesterday")
    assert plant.status() == ("Serviced, not measured", "check")
    assert [each["ending"] for each in plant.open_alarms()] == ["parts_replaced"]
    assert proposed_states(plant) == [None]


def test_parts_logged_for_a_month_ago_leave_a_waiting_sms_alone(plant):
    box = plant.add_box(sms=SMS)
    box.world.has_coverage = False
    measure(box, 4)
    replace_parts(box, "30 days ago")
    box.world.has_coverage = True
    box.wait(HOUR)
    assert (len(box.world.texts), plant.status()) == (1, SERVICE_NOW)


@pytest.mark.parametrize("answers", [["ok"] * 7, None], ids=["OK all through", "a wrong day"])
def test_a_clock_set_wrongly_by_hand_hides_no_state_4(plant, answers):
    box = plant.add_box(has_ntp=False)
    measure(box, 1, every=3 * DAY)
    box.cut_power()
    box.wait(7 * DAY)
    box.world.has_coverage = False
    box.boot()
    measure(box, 4, 4, 4, every=DAY)
    box.choose("This box", "Set the clock")
    if answers:
        box.press(*answers)
    else:  # It is after the last time that the box knew, but dates two readings before that.
        box.pick("2027", "Mar", "> 05", "> 09", "> 00", "?")
    box.world.has_coverage = True
    box.boot()
    box.wait(HOUR)
    assert plant.status() == SERVICE_NOW
    assert [each["ending"] for each in plant.open_alarms()] == [None]


@pytest.mark.parametrize("is_same_box", [True, False])
def test_a_reading_that_the_servers_clock_put_a_month_ahead_hides_nothing(plant, is_same_box):
    box = plant.add_box(has_ntp=False)
    plant.clock_error = 30 * DAY
    box.boot()
    measure(box, 1)
    box.wait(HOUR)
    plant.clock_error = timedelta()
    if not is_same_box:
        box.cut_power()
        box = plant.add_box("box-2")
    box.boot()
    measure(box, 3, 4, 4, 4, every=DAY)
    assert plant.status() == SERVICE_NOW
    [alarm] = plant.open_alarms()

    plant.resolve(alarm, finding="as_reported", action="nothing")
    box.cut_power()
    box.wait(27 * DAY)  # The false time has now come.
    assert plant.status() == SERVICE_NOW


def test_a_good_time_survives_a_servers_clock_that_is_an_hour_behind(plant):
    box = plant.add_box()
    plant.clock_error = -HOUR
    measure(box, 1)
    assert plant.status() == ("Time unknown", "check")
    plant.clock_error = timedelta()
    assert plant.status() == ("1 Healthy", "no_action")
    [reading] = plant.api("readings")["readings"]
    assert reading["recorded_at"] == box.store.on_card()[0].recorded_at.isoformat()


def test_a_box_sends_again_what_a_restored_server_has_lost(plant, faster, tmp_path):
    box = plant.add_box(sms=SMS)
    measure(box, *[1] * 4)
    faster("dashboard", "backup", tmp_path / "backup", "--data", plant.server.folder)
    measure(box, 2, 3, 4, 4, 4)
    before = {each["id"] for each in plant.api("readings")["readings"]}
    faster("dashboard", "restore", tmp_path / "backup", "--data", tmp_path / "restored")
    plant.start_server(tmp_path / "restored")
    assert (len(plant.api("readings")["readings"]), plant.open_alarms()) == (4, [])

    box.wait(2 * HOUR)
    assert {each["id"] for each in plant.api("readings")["readings"]} == before
    assert (len(plant.open_alarms()), len(box.world.texts), plant.status()) == (1, 1, SERVICE_NOW)


def test_what_staff_did_comes_back_to_a_restored_server_from_a_box(plant):
    box = plant.add_box()
    older = plant.copy_server("older")
    measure(box, 4, 4)
    plant.resolve(*plant.open_alarms(), finding="false_alarm", action="parts_replaced", details="Ж")
    before = plant.api("services"), plant.status()
    plant.give_stick(box, plant.write_stick(box))

    plant.start_server(older)
    plant.take_stick(plant.export(box))
    [alarm] = plant.api("alarms")["alarms"]
    assert (alarm["finding"], alarm["note"], alarm["resolved_by"]) == ("false_alarm", "Ж", "staff")
    assert (plant.api("services"), plant.status()) == before


@pytest.fixture
def alarmed(plant):
    """A box has heard state 4 twice, and staff have acknowledged the alarm."""
    box = plant.add_box()
    measure(box, 4, 4)
    plant.staff.post(f"/alarms/{plant.open_alarms()[0]['id']}/acknowledge", comment="WO 17")
    return box


def live_alarms(plant):
    return [(each["ending"], each["comment"]) for each in plant.open_alarms()]


@pytest.mark.parametrize("is_heard_meanwhile", [False, True])
@pytest.mark.parametrize("mistake", ["void", "assign"])
def test_undoing_a_correction_leaves_one_alarm(plant, alarmed, mistake, is_heard_meanwhile):
    paths = [f"/readings/{each['id']}" for each in plant.api("readings")["readings"]]
    for path in paths:
        plant.staff.post(f"{path}/{mistake}", machine="mill-b", reason="A slip")
    assert live_alarms(plant) == [("withdrawn", "WO 17")]
    measure(alarmed, *[4] * is_heard_meanwhile)
    for path in paths:
        plant.staff.post(f"{path}/assign", machine="mill-a", reason="It was right")
        assert live_alarms(plant) == [(None, "WO 17")]


def test_removing_a_machine_and_adding_it_again_leaves_one_alarm(plant, alarmed):
    machines = plant.server.plant
    machines.edit(lambda listed: listed.without_machine("mill-a"), plant.admin)
    assert live_alarms(plant) == [("withdrawn", "WO 17")]
    measure(alarmed, 4)  # A reading of an unlisted machine lists it.
    assert live_alarms(plant) == [(None, "WO 17")]


def test_a_renamed_route_keeps_its_alarm(plant):
    def with_route(name, in_place_of=None):
        daily = Machine(id="mill-a", interval_h=24)
        route = Route(name=name, machines=("mill-a",))
        plant.server.plant.edit(
            lambda old: old.with_machine(daily).with_route(route, in_place_of), plant.admin
        )

    with_route("Mills")
    box = plant.add_box()
    measure(box, 1)
    box.wait(3 * DAY)
    plant.staff.post(f"/alarms/{plant.open_alarms()[0]['id']}/acknowledge", comment="Tomorrow")
    with_route("North mills", "Mills")
    [alarm] = plant.api("alarms")["alarms"]
    assert (alarm["subject"], alarm["comment"], alarm["ending"]) == (
        "North mills",
        "Tomorrow",
        None,
    )


def test_parts_replaced_before_the_reading_do_not_resolve_its_alarm(plant, alarmed):
    [alarm] = plant.open_alarms()
    when = f"{plant.clock.utc() - 5 * HOUR:%Y-%m-%dT%H:%M}"
    answer = plant.resolve(alarm, finding="as_reported", action="parts_replaced", when=when)
    assert "sounded like this after that replacement" in text_of(answer)
    assert (plant.open_alarms(), plant.api("services")["services"]) == ([alarm], [])


@pytest.mark.parametrize("is_logged_on_the_box", [False, True])
def test_an_alarm_opens_again_if_the_parts_that_resolved_it_are_undone(
    plant, alarmed, is_logged_on_the_box
):
    if is_logged_on_the_box:
        replace_parts(alarmed)
    action = "nothing" if is_logged_on_the_box else "parts_replaced"
    plant.resolve(*plant.open_alarms(), finding="as_reported", action=action)
    assert plant.open_alarms() == []
    [entry] = plant.api("services")["services"]
    plant.staff.post(f"/services/{entry['id']}/undo", reason="Not done after all")
    assert (live_alarms(plant), plant.status()) == ([(None, "WO 17")], SERVICE_NOW)

    plant.staff.post(f"/services/{entry['id']}/undo", restore="yes", reason="It was done")
    assert plant.open_alarms() == []
