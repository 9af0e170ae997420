import numpy as np
import pytest
from scipy.signal import butter, hilbert, periodogram, sosfilt

from faster_device.records.findings import Cause
from faster_device.simulator.parts.capture import Sound
from faster_device.simulator.sound.bladed import DESIGNS, FAULTS, BladedMachine


def strongest_hz(sound, lowest_hz=10):
    hz, powers = periodogram(sound, 16_000, "hann")
    return hz[(powers * (hz > lowest_hz)).argmax()]


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_each_fault_sounds_at_its_own_order(design):
    def order_of(fault):
        sound = BladedMachine(design, fault).sound(4, 16_000)[:, 0]
        if fault and fault.is_in_a_bearing:
            sound = np.abs(
                hilbert(sosfilt(butter(4, 2000, "high", fs=16_000, output="sos"), sound))
            )
        lowest_hz = design.true_rpm / 30 if fault is Cause.INNER_RACE else 10
        return strongest_hz(sound, lowest_hz) / design.true_rpm * 60

    outer, inner, _ = design.mechanics.bearing_orders
    faults = None, Cause.UNBALANCE, Cause.MISALIGNMENT, Cause.OUTER_RACE, Cause.INNER_RACE
    expected = design.blades, 1, 2, outer, inner
    assert tuple(map(order_of, faults)) == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_grows_with_wear_and_never_clips(fault):
    new, worn = (BladedMachine(DESIGNS["pump"], fault, wear).sound(2, 48_000) for wear in (1, 4))
    assert worn.std() > 1.1 * new.std()
    assert np.abs(worn).max() < 0.9


def test_the_microphone_hears_the_chosen_machine():
    chosen = Sound(4, machine="pump", machine_fault=Cause.UNBALANCE, shaft_speed=1.5)
    heard_hz = strongest_hz(chosen.source().sound(2, 16_000)[:, 0])
    assert heard_hz == pytest.approx(1.5 * DESIGNS["pump"].true_rpm / 60, rel=0.01)
