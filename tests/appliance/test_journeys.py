"""From pin levels to LCD text to the dashboard's rows, through the real service."""

import shutil
import threading
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest
import soundfile

from faster_device import classify
from faster_device.appliance import measuring
from faster_device.appliance.clock import Host
from faster_device.cli.simulated_box import simulated_box
from faster_device.errors import HardwareError
from faster_device.formats.settings import Settings
from faster_device.reading import Mark, Outcome, State, new_id
from faster_device.simulator.bench import Bench
from faster_device.simulator.capture import Sound
from faster_device.simulator.samples import MACHINE
from tests.support.fakes import NOON


class Journey:
    def __init__(self, folder, dashboard):
        self.bench, self.dashboard = Bench(), dashboard
        self.bench.sound = Sound(wear=4, day=800)
        self.press = self.bench.press
        self.running, self.powered_off = ExitStack(), threading.Event()
        self.power_off = self.powered_off.set
        self.settings = Settings.model_validate(
            {
                "machine": MACHINE,
                "data_dir": folder,
                "microphone": {"duration_s": 12},
                "modem": {"apn": "internet"},
                "dashboard": dashboard.settings,
            }
        )

    def load(self, model):
        self.settings.model_path.parent.mkdir(parents=True, exist_ok=True)
        model.save(self.settings.model_path)

    def boot(self, now=NOON - timedelta(days=400)):
        self.running.close()
        offset_s = now.timestamp() - time.monotonic()
        host = Host(new_id(), time.monotonic, lambda: offset_s + time.monotonic())
        self.running.enter_context(simulated_box(self.bench, self.settings, self.power_off, host))
        return self.sees("> ")

    def sees(self, text):
        return self.bench.wait_for(lambda frame: text in "|".join(frame))

    def measure_until_stuck(self):
        """Start a measurement whose microphone goes quiet after six seconds of sound."""
        self.bench.sound = Sound(wear=4, day=800, fault="hung", fault_at_s=6.05, speed=2)
        self.press("ok")
        self.sees("0:06")

    @property
    def recordings(self):
        return sorted(self.settings.data_dir.glob("recordings/*/*"))

    @property
    def readings(self):
        return self.dashboard.readings(MACHINE)


@pytest.fixture
def box(tmp_path, dashboard):
    journey = Journey(tmp_path / "box", dashboard)
    with journey.running:
        yield journey


@pytest.fixture
def ready(box, model):
    box.load(model)
    box.boot()
    return box


def test_one_press_gives_the_same_verdict_on_the_lcd_the_card_and_the_dashboard(ready, model):
    ready.press("ok")
    assert ready.sees("% Sent")[0] == "4 Service now"
    [reading], [recording] = ready.readings, ready.recordings
    assert reading.verdict == classify(model, recording)
    assert (reading.model_id, reading.marks) == (model.id, {Mark.SIMULATED})
    assert reading.id in recording.name
    info = soundfile.info(recording)
    assert (info.duration, info.samplerate, info.subtype) == (12, 48_000, "PCM_16")

    ready.press("ok", "next", "next", "ok")
    assert ready.sees("4 Service now")[1].endswith("SIM")


def test_a_recording_analysed_later_keeps_its_time_and_replaces_its_first_reading(box, model):
    assert box.boot() == ("No model loaded", "> Record only")
    box.press("ok")
    box.sees("Saved, no model|Sent")
    [first] = box.readings

    box.load(model)
    box.boot(now=first.recorded_at + timedelta(days=60))
    for _ in range(2):
        box.press("next", "ok")
        box.sees("Analyse #1")
        box.press("ok")
        box.sees("% Sent")
        box.press("ok")
    [second] = box.readings
    assert (second.verdict.state, second.recorded_at) == (State.SERVICE_NOW, first.recorded_at)
    assert second.counter == 2


def test_a_model_copied_in_is_used_without_a_restart_and_a_bad_one_is_named(box, model, caplog):
    box.boot()
    box.load(model.model_copy(update={"machine": "another"}))
    box.sees("Wrong model|> Record only")
    box.settings.model_path.write_text("{")
    box.sees("Model unusable|> Record only")
    assert "is not a model file" in caplog.text
    box.settings.model_path.unlink()
    box.load(model)
    box.sees("> Measure")


