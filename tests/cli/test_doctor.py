import sys

import pytest
from click.testing import CliRunner

from faster_device.appliance.health.doctor import checks_in_service
from faster_device.appliance.sending.link_status import Health, LinkStatus
from faster_device.formats.settings.schema import Settings, make_settings
from faster_device.formats.settings.toml_file import write_settings
from faster_device.formats.wire.messages import Fault
from faster_device.simulator.bench import Bench
from faster_device.simulator.modem.ports import on_socket
from faster_device.simulator.parts.capture import Sound
from tests.support.box import Box
from tests.support.far_ends import Ingest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the box runs Linux")


@pytest.fixture
def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setitem(sys.modules, "RPi.GPIO", bench.pins)
    monkeypatch.setattr(
        "faster_device.cli.doctor.CaptureChild",
        lambda: lambda given, _: bench.sound.captured(given),
    )
    return bench


@pytest.fixture
def doctor(bench, tmp_path, monkeypatch):
    """The exit status, and each part's line."""
    from faster_device.cli.doctor import command

    monkeypatch.chdir(tmp_path)

    def doctor(content=None, **settings):
        usual = {"data_dir": tmp_path, "display": {"i2c_bus": bench.lcd.bus}}
        config = tmp_path / "doctor.toml"
        config.write_bytes(content or write_settings(make_settings(usual | settings)))
        result = CliRunner().invoke(command, ["--config", config], catch_exceptions=False)
        return result.exit_code, {line[6:16].strip(): line for line in result.stdout.splitlines()}

    return doctor


def faults(lines):
    return [part for part, line in lines.items() if line.startswith("FAULT")]


def test_with_the_service_stopped_each_part_is_tried(doctor, bench):
    with on_socket(bench.modem) as port:
        modem = {"port": port, "apn": "internet"}
        status, lines = doctor(modem=modem, thingspeak={"write_key": "SECRET"})
    assert (status, faults(lines), len(lines)) == (1, ["Service"], 9)
    assert "SIM868 at -78 dBm" in lines["Network"]
    assert bench.lcd.frame[0] == "faster doctor"


def test_each_broken_part_gets_its_own_line_and_remedy(doctor, bench, tmp_path):
    bench.sound, bench.lcd.address = Sound(fault="dead"), None
    bench.pins.set_contact(27, closed=True)
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "machine-1.json").write_text("{")
    _, lines = doctor(modem={"port": str(tmp_path / "gone")}, sms={"numbers": ["+15555550100"]})
    assert faults(lines) == ["Service", "Microphone", "LCD", "Buttons", "Models", "Network"]
    assert "The OK button is down. Free it" in lines["Buttons"]
    assert "Check its USB cable" in lines["Network"]


def test_wrong_settings_are_named(doctor):
    status, lines = doctor(b'devise = "a"')
    assert (status, list(lines)) == (1, ["Settings"])
    assert "did you mean device" in lines["Settings"]


def test_a_running_service_is_reported_on_and_its_parts_left_alone(
    doctor, bench, tmp_path, clock, stack
):
    from faster_device.appliance.system import owning_the_box

    stack.enter_context(owning_the_box(tmp_path))
    assert "No report yet" in doctor()[1]["Service"]
    box = stack.enter_context(Box(tmp_path, clock, Ingest(clock)))
    assert doctor()[0] == 0

    box.bench.is_under_voltage = True
    box.press()
    assert faults(doctor()[1]) == ["Power"]  # At once, though the sender has had no turn.

    box.bench.modem.surroundings.sim = None
    box.choose("This machine", "Not running", "Machine stopped?")
    status, lines = doctor()
    assert (status, faults(lines)) == (1, ["Power", "Network", "Sending"])
    assert "No SIM. 1 unsent" in lines["Sending"]
    assert bench.lcd.writes == 0


def test_every_fault_has_a_finding_that_fits_the_lcd():
    status = LinkStatus(unsent=10**6, refused=10**6, modem_fault="No SIM")
    checks = checks_in_service(Settings(device="d" * 32), status, Health(0, frozenset(Fault)))
    assert [check.is_ok for check in checks] == [False] * (len(Fault) + 2)
    checks += checks_in_service(Settings(device="d" * 32), LinkStatus(), Health(10**6))
    assert max(len(check.brief) for check in checks) <= 16


def test_the_serial_console_and_modemmanager_are_named(tmp_path):
    from faster_device.appliance.health.probes import rivals_for

    files = {"sys/class/tty/console/active": "ttyS0 tty1\n", "proc/7/comm": "ModemManager\n"}
    assert list(rivals_for("/dev/ttyS0", tmp_path)) == []
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "serial0").symlink_to("ttyS0")
    console, manager = rivals_for(str(tmp_path / "serial0"), tmp_path)
    assert ("serial console" in console, "ModemManager" in manager) == (True, True)
    assert len(list(rivals_for("/dev/ttyUSB0", tmp_path))) == 1
