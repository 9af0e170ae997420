from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from faster_device.analysis.diagnosis.findings import diagnose_spectra
from faster_device.analysis.diagnosis.healthy import HealthySpectra
from faster_device.records.findings import Cause, Symptom
from faster_device.records.machine_facts import Mechanics
from faster_device.simulator.sound.bladed import DESIGNS, FAULTS, BladedMachine
from tests.support.spectra import hum, ringing, spectra_of

FAN = DESIGNS["fan"]
ORDERS = 3.585, 5.415, 2.357
MOTOR = {24: 0.01, 48: 0.003, 72: 0.002, 100: 0.002, 24 * 23: 0.005}


@cache
def healthy(name):
    days = (BladedMachine(DESIGNS[name], day=day).sound(8, 16_000) for day in range(4))
    return HealthySpectra.of([spectra_of(sound, 16_000) for sound in days])


def simulated(design, fault=None, rate_hz=16_000, gain=1):
    return spectra_of(gain * BladedMachine(design, fault, 3, day=50).sound(8, rate_hz), rate_hz)


def changes(sound, **facts):
    before = HealthySpectra.of([spectra_of(hum(MOTOR, 8, seed=1), 16_000)])
    return diagnose_spectra(spectra_of(sound, 16_000), Mechanics(**facts), before)[1]


def causes(findings):
    return [finding.cause for finding in findings if finding.cause]


@pytest.mark.parametrize("fault", [None, *FAULTS])
@pytest.mark.parametrize("name", DESIGNS)
def test_each_simulated_fault_is_named_at_another_sample_rate(name, fault):
    design = DESIGNS[name]
    spectra = simulated(design, fault, 44_100)
    rpm, findings = diagnose_spectra(spectra, design.mechanics, healthy(name))
    assert rpm == pytest.approx(design.true_rpm, rel=0.006)
    assert [finding.cause for finding in findings] == ([fault] if fault else [])
    alone = causes(diagnose_spectra(spectra, design.mechanics, None)[1])
    assert alone == ([fault] if fault and fault.is_in_a_bearing else [])


@pytest.mark.parametrize("error", [0.96, 1.04])
def test_the_nameplate_may_be_off(error):
    mechanics = Mechanics(rpm=1440 * error, bearing_orders=ORDERS)
    spectra = spectra_of(hum(MOTOR, 2) + ringing(24 * 3.56, 2), 16_000)
    rpm, [finding] = diagnose_spectra(spectra, mechanics, None)
    assert rpm == pytest.approx(1440, abs=2)
    assert (finding.cause, finding.order) == (Cause.OUTER_RACE, 3.56)


@pytest.mark.parametrize(
    ("order", "facts", "cause"),
    [
        (5.415, {"bearing_orders": ORDERS}, Cause.INNER_RACE),
        (2 * 2.357, {"bearing_orders": ORDERS}, Cause.BALL),
        (0.398, {"bearing_orders": ORDERS}, Cause.CAGE),
        (6.3, {"bearing_orders": ORDERS}, None),
        (6.3, {}, Cause.BEARING),
        (6.3, {"teeth": 23}, None),
        (4, {}, None),
        (1, {"bearing_orders": (3.05, 4.95, 1.99)}, None),
        (100 / 24, {"bearing_orders": (4.15, 5.85, 2.8)}, None),
    ],
)
def test_impacts_get_only_the_cause_that_their_rate_supports(order, facts, cause):
    findings = changes(hum(MOTOR, 8) + ringing(24 * order, 8), rpm=1450, **facts)
    [impacts] = [finding for finding in findings if finding.is_of_impacts]
    assert (impacts.cause, impacts.hz) == (cause, pytest.approx(24 * order, abs=0.3))


def test_blades_that_knock_are_not_taken_for_the_race_beside_them():
    facts = {"rpm": 1450, "bearing_orders": (3.05, 4.95, 1.99), "blades": 5}
    assert causes(changes(hum(MOTOR, 8) + ringing(24 * 5, 8), **facts)) == [Cause.BLADE]


def test_two_tones_that_beat_are_no_impacts():
    spectra = spectra_of(hum(MOTOR | {2500: 0.05, 2586: 0.05}, 8), 16_000)
    _, findings = diagnose_spectra(spectra, Mechanics(rpm=1450, bearing_orders=ORDERS), None)
    assert {finding.symptom for finding in findings} == {Symptom.LINE}


