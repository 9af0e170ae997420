import os
import time
from functools import partial

import pytest

from faster_device.formats.settings import ModemSettings
from faster_device.hardware.modem.channel import ModemError, open_serial
from faster_device.hardware.modem.power_key import PowerKey
from faster_device.hardware.modem.sim868 import LONGEST_URL, Response, Sim868
from faster_device.simulator.modem import Modem, Surroundings
from faster_device.simulator.modem_ports import on_pseudo_terminal, on_socket
from faster_device.simulator.pins import Pins
from tests.support.fakes import NOON, InstantPort

URL = "http://127.0.0.1/write?key=SECRET"
ANSWER = Response(200, b"line\r\nOK\r\n17")


class Rig:
    def __init__(self, clock, *, is_on=True, has_key=False, bytes_per_read=4096, **surroundings):
        self.requests, self.pulses = [], []
        self.modem = Modem(clock, Surroundings(**surroundings), is_on=is_on, fetch=self.fetch)
        pins = self.pins = Pins()
        pins.listeners[4] = self.drive
        settings = ModemSettings(apn="internet", user="u", password="SECRET")
        port = partial(InstantPort, self.modem, clock, bytes_per_read)
        self.driver = Sim868(
            settings, port, clock, PowerKey(pins, 4, settings) if has_key else None
        )

    def fetch(self, url):
        self.requests.append(url)
        return ANSWER.status, ANSWER.body

    def drive(self, level):
        self.pulses.append(level)
        self.modem.drive_power_key(level)

    def get(self, url=URL):
        self.driver.register()
        self.driver.open_data_link()
        return self.driver.get(url)

    def failure(self):
        with pytest.raises(ModemError) as caught:
            self.get()
        assert "SECRET" not in str(caught.value)
        return caught.value.brief


def test_a_cold_upload_follows_the_manuals_order(clock):
    rig = Rig(clock, registration_s=0)
    assert rig.get() == ANSWER
    assert " ".join(rig.modem.commands) == (
        "AT AT ATE0 AT+CMEE=2 AT+CLTS? AT+CLTS=1 AT&W AT+CPIN? AT+CSQ AT+CREG? AT+SAPBR=2,1 "
        'AT+CGATT? AT+SAPBR=3,1,"Contype","GPRS" AT+SAPBR=3,1,"APN","internet" '
        'AT+SAPBR=3,1,"USER","u" AT+SAPBR=3,1,"PWD","SECRET" AT+SAPBR=1,1 AT+HTTPTERM AT+HTTPINIT '
        f'AT+HTTPPARA="CID",1 AT+HTTPPARA="URL","{URL}" AT+HTTPACTION=0 '
        "AT+HTTPREAD=0,12 AT+HTTPTERM"
    )
    assert rig.driver.signal_dbm == -78


@pytest.mark.parametrize(
    "conditions",
    [
        {"bytes_per_read": 1},
        {"chatter": ["+CREG: 0", "RING", '+CMTI: "SM",3', "Call Ready", "UNDER-VOLTAGE WARNNING"]},
        {"registration_s": 60, "bearer_s": 84, "request_s": 120},
    ],
    ids=["split reads", "unsolicited lines", "slowest allowed"],
)
def test_uploads_work_one_after_another(clock, conditions):
    rig = Rig(clock, **conditions)
    assert [rig.get(), rig.get()] == [ANSWER, ANSWER]
    assert rig.requests == [URL, URL]


def test_a_bearer_and_http_left_open_by_an_earlier_run_do_no_harm(clock):
    rig = Rig(clock)
    rig.get()
    rig.modem.receive(b"ATE1\rAT+HTTPINIT\r")
    assert rig.get() == ANSWER


@pytest.mark.parametrize(
    ("conditions", "brief"),
    [
        ({"is_on": False}, "Modem silent"),
        ({"sim": None}, "No SIM"),
        ({"sim": "SIM PIN"}, "SIM locked"),
        ({"has_coverage": False}, "No network"),
        ({"apn": "another"}, "Network error"),
        ({"request_s": 1000}, "No answer"),
        ({"brown_outs": 1}, "Modem power weak"),
    ],
)
def test_each_failure_is_named_without_a_secret(clock, conditions, brief):
    assert Rig(clock, **conditions).failure() == brief


def test_the_power_key_is_pulsed_only_after_silence(clock):
    rig = Rig(clock, is_on=False, has_key=True)
    assert [rig.get(), rig.get()] == [ANSWER, ANSWER]
    assert rig.pulses == [0, 1]


def test_a_power_pin_in_use_is_named(clock):
    def busy(*arguments, **options):
        raise RuntimeError("GPIO busy")

    rig = Rig(clock, is_on=False, has_key=True)
    rig.pins.setup = busy
    assert rig.failure() == "Power pin busy"


def test_it_recovers_from_a_brown_out(clock):
    rig = Rig(clock, has_key=True, brown_outs=1)
    rig.failure()
    assert rig.get() == ANSWER


def test_repeated_failure_reopens_the_bearer_and_then_restarts(clock):
    rig, remedies = Rig(clock, lost_replies=4), []
    for _ in range(4):
        rig.modem.commands.clear()
        rig.failure()
        remedies.append(
            [each for each in ("AT+CFUN=1,1", "AT+SAPBR=0,1") if each in rig.modem.commands]
        )
    assert remedies == [[], ["AT+SAPBR=0,1"], ["AT+SAPBR=0,1"], ["AT+CFUN=1,1", "AT+SAPBR=0,1"]]
    assert rig.get() == ANSWER


def test_the_longest_url_fits_the_command_line(clock):
    assert Rig(clock).get(URL.ljust(LONGEST_URL, "x")) == ANSWER


@pytest.mark.parametrize(
    "url", [URL.ljust(LONGEST_URL + 1, "x"), URL + '"', URL + "\rAT+CPOWD=1"], ids=len
)
def test_a_url_cannot_break_out_of_its_command(clock, url):
    with pytest.raises(ModemError, match="URL is over"):
        Rig(clock).get(url)


def test_an_unset_clock_is_no_time_and_a_set_one_is_turned_into_utc(clock):
    rig = Rig(clock, network_time=lambda: NOON)
    rig.driver.register()
    assert rig.driver.network_time() is None
    rig.modem.receive(b"AT+CFUN=1,1\r")
    rig.driver.register()
    assert rig.driver.network_time() == NOON


posix_only = pytest.mark.skipif(os.name != "posix", reason="no pseudo-terminals")


@pytest.mark.parametrize("line", [on_socket, pytest.param(on_pseudo_terminal, marks=posix_only)])
def test_through_real_pyserial_until_the_modem_vanishes(dashboard, line):
    quick = Surroundings(registration_s=0, bearer_s=0, request_s=0)
    with line(Modem(time.monotonic, quick)) as port:
        settings = ModemSettings(port=port, apn="internet")
        driver = Sim868(settings, partial(open_serial, settings), time.monotonic)
        driver.register()
        driver.open_data_link()
        assert driver.get(f"{dashboard.url}/healthz") == Response(200, b"ok")
    with pytest.raises(ModemError) as caught:
        driver.register()
    assert caught.value.brief == "No modem"
