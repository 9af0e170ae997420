"""What a stick or a folder says changes nothing that matters without a person's look."""

from tests.journeys.test_one_record import DAY, HOUR, SERVICE_NOW, measure, replace_parts
from tests.support.studio import Engineer


def test_state_1_is_not_advised_for_what_the_box_heard_as_state_4(plant):
    box = plant.add_box()
    replace_parts(box)
    measure(box, 1, 4, every=3 * DAY)
    engineer = Engineer(plant.server, plant.staff.client)
    engineer.drop_folder(plant.export(box))
    assert "But the box heard a fault" in engineer.get("/machines/mill-a/proposals")
    engineer.accept_proposals("mill-a")
    assert sorted(map(bool, engineer.states("mill-a").values())) == [False, True]


def test_an_unsigned_stick_ends_no_alarm(plant):
    box = plant.add_box()
    measure(box, 4, 4)
    stranger = plant.add_box("box-9")
    stranger.world.has_coverage = False
    stranger.wait(HOUR)
    replace_parts(stranger)
    stick = plant.export(stranger)
    for records in stick.rglob("*-for-dashboard.txt"):
        records.unlink()
    Engineer(plant.server, plant.staff.client).drop_folder(stick)
    assert (plant.status(), plant.api("services")["services"]) == (SERVICE_NOW, [])


def test_the_dashboard_puts_a_sticks_model_in_use_once_a_reading_names_it(plant):
    box, engineer = plant.add_box(), Engineer(plant.server, plant.staff.client)
    assert "no reading was made with it" in engineer.drop_folder(plant.export(box))
    measure(box, 1)
    assert "which is now the one in use" in engineer.drop_folder(plant.export(box))
