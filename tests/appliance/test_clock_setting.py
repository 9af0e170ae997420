from datetime import timedelta

import pytest

from faster_device.appliance.panel import clock_setting
from faster_device.appliance.panel.signals import SetClock

OFFER = ("Set the clock?", "NEXT:no   OK:yes")
NOON_UTC = ("2027", "Mar", "> 01", "> 13", "> 00")


@pytest.fixture
def box(new_box):
    routes = [{"name": "Mills", "machines": ["mill-a", "mill-b"]}]
    return new_box(has_ntp=False, network="none", time_zone="Europe/Podgorica", routes=routes)


def recorded_at(box):
    return [each.recorded_at for each in box.store.on_card()]


def is_near(seen, true):
    return abs(seen - true) < timedelta(minutes=1)


def test_a_box_with_no_network_asks_for_the_time_and_dates_what_it_has_recorded(box, clock):
    started_at = clock.utc()
    assert box.choose("Walk a route", "> Mills") == OFFER
    box.measure()
    assert (box.press("ok"), recorded_at(box)) == (OFFER, [None])
    box.press("ok")
    assert box.pick(*NOON_UTC)[0] == "01 Mar 27 13:00?"
    assert box.press("ok") == ("Clock is set", "01 Mar 13:00")
    assert is_near(recorded_at(box)[0], started_at)
    box.measure()
    assert box.press("ok")[0] == "Route finished"


def test_a_slip_is_put_right_and_the_next_boot_starts_from_the_last_time(box, clock):
    started_at = clock.utc()
    box.choose("This box", "Set the clock", "2028", "Feb", "> 29", "> 13", "> 00", "?")
    box.measure()
    box.choose("This box", "Set the clock", *NOON_UTC, "?")
    assert is_near(recorded_at(box)[0], started_at)
    box.measure()
    box.boot()
    box.choose("This box", "Set the clock")
    assert box.press(*["ok"] * 4)[0] == "Minutes"
    assert box.pick("> 30")[0] == "01 Mar 27 13:30?"


@pytest.mark.parametrize("has_known_time", [True, False])
def test_pressing_ok_through_every_screen_sets_no_time(box, has_known_time):
    box.has_ntp = has_known_time
    box.boot()
    box.measure()
    box.wait(timedelta(days=7, minutes=2))
    box.has_ntp = False
    box.boot()
    box.measure()
    assert box.press("ok") == OFFER
    assert box.press(*["ok"] * 6) == ("Clock not set:", "pick with NEXT")
    assert (box.press("ok")[1], recorded_at(box)[1]) == ("> Record only", None)


def test_a_time_before_the_last_recording_is_taken_only_on_purpose(box):
    box.choose("This box", "Set the clock", "2028", "Feb", "> 29", "> 13", "> 00", "?")
    box.measure()
    box.boot()
    box.measure()
    assert box.choose("This box", "Set the clock", *NOON_UTC) == (
        "Clock not set:",
        "it is too early",
    )
    assert (box.press("ok")[0], recorded_at(box)[1]) == ("mill-a", None)
    box.choose("This box", "Set the clock", *NOON_UTC, "Set it anyway", "?")
    assert recorded_at(box)[1].year == 2027


def test_the_dashboard_overrules_a_person_and_cannot_be_overruled(new_box, clock):
    box = new_box(has_ntp=False)
    box.world.has_coverage = False
    box.boot()
    box.choose("This box", "Set the clock", "2026", "Jan", "> 02", "> 00", "> 00", "?")
    started_at = clock.utc()
    box.measure()
    box.world.has_coverage = True
    box.wait(timedelta(hours=2))
    assert is_near(recorded_at(box)[0], started_at)
    assert is_near(box.readings[0].recorded_at, started_at)
    assert box.choose("This box", "Set the clock")[0] == "Set by network"


def test_every_screen_fits_and_offers_only_days_that_exist(box):
    parts = box.parts.jobs.box
    pages = [
        clock_setting.step(
            SetClock((2027, 2, 28, 23, 55)[:count]), parts.clock, parts.settings.running.zone
        )
        for count in range(6)
    ]
    assert [len(page.choices) for page in pages[1:]] == [12, 28, 24, 12, 1]
    assert max(len(line) for page in pages for each in page.choices for line in each.frame) <= 16


def test_the_mobile_networks_time_overrules_a_person(new_box, clock):
    box = new_box(has_ntp=False, dashboard="", sms={"numbers": ["+15555550100"]})
    box.world.has_coverage, box.world.network_time = False, clock.utc
    box.boot()
    box.choose("This box", "Set the clock", "2026", "Jan", "> 02", "> 00", "> 00", "?")
    started_at = clock.utc()
    box.measure()
    box.world.has_coverage = True
    box.wait(timedelta(hours=2))
    assert is_near(recorded_at(box)[0], started_at)
