import logging
import shutil

import pytest

from faster_device.errors import StorageError
from faster_device.hardware.modem.channel import ModemError
from tests.support.uplink import MODELS, Hat

RIGHT, WRONG = "24681357", "13572468"


@pytest.fixture(params=MODELS)
def hat(request, clock):
    return Hat(clock, request.param, sim_pin=RIGHT)


@pytest.fixture
def start(hat, tmp_path):
    """A start of the service, and how its registration ends."""

    def start(pin):
        try:
            hat.driver(tmp_path, sim_pin=pin).register()
        except ModemError as error:
            assert pin not in str(error)  # noqa: PT017
            return error.brief
        return "ready"

    return start


def tries(hat):
    return sum(command.startswith("AT+CPIN=") for command in hat.modem.commands)


def test_the_right_pin_works_after_every_restart_and_leaves_no_trace(hat, start, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    for _ in range(4):
        assert start(RIGHT) == "ready"
        hat.modem.receive(b"AT+CFUN=1,1\r")
        hat.clock.sleep(30)
    assert (RIGHT in caplog.text, list(tmp_path.iterdir())) == (False, [])


def test_a_wrong_pin_is_tried_once_across_restarts_and_a_corrected_one_once(hat, start):
    assert [start(WRONG) for _ in range(4)] == ["Wrong SIM PIN"] * 4
    assert tries(hat) == 1
    assert start(RIGHT) == "ready"


def test_a_wrong_pin_is_not_repeated_even_if_the_count_says_three(hat, start):
    start(WRONG)
    hat.world.pin_tries = 3
    assert (start(WRONG), tries(hat)) == ("Wrong SIM PIN", 1)


def test_the_last_try_is_never_spent(hat, start):
    assert [start(pin) for pin in ("1111", "2222", "3333")][2] == "PIN tries low"
    assert hat.world.pin_tries == 1


def test_a_fresh_card_does_not_repeat_a_wrong_pin(hat, start, tmp_path):
    start(WRONG)
    shutil.rmtree(tmp_path)
    assert (start(WRONG), tries(hat)) == ("PIN tries low", 1)


def test_another_sim_gets_its_own_try(hat, start):
    start(WRONG)
    hat.world.sim_number, hat.world.sim_pin, hat.world.pin_tries = "89" + "0" * 17, WRONG, 3
    assert start(WRONG) == "ready"


@pytest.mark.parametrize(("pin", "outcome"), [(RIGHT, "ready"), (WRONG, "Wrong SIM PIN")])
def test_a_power_cut_just_after_the_pin_is_sent(hat, start, pin, outcome):
    def cut(data):
        receive(data)
        if data.startswith(b"AT+CPIN="):
            raise SystemExit

    receive, hat.modem.receive = hat.modem.receive, cut
    with pytest.raises(SystemExit):
        start(pin)
    hat.modem.receive = receive
    receive(b"AT+CFUN=1,1\r")
    hat.clock.sleep(30)
    assert start(pin) == outcome
    assert hat.world.pin_tries >= 2


def test_no_pin_is_sent_unless_the_attempt_could_be_noted(hat, tmp_path):
    with pytest.raises(StorageError):
        hat.driver(tmp_path / "missing", sim_pin=RIGHT).register()
    assert tries(hat) == 0
