import logging
from datetime import UTC, datetime, timedelta

import pytest

from faster_device.appliance.clock import TimeSource
from faster_device.appliance.destinations import MOST_THINGSPEAK_ZEROS
from faster_device.errors import StorageError
from faster_device.reading import Outcome, Verdict
from faster_device.simulator.loopback import fetch_from_loopback
from tests.support.fakes import NOON
from tests.support.servers import ThingSpeakChannel

SENT = ("sent", None)
THINGSPEAK = {"write_key": ThingSpeakChannel.KEY, "url": "http://127.0.0.1"}


def template(url="http://127.0.0.1/w?s={state}", **rule):
    return [{"name": "portal", "url": url, **rule}]


def test_with_no_destination_the_modem_is_left_alone(boot):
    box = boot()
    reading = box.add()
    box.sender.warm_up()
    assert (box.send(), list(box.modem.commands)) == ([], [])
    assert box.delivery(reading) == ("nowhere", None)


def test_a_failed_send_backs_off_outlasts_a_reboot_and_arrives_once(boot, dashboard):
    box = boot(dashboard=dashboard.settings)
    box.surroundings.has_coverage = False
    readings = [box.add(), box.add()]
    assert box.send(turns=9) == [0, 20, 40, 80, 160, 320, 640, 900, 900]
    assert box.delivery(readings[1]) == ("waiting", "No network")

    box = boot(dashboard=dashboard.settings)
    box.surroundings.lost_replies = 2
    box.send()
    assert [box.delivery(each) for each in readings] == [SENT, SENT]
    assert sorted(each.id for each in dashboard.readings("mill-a")) == sorted(readings)


def test_a_new_measurement_ends_the_back_off(boot, dashboard):
    box = boot(dashboard=dashboard.settings)
    box.surroundings.lost_replies = 5
    box.add()
    box.send(turns=5)
    box.sender.retry_now()
    assert box.send() == [0]


def test_an_unsigned_200_is_not_delivery(boot, dashboard):
    box = boot(dashboard=dashboard.settings, fetch=lambda url: (200, b"<h1>Top up your SIM</h1>"))
    reading = box.add()
    box.send(turns=2)
    assert box.delivery(reading) == ("waiting", "Unsigned answer")


def test_a_wrong_key_is_named_and_the_reading_waits_for_the_right_one(boot, dashboard, caplog):
    caplog.set_level(logging.DEBUG)
    box = boot(dashboard=dashboard.settings | {"key": "f" * 64})
    reading = box.add()
    box.send(turns=10)
    assert box.delivery(reading) == ("waiting", "Key not accepted")
    box = boot(dashboard=dashboard.settings)
    box.send()
    assert box.delivery(reading) == SENT
    assert dashboard.key not in caplog.text + "".join(box.modem.commands)


def test_a_dashboard_set_up_later_gets_the_earlier_readings(boot, dashboard):
    reading = boot().add()
    boot(dashboard=dashboard.settings).send()
    assert [each.id for each in dashboard.readings("mill-a")] == [reading]


def test_a_reading_of_this_boot_is_dated_by_its_age_on_both_sides(boot, dashboard, clock):
    box = boot(dashboard=dashboard.settings)
    reading = box.add()
    clock.now_s += 7200
    box.send()
    expected = datetime.now(UTC) - timedelta(hours=2)
    for side in (dashboard.readings("mill-a")[0], box.store.result(reading).reading):
        assert abs(side.recorded_at - expected) < timedelta(minutes=1)


def test_a_reading_of_an_earlier_boot_gets_no_invented_time(boot, dashboard):
    reading = boot(dashboard=dashboard.settings).add()
    box = boot(dashboard=dashboard.settings, ntp_time=NOON)
    box.send()
    assert dashboard.readings("mill-a")[0].recorded_at is None
    assert box.store.result(reading).reading.recorded_at is None


def test_the_network_gives_the_time_at_start(boot):
    box = boot(url_template=template())
    box.surroundings.network_time = lambda: NOON
    box.modem.receive(b"AT\rAT+CLTS=1\rAT&W\rAT+CFUN=1,1\r")
    box.sender.warm_up()
    assert box.clock.utc_now() == NOON


def test_thingspeak_gets_a_paced_backlog_with_its_own_times(boot, clock):
    channel = ThingSpeakChannel(clock)
    box = boot(thingspeak=THINGSPEAK, fetch=channel, ntp_time=NOON)
    recording = box.store.begin_recording("mill-a", frozenset())
    box.add(Verdict(Outcome.NO_MODEL), recording)
    box.add(recording=recording)
    box.send()
    assert channel.zeros == 0
    assert channel.entries == [
        {"status": "mill-a no_model", "created_at": "2027-03-01T12:00:00Z"},
        {"field1": "3", "field2": "2.75", "field3": "0.75"}
        | {"status": "mill-a ok", "created_at": "2027-03-01T12:00:01Z"},
    ]


def test_thingspeaks_zero_is_retried(boot, clock):
    channel = ThingSpeakChannel(clock)
    channel.last_write_s = clock() + 20
    box = boot(thingspeak=THINGSPEAK, fetch=channel)
    reading = box.add()
    box.send(turns=1)
    assert box.delivery(reading) == ("waiting", "Server said 0")
    box.send()
    assert box.delivery(reading) == SENT


