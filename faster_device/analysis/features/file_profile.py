"""This module profiles a file for training, and takes its fingerprint."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faster_device.analysis.audio.reader import open_recording
from faster_device.analysis.features.extractor import FeatureExtractor
from faster_device.analysis.features.profile import FeatureSettings, Profile

# A prime, so that the fingerprint does not follow a tone.
_FINGERPRINT_STEP = 97


@dataclass(frozen=True, eq=False)
class FileProfile:
    fingerprint: str
    """It is the same for the same samples, whatever the file's name or lossless format."""
    is_cut_off: bool
    profile: Profile


def profile_for_training(path: Path, all_settings: Sequence[FeatureSettings]) -> list[FileProfile]:
    """This gives a profile for each of the settings, from one decoding of the file."""
    digest = hashlib.sha256()
    with open_recording(path) as sound:
        extractors = [
            FeatureExtractor(
                settings,
                sound.rate_hz,
                sound.channels,
                for_training=True,
                is_lossy=sound.is_lossy,
                with_fine_spectra=not index,
            )
            for index, settings in enumerate(all_settings)
        ]
        for block in sound.blocks():
            digest.update(block[::_FINGERPRINT_STEP].tobytes())
            for extractor in extractors:
                extractor.feed(block)
        fingerprint = digest.hexdigest()[:12]
        profiles = [extractor.finish() for extractor in extractors]
    # The fine spectra do not depend on the settings, so the first extractor's serve for all.
    shared = (replace(each, fine_spectra=profiles[0].fine_spectra) for each in profiles)
    return [FileProfile(fingerprint, sound.is_cut_off, profile) for profile in shared]
