"""This module profiles a file for training, and takes its fingerprint."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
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
                settings, sound.rate_hz, sound.channels, for_training=True, is_lossy=sound.is_lossy
            )
            for settings in all_settings
        ]
        for block in sound.blocks():
            digest.update(block[::_FINGERPRINT_STEP].tobytes())
            for extractor in extractors:
                extractor.feed(block)
        fingerprint = digest.hexdigest()[:12]
        return [FileProfile(fingerprint, sound.is_cut_off, each.finish()) for each in extractors]