def test_a_lost_thingspeak_answer_neither_doubles_nor_blocks(boot, clock):
    channel = ThingSpeakChannel(clock)
    box = boot(thingspeak=THINGSPEAK, fetch=channel, ntp_time=NOON)
    box.surroundings.lost_replies = 1
    first, second = box.add(), box.add()
    box.send()
    assert (len(channel.entries), channel.zeros) == (2, MOST_THINGSPEAK_ZEROS)
    assert (box.delivery(first), box.delivery(second)) == (("refused", "Server said 0"), SENT)


def test_an_earlier_wrong_key_does_not_use_up_thingspeaks_retries(boot, clock):
    channel = ThingSpeakChannel(clock)
    box = boot(thingspeak=THINGSPEAK | {"write_key": "WRONG"}, fetch=channel)
    reading = box.add()
    box.send(turns=10)
    assert box.delivery(reading) == ("waiting", "Key not accepted")
    channel.last_write_s = clock() + 20
    boot(thingspeak=THINGSPEAK, fetch=channel).send()
    assert box.delivery(reading) == SENT


def test_a_template_gets_encoded_values_and_no_reading_without_a_state(boot):
    urls = []
    box = boot(
        url_template=template("http://127.0.0.1/{machine}?s={state}&t={time}"),
        fetch=lambda url: urls.append(url) or (200, b""),
        ntp_time=NOON,
    )
    box.add()
    box.add(Verdict(Outcome.SILENT))
    box.send()
    assert urls == ["http://127.0.0.1/mill-a?s=3&t=2027-03-01T12%3A00%3A02Z"]


@pytest.mark.parametrize(
    ("rule", "response", "delivery"),
    [
        ({"success_body": "^OK$"}, (200, b"OK\r\n"), SENT),
        ({"success_body": "^OK$"}, (200, b"NOT OK"), ("waiting", "Unknown answer")),
        ({"success_status": 204}, (204, b""), SENT),
        ({}, (302, b""), ("waiting", "HTTP error 302")),
    ],
)
def test_a_templates_rule_decides_success(boot, rule, response, delivery):
    box = boot(url_template=template(**rule), fetch=lambda url: response)
    reading = box.add()
    box.send(turns=1)
    assert box.delivery(reading) == delivery


def test_one_rejected_reading_does_not_block_the_rest(boot):
    box = boot(
        url_template=template("http://127.0.0.1/{id}"),
        fetch=lambda url: (500 if bad in url else 200, b""),
    )
    bad, good = box.add(), box.add()
    box.send(turns=5)
    assert (box.delivery(bad), box.delivery(good)) == (("waiting", "HTTP error 500"), SENT)


def test_each_destination_is_tracked_apart(boot, dashboard):
    def fetch(url):
        return fetch_from_loopback(url) if url.startswith(dashboard.url) else (603, b"")

    box = boot(dashboard=dashboard.settings, url_template=template(), fetch=fetch)
    readings = [box.add(), box.add()]
    box.send(turns=6)
    assert len(dashboard.readings("mill-a")) == 2
    assert box.delivery(readings[0]) == ("waiting", "Host not found")


def test_readings_made_under_an_earlier_device_id_still_arrive(boot, dashboard):
    reading = boot().add()
    key = dashboard.accounts.add_device("renamed")
    boot(device="renamed", dashboard=dashboard.settings | {"key": key}).send()
    assert [(each.id, each.device) for each in dashboard.readings("mill-a")] == [
        (reading, "renamed")
    ]


def test_a_wrong_network_time_is_corrected_on_both_sides(boot, dashboard):
    box, now = boot(dashboard=dashboard.settings), datetime.now(UTC)
    box.clock.learn(now.timestamp() + 7200, TimeSource.MODEM)
    readings = [box.add(), box.add()]
    box.send()
    for each in [*dashboard.readings("mill-a"), *(box.store.result(r).reading for r in readings)]:
        assert abs(each.recorded_at - now) < timedelta(minutes=1)


def test_the_network_time_needs_no_data_link(boot):
    box = boot(url_template=template())
    box.surroundings.network_time, box.surroundings.bearer_s = lambda: NOON, 1000
    box.modem.receive(b"AT\rAT+CLTS=1\rAT&W\rAT+CFUN=1,1\r")
    reading = box.add()
    box.send(turns=1)
    assert box.store.result(reading).reading.recorded_at < NOON


def test_a_card_that_turns_read_only_causes_no_repeats(boot):
    urls = []
    box = boot(url_template=template(), fetch=lambda url: urls.append(url) or (200, b""))
    reading = box.add()
    with box.database.transaction() as connection:
        connection.execute("PRAGMA query_only = ON")
    for _ in range(3):
        with pytest.raises(StorageError):
            box.send(turns=1)
    connection.execute("PRAGMA query_only = OFF")
    box.send()
    assert (len(urls), box.delivery(reading)) == (1, SENT)


def test_a_removed_destination_is_named_and_its_readings_wait_for_its_return(boot):
    reading = boot(url_template=template()).add()
    assert boot().delivery(reading) == ("waiting", "Destination gone")
    box = boot(url_template=template(), fetch=lambda url: (200, b""))
    box.send()
    assert box.delivery(reading) == SENT