def test_the_buttons_work_while_the_modem_waits(ready):
    ready.bench.modem.surroundings.request_s = 120
    ready.press("ok")
    ready.sees("Sending")
    ready.press("ok")
    ready.sees("1 unsent|> Measure")
    ready.press("ok")
    ready.sees("4 Service now")
    assert (len(ready.recordings), ready.readings) == (2, [])


def test_a_failed_send_is_shown_and_goes_out_after_a_reboot(ready):
    ready.bench.modem.surroundings.apn = "another"
    ready.press("ok")
    ready.sees("% Not sent")
    ready.bench.modem.surroundings.apn = "internet"
    ready.boot()
    ready.sees(f"{MACHINE}|> Measure")
    assert len(ready.readings) == 1


def test_cancelling_keeps_the_sound_and_makes_no_reading(ready):
    ready.measure_until_stuck()
    ready.press("next", "ok")
    ready.sees("Cancelled")
    ready.boot()
    ready.press("next", "next", "ok")
    ready.sees("No results yet")
    assert soundfile.info(ready.recordings[0]).duration >= 6


def test_a_stop_while_measuring_gives_a_marked_reading_at_the_next_start(ready):
    ready.measure_until_stuck()
    ready.boot()
    ready.press("next", "next", "ok")
    ready.sees("4 Service now")
    ready.press("ok")
    ready.sees("% Sent")
    assert Mark.CUT_SHORT in ready.readings[0].marks


@pytest.mark.parametrize(
    ("fault", "at_s", "headline", "outcome"),
    [
        ("dead", 0, "Silent:check mic", Outcome.SILENT),
        ("unplugged", 2, "Microphone lost", Outcome.ERROR),
        ("unplugged", 9, "4 Service now", Outcome.OK),
    ],
)
def test_a_failing_microphone_never_passes_unmarked(ready, fault, at_s, headline, outcome):
    ready.bench.sound = Sound(wear=4, day=800, fault=fault, fault_at_s=at_s)
    ready.press("ok")
    assert ready.sees("Sent")[0] == headline
    [reading] = ready.readings
    assert (reading.verdict.outcome, Mark.CUT_SHORT in reading.marks) == (outcome, at_s > 0)


def test_a_box_that_only_records_still_notices_a_dead_microphone(box):
    box.boot()
    box.bench.sound = Sound(fault="dead")
    box.press("ok")
    assert box.sees("Sent")[0] == "Silent:check mic"


def test_an_absent_microphone_is_named_and_works_once_plugged_in(ready):
    ready.bench.sound = Sound(fault="absent")
    ready.press("ok")
    ready.sees("No microphone")
    assert ready.recordings == []
    ready.bench.sound = Sound(wear=1, day=800)
    ready.press("ok", "ok")
    ready.sees("1 Healthy")


def test_a_full_card_refuses_before_recording(ready, monkeypatch):
    monkeypatch.setattr(measuring, "RESERVED_BYTES", shutil.disk_usage("/").total * 1000)
    ready.press("ok")
    ready.sees("Card is full")
    assert ready.recordings == []


def test_a_damaged_stored_recording_does_not_replace_its_reading(ready):
    ready.press("ok")
    ready.sees("% Sent")
    ready.recordings[0].write_bytes(b"junk" * 99)
    ready.press("ok", "next", "ok")
    ready.sees("Analyse #1")
    ready.press("ok")
    ready.sees("Bad recording")
    assert ready.readings[0].verdict.state is State.SERVICE_NOW


def test_shut_down_powers_off_or_says_that_it_cannot(box):
    def refuse():
        raise HardwareError("Not allowed", "Allow it.", brief="Can't shut down")

    for power_off, text in [(refuse, "Can't shut down"), (box.powered_off.set, "Shutting down")]:
        box.power_off = power_off
        box.boot()
        box.press(*["next"] * 4, "ok", "ok")
        box.sees(text)
    assert box.powered_off.wait(10)


def test_an_interrupted_scrap_is_kept_but_makes_no_reading(ready):
    ready.bench.sound = Sound(fault="hung", fault_at_s=1.05, speed=2)
    ready.press("ok")
    ready.sees("0:11")
    ready.boot()
    ready.press("next", "ok")
    ready.sees("Analyse #1")
    ready.press("ok")
    ready.sees("Too short")
    ready.press("ok", "next", "next", "ok")
    ready.sees("No results yet")
