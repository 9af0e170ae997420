"""A diagnosis turns a profile's fine spectra into findings."""

from faster_device.analysis.diagnosis.healthy import HealthySpectra
from faster_device.analysis.diagnosis.peaks import Spectrum
from faster_device.analysis.diagnosis.shaft import find_shaft
from faster_device.analysis.features.profile import Profile
from faster_device.records.findings import Finding, Symptom
from faster_device.records.machine_facts import Mechanics


def diagnose(
    profile: Profile, mechanics: Mechanics | None = None, healthy: HealthySpectra | None = None
) -> tuple[float | None, tuple[Finding, ...]]:
    """The result is the shaft's speed in rpm, if known, and the findings, strongest first."""
    if not (spectra := profile.fine_spectra):
        return None, ()
    fine = Spectrum(
        spectra.levels_db, spectra.resolution_hz, healthy.levels_db if healthy else None
    )
    shaft = find_shaft(fine, [], mechanics or Mechanics())
    symptom = Symptom.NEW_LINE if healthy else Symptom.LINE
    sizes_db = fine.rise_db if healthy else fine.prominence_db
    cells = sorted((c for c in fine.peaks(14) if sizes_db[c] >= 6), key=lambda c: -sizes_db[c])
    return round(60 * shaft.hz, 1) if shaft else None, tuple(
        Finding(
            symptom,
            float(fine.hz[c]),
            float(sizes_db[c]),
            float(fine.hz[c] / shaft.hz) if shaft else None,
        )
        for c in cells[:5]
    )
