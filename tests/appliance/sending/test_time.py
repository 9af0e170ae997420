from datetime import timedelta

import pytest

from faster_device.records.reading import new_id
from faster_device.records.times import TimeSource
from faster_device.records.types import ServiceEntry, Work, time_of
from tests.support.fakes import NOON
from tests.support.uplink import MODELS, Hat

TEMPLATE = [{"name": "portal", "url": "http://portal.example/w?t={time}"}]


def is_near(when, expected):
    return abs(when - expected) < timedelta(seconds=15)


def times_on_the_box(box):
    return list(map(time_of, box.box.records()))


def test_messages_of_this_boot_are_dated_by_their_age_on_both_sides(boot, ingest, clock):
    box = boot(ingest, dashboard=ingest.settings)
    box.measure()
    box.add(ServiceEntry(new_id(), "mill-a", None, Work.PARTS_REPLACED), ago_s=3 * 86400)
    assert times_on_the_box(box) == [None, None]
    clock.now_s += 7200
    box.run()
    for reading, entry in (map(time_of, ingest.stored.values()), times_on_the_box(box)):
        assert is_near(reading, NOON)
        assert is_near(entry, NOON - timedelta(days=3))


def test_a_reading_of_an_earlier_boot_gets_no_invented_time(boot, ingest):
    reading = boot(dashboard=ingest.settings).measure()
    box = boot(ingest, dashboard=ingest.settings, ntp_time=NOON)
    box.run()
    assert (ingest.stored[reading].recorded_at, times_on_the_box(box)) == (None, [None])


def test_a_wrong_network_time_is_corrected_on_both_sides(boot, ingest):
    box = boot(ingest, dashboard=ingest.settings)
    box.world.network_time = lambda: ingest.now() + timedelta(hours=2)
    box.measure()
    box.measure()
    box.run()
    times = [*map(time_of, ingest.stored.values()), *times_on_the_box(box)]
    assert [is_near(each, NOON) for each in times] == [True] * 4


def test_a_lesser_source_never_overrides_a_better_one(boot):
    box = boot(ntp_time=NOON)
    for source in (TimeSource.MODEM, TimeSource.DASHBOARD):
        box.clock.learn(NOON.timestamp() + 999, source)
    assert (box.clock.utc_now(), box.clock.source) == (NOON, TimeSource.NTP)


def test_a_drifting_clock_is_set_right_without_moving_the_past(boot, ingest, clock):
    box = boot(dashboard=ingest.settings)
    box.clock.learn(NOON.timestamp(), TimeSource.DASHBOARD)
    box.measure()
    box.clock.learn(NOON.timestamp() + 600, TimeSource.DASHBOARD)
    assert is_near(times_on_the_box(box)[0], NOON)
    assert box.clock.utc_now() == NOON + timedelta(minutes=10)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("source", ["network_time", "server_time"])
def test_the_modem_gives_the_time_at_start(boot, clock, model, source):
    box = boot(hat=Hat(clock, model, **{source: lambda: NOON}), url_template=TEMPLATE)
    box.sender.warm_up()
    assert is_near(box.clock.utc_now(), NOON)


@pytest.mark.parametrize("model", MODELS)
def test_a_modems_unset_clock_is_no_time(boot, clock, model):
    box = boot(hat=Hat(clock, model), url_template=TEMPLATE)
    box.sender.warm_up()
    assert "AT+CNTP" in box.hat.modem.commands
    assert box.clock.utc_now() is None


def test_the_network_time_needs_no_data_link(boot):
    box = boot(url_template=TEMPLATE)
    box.world.network_time, box.world.bearer_s = lambda: NOON, 1000
    box.sender.warm_up()
    assert box.clock.source is TimeSource.MODEM
