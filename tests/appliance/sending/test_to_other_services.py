import logging

import pytest

from faster_device.appliance.destinations import MOST_THINGSPEAK_ZEROS
from faster_device.appliance.storage.record_table import StoredRecord
from faster_device.hardware.modem.channel import AtChannel, ModemError
from faster_device.records.reading import Outcome, Verdict, new_id
from faster_device.records.types import Correction, ServiceEntry, Work
from tests.support.fakes import NOON, a_reading
from tests.support.far_ends import ThingSpeakChannel

SENT = ("sent", None)
THINGSPEAK = {"write_key": ThingSpeakChannel.KEY}


def template(url="http://portal.example/w?s={state}", **rule):
    return [{"name": "portal", "url": url, **(rule or {"success_body": "^OK$"})}]


@pytest.fixture
def channel(clock):
    return ThingSpeakChannel(clock)


@pytest.fixture
def box(boot, channel):
    return boot(channel, thingspeak=THINGSPEAK, ntp_time=NOON)


def test_thingspeak_gets_a_paced_backlog_with_a_second_for_each_reading(box, channel):
    first = box.add(a_reading(verdict=Verdict(Outcome.NO_MODEL)))
    second = box.add(a_reading())
    box.add(ServiceEntry(new_id(), "mill-a", NOON, Work.OTHER))
    box.run()
    assert channel.zeros == 0
    assert channel.entries == [
        {"status": f"mill-a no_model {first}", "created_at": "2027-03-01T12:00:00Z"},
        {"field1": "3", "field2": "2.75", "field3": "0.75"}
        | {"status": f"mill-a ok {second}", "created_at": "2027-03-01T12:00:01Z"},
    ]


def test_thingspeaks_zero_is_retried(box, channel, clock):
    channel.last_write_s = clock() + 20
    reading = box.measure()
    box.run(until=lambda: channel.zeros)
    assert box.delivery(reading) == ("waiting", "Server said 0")
    box.run()
    assert box.delivery(reading) == SENT


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_lost_thingspeak_answer_neither_doubles_nor_blocks(boot, channel, is_dated):
    first = boot(thingspeak=THINGSPEAK, ntp_time=NOON if is_dated else None).measure()
    box = boot(channel, thingspeak=THINGSPEAK, ntp_time=NOON.replace(hour=13))
    box.world.lost_replies = 1
    second = box.measure()
    box.run()
    boot(channel, thingspeak=THINGSPEAK).run()
    assert (len(channel.entries), channel.zeros) == (2, MOST_THINGSPEAK_ZEROS)
    assert (box.delivery(first), box.delivery(second)) == (("refused", "Unconfirmed"), SENT)
    assert ("time_unknown" in channel.entries[0]["status"]) != is_dated


def test_a_power_cut_before_thingspeaks_answer_does_not_double(boot, channel):
    def cut_after(url):
        channel(url)
        raise SystemExit

    box = boot(cut_after, thingspeak=THINGSPEAK)
    box.world.network_time = lambda: NOON.replace(hour=14)  # Wrong, and later put right.
    box.measure()
    with pytest.raises(SystemExit):
        box.run()
    boot(channel, thingspeak=THINGSPEAK, ntp_time=NOON).run()
    assert len(channel.entries) == 1


def test_what_a_full_channel_refused_goes_after_a_test(box, channel):
    channel.last_write_s = float("inf")
    reading = box.measure()
    box.run()
    assert box.delivery(reading) == ("refused", "Server said 0")
    channel.last_write_s = 0
    box.sender.request_test()
    box.run_for(100)
    assert (box.delivery(reading), channel.entries[0]) == (SENT, {"status": "box-1 test"})


def test_a_wrong_write_key_is_named_but_never_logged(boot, channel, caplog):
    caplog.set_level(logging.DEBUG)
    box = boot(channel, thingspeak={"write_key": "SECRET"})
    box.world.lost_replies = 1
    reading = box.measure()
    box.run(3600)
    assert box.delivery(reading) == ("waiting", "Key not accepted")
    assert "SECRET" not in caplog.text + str(box.sender.status())
    store_files = box.database.path.parent.glob("store.*")
    assert {b"SECRET" in file.read_bytes() for file in store_files} == {False}
    box = boot(channel, thingspeak=THINGSPEAK)
    box.run()
    assert box.delivery(reading) == SENT


