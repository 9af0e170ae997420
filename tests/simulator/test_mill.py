import numpy as np
import pytest
from scipy.signal import welch

from faster_device.simulator.modem.loopback import fetch_from_loopback
from faster_device.simulator.sound.mill import Mill


def level_db(wear, frequency_hz, day=0):
    frequencies, density = welch(Mill(wear, day).sound(20, 4800)[:, 0], 4800, nperseg=9600)
    return 10 * np.log10(density[abs(frequencies - frequency_hz) <= 2].sum())


def test_the_spectrum_has_the_papers_features():
    assert level_db(2, 125) > level_db(2, 131) + 20
    assert level_db(2, 500) > level_db(2, 525) + 6
    assert level_db(2, 25) > level_db(2, 12.5) + 3


def test_wear_changes_the_sound_gradually():
    balance_db = [level_db(wear, 37.5) - level_db(wear, 125) for wear in np.linspace(1, 4, 7)]
    assert np.diff(balance_db) == pytest.approx([2.6] * 6, abs=0.7)


def test_a_day_repeats_exactly_and_days_differ():
    assert level_db(2, 125, day=1) == level_db(2, 125, day=1) != level_db(2, 125, day=2)


def test_the_simulated_modem_reaches_loopback_only(monkeypatch):
    monkeypatch.setattr("faster_device.simulator.modem.loopback.HTTPConnection", None)
    for host in ("example.invalid", "127.0.0.1.example.invalid", "127.0.0.1@example.invalid"):
        assert fetch_from_loopback(f"http://{host}/") == (603, b"")
