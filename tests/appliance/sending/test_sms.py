from datetime import timedelta

import pytest

from faster_device.appliance.destinations import MOST_UNANSWERED_SMS
from faster_device.appliance.storage.record_table import StoredRecord
from faster_device.records.reading import Mark, Outcome, State, Verdict, new_id
from faster_device.records.types import Correction, ServiceEntry, Work
from tests.support.fakes import NOON, a_reading
from tests.support.uplink import MODELS, Hat

HOUR = timedelta(hours=1)
NUMBER = "+15555550100"
SMS = {"numbers": [NUMBER]}


def state(number, **changes):
    return a_reading(verdict=Verdict(Outcome.OK, State(number)), **{"recorded_at": None} | changes)


def work(kind):
    return ServiceEntry(new_id(), "mill-a", None, kind)


@pytest.mark.parametrize("model", MODELS)
def test_state_4_is_texted_to_each_number_in_local_time(boot, clock, model):
    numbers = [NUMBER, "+15555550101"]
    box = boot(hat=Hat(clock, model), sms={"numbers": numbers}, time_zone="Europe/Podgorica")
    box.add(state(4, recorded_at=NOON, marks=frozenset([Mark.SIMULATED])))
    box.run()
    text = "FASTER mill-a: 4 Service now. 2027-03-01 13:00 CET. Simulated."
    assert box.world.texts == [(number, text) for number in numbers]


@pytest.mark.parametrize(
    ("between", "texts"),
    [
        (state(4), 1),
        (state(3), 1),
        (a_reading(verdict=Verdict(Outcome.STOPPED)), 1),
        (state(1, marks=frozenset([Mark.CUT_SHORT])), 1),
        (state(1, machine="mill-b"), 1),
        (work(Work.OUT_OF_SERVICE), 1),
        (state(2), 2),
        (work(Work.PARTS_REPLACED), 2),
        (state(4, machine="mill-b"), 2),
    ],
)
def test_one_sms_for_each_episode_across_reboots(boot, clock, between, texts):
    hat = Hat(clock)
    for message in (state(4), between, state(4)):
        box = boot(hat=hat, sms=SMS)
        box.add(message)
        box.run()
    assert len(hat.world.texts) == texts


def test_old_news_is_not_texted(boot):
    box = boot(sms=SMS)
    box.outbox.add(StoredRecord(state(4, recording_id=new_id()), position=0), may_text=False)
    box.add(Correction(new_id(), "box-1", box.add(state(4)), 1))
    box.add(state(4))
    box.add(work(Work.PARTS_REPLACED))
    box.outbox.add_history(StoredRecord(state(4, recorded_at=NOON + HOUR), position=99))
    box.outbox.review_alarms("mill-a")
    box.run()
    assert box.world.texts == []


def test_an_undone_alarm_does_not_silence_a_real_one(boot):
    box = boot(sms=SMS)
    box.add(Correction(new_id(), "box-1", box.add(state(4)), 1))
    box.add(state(4))
    box.run()
    assert len(box.world.texts) == 1


def test_a_refused_sms_is_tried_until_it_goes(boot):
    box = boot(sms=SMS)
    box.world.has_sms_credit = False
    reading = box.add(state(4))
    box.run(3600)
    assert box.delivery(reading) == ("waiting", "SMS refused")
    box.world.has_sms_credit = True
    box.run()
    assert len(box.world.texts) == 1


def test_an_sms_that_is_never_confirmed_is_not_repeated_for_ever(boot):
    box = boot(sms=SMS)
    box.world.lost_replies = 99
    reading = box.add(state(4))
    box.run()
    assert len(box.world.texts) == MOST_UNANSWERED_SMS
    assert box.delivery(reading) == ("refused", "Unconfirmed")


def test_an_sms_needs_no_data_link(boot, ingest):
    box = boot(sms=SMS, dashboard=ingest.settings)
    box.world.bearer_s = 1e6
    box.add(state(4))
    box.run(300)
    assert len(box.world.texts) == 1


def test_a_modem_kept_for_alarms_is_checked_hourly_but_not_restarted_for_old_failures(boot):
    box = boot(sms=SMS)
    box.world.sim = None
    box.run_for(3.5 * 3600)
    assert box.sender.status().modem_fault == "No SIM"
    box.world.sim = "READY"
    box.run_for(5 * 3600)
    assert box.sender.status().modem_fault is None
    assert list(box.hat.modem.commands).count("AT+CFUN=1,1") == 1
