"""Dialogues in the shape of owners' logs, played to the driver with no simulator between."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.appliance.sending.uplink import make_modem
from faster_device.formats.settings.schema import make_settings
from faster_device.hardware.network import NetworkError, Response
from tests.support.fakes import FakeClock


def lines(*texts):
    return b"".join(b"\r\n" + text.encode() + b"\r\n" for text in texts)


OK, NOT_ALLOWED = lines("OK"), lines("+CME ERROR: operation not allowed")
SETTINGS = make_settings({"modem": {"apn": "internet"}})
USUAL = {
    "AT+CGMM": [lines("SIMCOM_SIM800L", "OK")],
    "AT+CPIN?": [lines("+CPIN: READY", "OK")],
    "AT+CSQ": [lines("+CSQ: 20,0", "OK")],
    "AT+CREG?": [lines("+CREG: 0,1", "OK")],
    "AT+HTTPACTION=0": [lines("OK", "+HTTPACTION: 0,200,4")],
    "AT+HTTPREAD=0,4": [lines("+HTTPREAD: 4") + b"OK\r\n" + OK],
}
FETCHED = Response(200, b"OK\r\n")


class Replay:
    """A command's replies are given in turn, the last for ever. One read ends at byte `split`."""

    in_waiting = 0

    def __init__(self, script, split, waiting, echoes):
        self.replies = {command: list(replies) for command, replies in (USUAL | script).items()}
        self.clock, self.split, self.unread, self.echoes = FakeClock(), split, waiting, echoes
        self.bytes_read = 0

    def write(self, data):
        replies = self.replies.get(data.decode().strip(), [OK if data.endswith(b"\r") else b""])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        self.unread += (data if self.echoes and reply else b"") + reply

    def read(self, size):
        count = self.split - self.bytes_read if self.split > self.bytes_read else len(self.unread)
        data, self.unread = self.unread[:count], self.unread[count:]
        self.bytes_read += len(data)
        self.clock.now_s += 0 if data else 0.5
        return data

    def close(self):
        pass


def upload(driver):
    driver.open_data_link()
    return driver.get("http://host.example/")


def play(script, work=upload, split=0, waiting=b"", echoes=False):
    port = Replay(script, split, waiting, echoes)
    driver = make_modem(SETTINGS, None, port.clock, lambda _: None, lambda: port)
    try:
        driver.register()
        return work(driver), port.bytes_read
    except NetworkError as error:
        return error.brief, port.bytes_read


def outcome_at_every_split(script, work=upload, **options):
    whole, length = play(script, work, **options)
    for split in range(1, length):
        assert play(script, work, split, **options)[0] == whole, split
    return whole


def test_a_bearer_and_http_left_open_with_echo_on_and_a_late_dns_failure():
    script = {
        "AT+CREG?": [lines("+CREG: 1,5", "OK")],
        "AT+SAPBR=2,1": [lines(f"+SAPBR: 1,{state}", "OK") for state in ('0,""', '1,"10.9.8.7"')],
        "AT+SAPBR=1,1": [NOT_ALLOWED],
        "AT+HTTPACTION=0": [lines("OK", "+CREG: 5", "+HTTPACTION: 0,603,0", "+CREG: 5")],
    }
    assert outcome_at_every_split(script, echoes=True) == "Host not found"


def test_a_restart_at_a_fixed_baud_rate_then_a_get():
    news = lines("NORMAL POWER DOWN", "RDY", "+CFUN: 1", "+CPIN: READY", "Call Ready", "SMS Ready")
    assert outcome_at_every_split({"AT+HTTPTERM": [NOT_ALLOWED, OK]}, waiting=news) == FETCHED


def test_network_time_that_comes_only_with_the_next_registration():
    notices = ('*PSUTTZ: 2027,6,3,8,15,2,"+8",1', "DST: 1", '+CIEV: 10,"00101","N","N", 0, 0')
    script = {
        "AT+CLTS?": [lines("+CLTS: 0", "OK")],
        "AT+CFUN=0": [lines("+PDP: DEACT", "+CPIN: NOT READY", "OK")],
        "AT+CFUN=1": [lines("+CPIN: READY", "OK", "SMS Ready", "Call Ready")],
        "AT+CCLK?": [
            lines('+CCLK: "04/01/01,00:02:10+08"', "OK"),
            lines(*notices, '+CCLK: "27/06/03,10:15:40+08"', "OK"),
        ],
    }
    times = outcome_at_every_split(script, lambda modem: [modem.network_time() for _ in range(2)])
    assert times == [None, datetime(2027, 6, 3, 8, 15, 40, tzinfo=UTC)]


