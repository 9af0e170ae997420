import io
import re

import pytest
import soundfile

from faster_device.records.findings import Cause
from faster_device.records.machine_facts import SeverityLimits
from faster_device.simulator.sound.bladed import DESIGNS, BladedMachine

FAN = DESIGNS["fan"]


@pytest.fixture
def recorded(tmp_path):
    def record(machine):
        machine.write(path := tmp_path / "sound.wav", 3, 8000)
        return path.read_bytes()

    return record


def test_a_trial_uses_the_machine_s_parts_and_limits(studio, fan, recorded):
    def tried(**facts):
        studio.list_machine("fan", **facts)
        upload = studio.put_all({"b.wav": recorded(BladedMachine(FAN, Cause.INNER_RACE, day=20))})
        return studio.post(f"{fan}/models/1/try", upload=upload)

    studio.drop("fan", {f"healthy/{n}.wav": recorded(BladedMachine(FAN, day=n)) for n in range(6)})
    assert "too varied" not in studio.post(f"{fan}/train")
    assert "inner race" not in tried()
    said = tried(mechanics=FAN.mechanics)
    assert "inner race" in said
    assert re.search(r"Severity (Warning|Danger) Level over healthy [+-]\d\.\d dB", said)
    lenient = SeverityLimits(watch_db=40, warning_db=50, danger_db=60)
    assert "Severity Watch" in tried(mechanics=FAN.mechanics, limits=lenient)


def test_a_model_s_pages_say_that_a_baseline_is_too_varied(studio, fan):
    sounds = {}
    for day in range(10):
        sound = BladedMachine(FAN, day=day).sound(3, 8000) * (0.03 if day % 2 else 1)
        soundfile.write(file := io.BytesIO(), sound, 8000, format="WAV")
        sounds[f"healthy/{day}.wav"] = file.getvalue()
    studio.drop("fan", sounds)
    assert "This baseline is too varied to notice a fault" in studio.post(f"{fan}/train")
    assert "Too varied" in studio.get(f"{fan}/models")