def test_a_race_is_named_though_the_shaft_cannot_be_heard():
    spectra = spectra_of(hum({}, 2) + ringing(24 * 3.585, 2), 16_000)
    rpm, findings = diagnose_spectra(spectra, Mechanics(rpm=1490, bearing_orders=ORDERS), None)
    assert (rpm, causes(findings)) == (1490, [Cause.OUTER_RACE])


def test_with_no_mechanics_the_measurements_stand_alone():
    spectra = spectra_of(hum({313.3: 0.02}, 4) + ringing(87, 4), 16_000)
    rpm, findings = diagnose_spectra(spectra, Mechanics(), None)
    assert rpm is None
    assert [(each.symptom, round(each.hz), each.order, each.cause) for each in findings] == [
        (Symptom.LINE, 313, None, None),
        (Symptom.IMPACTS, 87, None, None),
    ]


@pytest.mark.parametrize(
    ("lines", "cause", "text"),
    [
        ({24 * 23: 0.02}, Cause.GEAR, "New line at 552 Hz, 23 times shaft speed, 12 dB up: gear"),
        ({24 * 22: 0.003, 24 * 24: 0.003}, Cause.GEAR, "times shaft speed"),
        ({100: 0.02}, Cause.ELECTRICAL, "New line at 100 Hz, 4.17 times shaft speed, 20 dB up"),
        ({24: 0.1}, Cause.UNBALANCE, "New line at 24.0 Hz, the shaft's speed, 20 dB up"),
        ({777: 0.01}, None, "New line at 777 Hz"),
    ],
)
def test_a_risen_line_is_told_in_numbers(lines, cause, text):
    [finding] = changes(hum(MOTOR | lines, 8), rpm=1450, teeth=23, mains_hz=50)
    assert finding.cause is cause
    assert text in finding.text


@pytest.mark.parametrize("gain", [0.1, 6])
def test_another_gain_is_no_finding(gain):
    assert diagnose_spectra(simulated(FAN, gain=gain), FAN.mechanics, healthy("fan"))[1] == ()


@pytest.mark.parametrize("speed", [0.8, 1.035, 1.5])
def test_another_speed_is_no_fault(speed):
    design = FAN.scaled(speed)
    assert not causes(diagnose_spectra(simulated(design), design.mechanics, healthy("fan"))[1])


@pytest.mark.parametrize("duration_s", [0.5, 2, 40])
def test_noise_has_no_findings(duration_s):
    for seed in range(8):
        spectra = spectra_of(hum({}, duration_s, seed=seed), 16_000)
        assert diagnose_spectra(spectra, FAN.mechanics, None)[1] == ()


@settings(max_examples=40)
@given(
    rate_hz=st.sampled_from([200, 1000, 3000, 11_025, 22_050, 96_000]),
    duration_s=st.floats(0.51, 6),
    gain=st.sampled_from([0, 1e-6, 1, 32_768]),
    rpm=st.none() | st.floats(1, 200_000),
    count=st.none() | st.integers(1, 1000),
    has_baseline=st.booleans(),
)
def test_any_sound_and_machine_give_finite_numbers(
    rate_hz, duration_s, gain, rpm, count, has_baseline
):
    spectra = spectra_of(gain * hum(MOTOR, duration_s, rate_hz), rate_hz)
    mechanics = Mechanics(rpm=rpm, bearing_orders=ORDERS, blades=count, teeth=count, mains_hz=50)
    _, findings = diagnose_spectra(spectra, mechanics, healthy("fan") if has_baseline else None)
    assert np.isfinite([*spectra.levels_db, *spectra.envelopes_db.ravel()]).all()
    assert np.isfinite([(finding.hz, finding.db) for finding in findings]).all()


def test_healthy_spectra_are_small_and_checked_when_read():
    text = healthy("fan").model_dump_json()
    assert len(text) < 12_000
    assert HealthySpectra.model_validate_json(text) == healthy("fan")
    for damage in ({"levels": "not Base64"}, {"levels": ""}, {"envelopes": ["AAAA"]}):
        with pytest.raises(ValidationError):
            HealthySpectra(**healthy("fan").model_dump() | damage)