def test_satellite_lines_are_no_source_of_time():
    cold = "+CGNSINF: 1,0,19800106000512.000,,,,0.00,0.0,0,,,,,,0,0,,,,,"
    no_fix = "+CGNSINF: 1,0,20270603081500.000,,,,0.00,0.0,0,,,,,,2,0,1,,38,,"
    fix = "+CGNSINF: 1,1,20270603081600.000,1.5,2.5,60.0,0.00,9.1,1,,2.1,2.4,1.0,,8,5,3,,41,,"
    script = {"AT+CCLK?": [lines(cold, no_fix, fix, '+CCLK: "04/01/01,00:02:10+00"', "OK")]}
    outcome = outcome_at_every_split(script, lambda modem: (modem.network_time(), upload(modem)))
    assert outcome == (None, FETCHED)


def test_a_cold_start_with_junk_an_unanswered_at_and_no_signal_yet():
    script = {
        "AT": [b"", OK],
        "AT+CSQ": [lines(f"+CSQ: {quality},0", "OK") for quality in (0, 0, 22)],
        "AT+CREG?": [lines(f"+CREG: 0,{status}", "OK") for status in (2, 2, 2, 1)],
    }
    junk = b"\x00IIII\xff\xff\xff\xff"
    assert outcome_at_every_split(script, lambda modem: modem.signal_dbm, waiting=junk) == -70


@pytest.mark.parametrize("header", ["+HTTPREAD: DATA,2", "+HTTPREAD:DATA, 2", "+HTTPREAD: 2"])
def test_an_lte_body_that_follows_its_ok_in_parts(header):
    body = b"".join(lines(header) + part for part in (b"OK", b"\r\n"))
    script = {
        "AT+CGMM": [lines("SIMCOM_SIM7600E-H", "OK")],
        "AT+HTTPREAD=0,4": [OK + body + b"+HTTPREAD:0\r\n" + lines("+HTTP_PEER_CLOSED")],
    }
    assert outcome_at_every_split(script) == FETCHED


def test_replies_with_no_space_after_the_colon():
    script = {command: [reply.replace(b": ", b":")] for command, [reply] in USUAL.items()}
    assert outcome_at_every_split(script) == FETCHED


def test_an_sms():
    script = {'AT+CMGS="+15555550100"': [b"\r\n> "], "Hello\x1a": [lines("+CMGS: 7", "OK")]}
    assert outcome_at_every_split(script, lambda modem: modem.send_sms("+15555550100", "Hello"))


@pytest.mark.parametrize("symptom", ["RDY", "*ATREADY: 1", "Call Ready", "UNDER-VOLTAGE WARNNING"])
def test_a_restart_or_a_sag_while_sending_blames_the_supply(symptom):
    assert play({"AT+HTTPACTION=0": [lines("OK", symptom)]})[0] == "Modem power weak"


def test_another_family_is_named_as_unsupported():
    assert play({"AT+CGMM": [lines("SIMCOM_SIM7080G", "OK")]})[0] == "Unknown modem"


ASKED = [*USUAL, "AT", "AT+CCLK?", "AT+CNTP", "AT+SAPBR=2,1", "AT+CFUN?"]
FRAGMENTS = st.sampled_from(
    [b"\r\n", b"OK", b"> ", b",", b'"', b"9" * 4400, b"0", b"+CSQ: ", b"+CNTP: ", b"+CREG: 0,"]
) | st.sampled_from([b"+HTTPREAD: ", b"+HTTPACTION: 0,", b'+CCLK: "27/13/40,25:00:00+99"'])


@given(st.sampled_from(ASKED), st.lists(FRAGMENTS | st.binary(max_size=8), max_size=12))
def test_no_reply_crashes_the_driver_or_gives_it_a_time(command, pieces):
    def work(driver):
        with suppress(NetworkError):
            upload(driver)
        assert driver.network_time(ask_server=True) is None

    outcome, _ = play({command: [b"".join(pieces) + OK]}, work)
    assert outcome is None or len(outcome) <= 16
