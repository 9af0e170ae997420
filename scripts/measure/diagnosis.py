"""This scores the findings on `bearing-faults` and `rig`, which are vibration and not sound."""

import csv
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import disturbances as plant
import numpy as np

from faster_device.analysis.diagnosis.findings import diagnose_spectra
from faster_device.analysis.diagnosis.healthy import HealthySpectra
from faster_device.analysis.features.fine_spectra import IMPACT_BANDS_HZ, SEGMENT_S, SegmentSampler
from faster_device.records.findings import Cause
from faster_device.records.machine_facts import Mechanics

RACES = {Cause.OUTER_RACE, Cause.INNER_RACE}
OF_A_BEARING = {cause for cause in Cause if cause.is_in_a_bearing}
RIG_ORDERS = 3.05, 4.95, 1.99
FAULTS_ORDERS = 3.585, 5.415, 2.357
FAULTS_RPM = 1797, 1772, 1750, 1730
FAULTS_PARTS = {"B": Cause.BALL, "I": Cause.INNER_RACE, "O": Cause.OUTER_RACE}
SEEDS = 103, 1, 2, 3


@dataclass(frozen=True)
class Case:
    path: Path
    condition: str
    mechanics: Mechanics
    grade: int = 0


@cache
def cases(name):
    with (plant.DATA / name / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    return [_case(plant.DATA / name / row["file"], row) for row in rows]


def _case(path, row):
    if "rpm" in row:
        mechanics = Mechanics(rpm=row["rpm"], bearing_orders=RIG_ORDERS)
        return Case(path, row["condition"], mechanics, int(row["grade"] or 0))
    mechanics = Mechanics(rpm=FAULTS_RPM[int(path.stem[-1])], bearing_orders=FAULTS_ORDERS)
    return Case(path, FAULTS_PARTS[path.name[0]], mechanics)


@dataclass(frozen=True)
class Bursts:
    """Noise 10 dB above the machine covers a fifth, even of a recording as short as a burst."""

    seed: int
    is_cut_to_fit: bool = True

    def added_to(self, sound, rate_hz, name):
        rng = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        noisy = plant.bursts(sound, rate_hz, rng)
        if self.is_cut_to_fit and len(sound) < 2 * plant.BURST_S * rate_hz:
            start = rng.integers(len(sound) * 4 // 5)
            end = start + len(sound) // 5
            noisy[:start], noisy[end:] = sound[:start], sound[end:]
        return noisy


def heard(case, bursts):
    sound, rate_hz = plant.read(case.path)
    return bursts.added_to(sound, rate_hz, case.path.name) if bursts else sound, rate_hz


@cache
def spectra_of(case, bursts=None):
    sound, rate_hz = heard(case, bursts)
    sampler = SegmentSampler(rate_hz, sound.shape[1])
    sampler.feed(sound)
    return sampler.spectra()


def baseline_for(case):
    """It is the healthy recordings at the same speed, other than the one that is judged."""
    healthy = [each for each in cases("rig") if each.condition == "healthy" and each != case]
    alike = [each for each in healthy if each.mechanics == case.mechanics]
    return HealthySpectra.of([spectra_of(each) for each in alike])


@cache
def ours(case, bursts, has_baseline):
    healthy = baseline_for(case) if has_baseline else None
    _, findings = diagnose_spectra(spectra_of(case, bursts), case.mechanics, healthy)
    return {finding.cause for finding in findings}


@cache
def _rival_scores_db(case, bursts):
    """Each score is the mean of three harmonics of the squared envelope, over a running median."""
    from scipy.ndimage import median_filter
    from scipy.signal import butter, hilbert, periodogram, sosfilt

    sound, rate_hz = heard(case, bursts)
    speeds_hz = case.mechanics.rpm / 60 * np.linspace(0.97, 1.03, 121)
    scores_db = dict.fromkeys((Cause.OUTER_RACE, Cause.INNER_RACE), 0)
    for low_hz, high_hz in IMPACT_BANDS_HZ:
        if low_hz < 0.45 * rate_hz:
            band = butter(
                4, [low_hz, min(high_hz, 0.49 * rate_hz)], "band", fs=rate_hz, output="sos"
            )
            envelope = np.abs(hilbert(sosfilt(band, sound[:, 0]))) ** 2
            hz, powers = periodogram(envelope, rate_hz, "hann")
            hz, levels_db = hz[hz < 1000], 10 * np.log10(powers[hz < 1000])
            above_db = levels_db - median_filter(levels_db, 101)
            for race, order in zip(scores_db, case.mechanics.bearing_orders, strict=False):
                found_db = np.interp(np.outer(speeds_hz * order, [1, 2, 3]), hz, above_db)
                scores_db[race] = max(scores_db[race], found_db.mean(axis=1).max())
    hz, powers = periodogram(sound[:, 0], rate_hz, "hann", scaling="spectrum")
    return scores_db, 10 * np.log10(np.interp(speeds_hz, hz, powers).max())


def rival(case, bursts, has_baseline):
    """It names the higher-scoring race from 12 dB, and unbalance if the shaft's line doubles."""
    scores_db, shaft_db = _rival_scores_db(case, bursts)
    race = max(scores_db, key=scores_db.get)
    least_db, causes = 12, set()
    if has_baseline:
        healthy = [
            _rival_scores_db(each, None)
            for each in cases("rig")
            if each.condition == "healthy" and each.mechanics == case.mechanics and each != case
        ]
        least_db = max(least_db, *(scores[race] + 3 for scores, _ in healthy))
        if shaft_db >= max(level_db for _, level_db in healthy) + 6:
            causes.add(Cause.UNBALANCE)
    return causes | {race} if scores_db[race] >= least_db else causes


def scipy_spectra(path, every=1):
    """These are our spectra in plain SciPy, from all segments or some, for the benchmark."""
    from scipy.signal import butter, hilbert, periodogram, sosfilt

    def spectrum(rows):
        return np.median(periodogram(rows, rate_hz, "hann", scaling="spectrum")[1], axis=0)

    sound, rate_hz = plant.read(path)
    length = SEGMENT_S * rate_hz
    segments = sound[: len(sound) // length * length, 0].reshape(-1, length)[::every]
    bands = (butter(4, band_hz, "band", fs=rate_hz, output="sos") for band_hz in IMPACT_BANDS_HZ)
    envelopes = (np.abs(hilbert(sosfilt(band.astype(np.float32), segments))) for band in bands)
    return spectrum(segments), [spectrum(envelope) for envelope in envelopes]


def tests():
    """Each is a title, its recordings, whether it has the baseline, and what it counts."""
    faults, rig = cases("bearing-faults"), cases("rig")
    good = [case for case in rig if case.condition not in OF_A_BEARING]
    balanced = [case for case in rig if case.condition != Cause.UNBALANCE]
    heavy = [
        c for c in rig if c.condition == "unbalance" and c.grade > 2 and c.mechanics.rpm >= 1800
    ]

    def is_named(case, causes):
        return case.condition in causes

    def is_wrong_race(case, causes):
        return bool(causes & RACES - {case.condition})

    def is_blamed(case, causes):
        return bool(causes & OF_A_BEARING)

    def is_called_unbalance(case, causes):
        return Cause.UNBALANCE in causes

    def has_a_cause(case, causes):
        return any(causes)

    def of(some, conditions):
        return [case for case in some if case.condition in conditions]

    return [
        ("Race named, `bearing-faults`", of(faults, RACES), False, is_named),
        ("Race named, `rig`", of(rig, RACES), False, is_named),
        ("Race named, both", of(faults + rig, RACES), False, is_named),
        ("Wrong race, both", of(faults + rig, RACES), False, is_wrong_race),
        ("Ball named, both", of(faults + rig, {Cause.BALL}), False, is_named),
        ("A race blamed for a ball, both", of(faults + rig, {Cause.BALL}), False, is_wrong_race),
        ("Good bearing blamed, `rig`", good, False, is_blamed),
        ("Good bearing blamed, `rig`, baseline", good, True, is_blamed),
        ("Race named, `rig`, baseline", of(rig, RACES), True, is_named),
        ("Heavy unbalance named, `rig`, baseline", heavy, True, is_named),
        ("Unbalance named wrongly, `rig`, baseline", balanced, True, is_called_unbalance),
        ("Misalignment named, `rig`, baseline", of(rig, {Cause.MISALIGNMENT}), True, is_named),
        ("Any cause for a healthy `rig`, baseline", of(rig, {"healthy"}), True, has_a_cause),
    ]


def counts(method, bursts=None):
    """The result has the number of recordings that each test counts."""
    return {
        title: sum(counted(case, method(case, bursts, has_baseline)) for case in some)
        for title, some, has_baseline, counted in tests()
    }


def main():
    columns = {
        "FASTER": [counts(ours)],
        "With bursts, four draws": [counts(ours, Bursts(seed)) for seed in SEEDS],
        "Noise all through `rig`": [counts(ours, Bursts(SEEDS[0], is_cut_to_fit=False))],
        "SciPy envelope": [counts(rival)],
        "SciPy with bursts": [counts(rival, Bursts(seed)) for seed in SEEDS],
    }
    print("\n| Findings (vibration, not airborne sound) |", " | ".join(columns), "|")
    print("| --- " * (1 + len(columns)) + "|")
    for title, some, *_ in tests():
        cells = (_cell([run[title] for run in runs], len(some)) for runs in columns.values())
        print(f"| {title}, of {len(some)} |", " | ".join(cells), "|", flush=True)


def _cell(found, total):
    span = " to ".join(map(str, sorted({min(found), max(found)})))
    return f"{span} ({np.mean(found) / total:.0%})"


if __name__ == "__main__":
    main()
