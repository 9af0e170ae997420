"""A profile is all that analysis keeps of a recording. Verdicts and models need nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from faster_device.analysis.features.common import Floats
from faster_device.analysis.features.fine_spectra import FineSpectra
from faster_device.analysis.features.spectrum import SpectrumSettings
from faster_device.analysis.features.wavelet import WaveletSettings

FeatureSettings = Annotated[WaveletSettings | SpectrumSettings, Field(discriminator="kind")]


def _no_rows() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Profile:
    duration_s: float
    has_treble: bool
    """It is true if the recording's rate left room for sound well above the analysed rate."""
    faults: Sequence[str]
    """These are the outcomes of the windows that could not be judged: silent or clipped."""
    ticks_db: Floats
    """This is the level through the recording; see `Envelope`."""
    fine_spectra: FineSpectra | None = None
    """Findings come from these. There are none until the recording has ended."""

    # The rest have a row for each window that could be judged.
    starts_s: Floats = field(default_factory=_no_rows)
    powers: Floats = field(default_factory=_no_rows)
    """There is a column for each band. Only their ratios count."""
    extras: Floats = field(default_factory=_no_rows)
    """The band meter adds these for training."""
    spectra: Floats = field(default_factory=_no_rows)
    """With wavelet features, this holds the powers and extras of `WaveletSettings.spectrum`."""
    levels_db: Floats = field(default_factory=_no_rows)
    """This is the level that the machine holds between knocks and passing noises, in dBFS."""
    knocking_db: Floats = field(default_factory=_no_rows)
    treble_db: Floats = field(default_factory=_no_rows)
    """This is how much louder the sound is with what lies above the analysed rate."""

    def inputs(self, settings: FeatureSettings) -> Floats:
        """The network gets these, in a row for each window."""
        shape_db = settings.shape_db(self.powers)
        return shape_db if settings.kind == "wavelet" else np.hstack([shape_db, self.knocking_db])

    def as_spectrum(self, settings: SpectrumSettings) -> "Profile":
        """This gives this with the narrow bands of `spectra` in place of wavelet features."""
        powers, extras = np.hsplit(self.spectra, [settings.band_count])
        return replace(self, powers=powers, extras=extras)


def narrow_bands(settings: FeatureSettings) -> SpectrumSettings | None:
    """This gives the settings of the bands in which a low-cut filter is sought, if any."""
    return settings if settings.kind == "spectrum" else settings.spectrum


def input_count(settings: FeatureSettings) -> int:
    knocking_count = 2 if settings.kind == "spectrum" else 0
    return settings.band_count + knocking_count