def test_a_machine_may_have_its_own_channel(boot):
    urls = []
    channels = [{"write_key": "REST"}, {"write_key": "B", "machine": "mill-b"}]
    box = boot(lambda url: urls.append(url) or (200, b"1"), thingspeak=channels)
    box.measure(machine="mill-a")
    box.measure(machine="mill-b")
    box.run()
    keys = {url.partition("status=")[2][:6]: url.partition("&")[0] for url in urls}
    assert (len(urls), keys["mill-a"]) == (2, "http://api.thingspeak.com/update?api_key=REST")
    assert keys["mill-b"].endswith("api_key=B")


def test_undone_and_restored_readings_go_to_the_dashboard_alone(boot, ingest, channel):
    def fetch(url):
        return channel(url) if "thingspeak" in url else ingest(url)

    box = boot(fetch, dashboard=ingest.settings, thingspeak=THINGSPEAK)
    box.add(Correction(new_id(), "box-1", box.measure(), 1))
    box.outbox.add_history(StoredRecord(a_reading()))
    box.run()
    assert (len(ingest.stored), channel.entries) == (3, [])


def test_a_template_gets_encoded_values_and_no_reading_without_a_state(boot):
    urls = []
    box = boot(
        lambda url: urls.append(url) or (200, b"OK"),
        url_template=template("http://portal.example/{machine}?s={state}&t={time}"),
        ntp_time=NOON,
    )
    box.measure()
    box.measure(Verdict(Outcome.SILENT))
    box.run()
    assert urls == ["http://portal.example/mill-a?s=3&t=2027-03-01T12%3A00%3A02Z"]


@pytest.mark.parametrize(
    ("rule", "response", "delivery"),
    [
        ({"success_body": "^OK$"}, (200, b"OK\r\n"), SENT),
        ({"success_body": "^OK$"}, (200, b"NOT OK"), ("waiting", "Unknown answer")),
        ({"success_status": 204}, (204, b""), SENT),
        ({}, (404, b""), ("waiting", "HTTP error 404")),
    ],
)
def test_a_templates_rule_decides_success(boot, rule, response, delivery):
    box = boot(lambda url: response, url_template=template(**rule))
    reading = box.measure()
    box.run(60)
    assert box.delivery(reading) == delivery


def test_a_reading_outlasts_an_operators_page_and_arrives_once_there_is_credit(boot):
    answers = [b"<html><h1>Your credit is used up</h1><button>OK</button></html>"] * 3 + [b"OK"]
    box = boot(lambda url: (200, answers.pop(0)), url_template=template())
    reading = box.measure()
    box.run(30)
    assert box.delivery(reading) == ("waiting", "Unknown answer")
    box.run()
    assert (box.delivery(reading), answers) == (SENT, [])


def test_readings_wait_for_a_rule_that_an_operators_page_cannot_meet(boot):
    urls = []
    box = boot(
        lambda url: urls.append(url) or (200, b"Your credit is used up"),
        url_template=template(success_status=200),
    )
    reading = box.measure()
    box.run(600)
    assert (box.delivery(reading), urls) == (("waiting", "Template unsafe"), [])
    box = boot(lambda url: (200, b"OK"), url_template=template())
    box.run()
    assert box.delivery(reading) == SENT


def test_a_page_that_the_modem_could_not_read_is_no_empty_answer(boot, monkeypatch):
    def fail(*_):
        raise ModemError("The body did not come", "Try again.")

    monkeypatch.setattr(AtChannel, "await_body", fail)
    box = boot(lambda url: (200, b"No credit"), url_template=template(success_body="^$"))
    reading = box.measure()
    box.run(30)
    assert box.delivery(reading) == ("waiting", "Unknown answer")


def test_each_destination_is_tracked_apart(boot, ingest):
    def fetch(url):
        return (603, b"") if "portal" in url else ingest(url)

    box = boot(fetch, dashboard=ingest.settings, url_template=template())
    readings = [box.measure(), box.measure()]
    box.run(300)
    assert list(ingest.stored) == readings
    assert box.delivery(readings[0]) == ("waiting", "Host not found")


def test_readings_for_a_removed_destination_wait_unseen_for_its_return(boot):
    reading = boot(url_template=template()).measure()
    assert boot(thingspeak=THINGSPEAK).sender.status().unsent == 0
    box = boot(lambda url: (200, b"OK"), url_template=template())
    box.run()
    assert box.delivery(reading) == SENT
