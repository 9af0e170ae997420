"""These guard the figures in docs/findings.md."""

import pytest

# Each has the recordings counted, as they are and with the first draw of bursts.
PUBLISHED = {
    "Race named, `bearing-faults`": (21, 20),
    "Race named, `rig`": (37, 34),
    "Race named, both": (58, 54),
    "Wrong race, both": (0, 2),
    "Ball named, both": (0, 0),
    "A race blamed for a ball, both": (6, 5),
    "Good bearing blamed, `rig`": (3, 2),
    "Good bearing blamed, `rig`, baseline": (0, 0),
    "Race named, `rig`, baseline": (35, 33),
    "Heavy unbalance named, `rig`, baseline": (11, 10),
    "Unbalance named wrongly, `rig`, baseline": (2, 2),
    "Misalignment named, `rig`, baseline": (2, 1),
    "Any cause for a healthy `rig`, baseline": (3, 3),
}


@pytest.mark.parametrize("has_bursts", [False, True])
def test_the_published_figures_hold(data, root, monkeypatch, has_bursts):
    monkeypatch.syspath_prepend(root / "scripts" / "measure")
    diagnosis = __import__("diagnosis")
    bursts = diagnosis.Bursts(diagnosis.SEEDS[0]) if has_bursts else None
    published = {title: counts[has_bursts] for title, counts in PUBLISHED.items()}
    assert diagnosis.counts(diagnosis.ours, bursts) == pytest.approx(published, abs=1)
