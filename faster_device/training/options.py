"""Checking what training is asked to do, before any recording is read."""

from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from faster_device.analysis.wavelet import FeatureSettings
from faster_device.errors import OptionError
from faster_device.formats.validation import Record, Slug, describe

MOST_WEIGHTS = 2000

# Words that fit both the command's options and Python's keywords.
_PLAIN_NAMES = {"window_s": "the window", "shift_s": "the shift", "rate_hz": "the rate"}


class Options(Record):
    recipe: Literal["paper"]
    seed: int = Field(ge=0)
    layers: tuple[PositiveInt, ...]
    machine: Slug | None
    features: FeatureSettings

    @model_validator(mode="after")
    def _is_small_enough(self) -> Self:
        widths = [self.features.levels + 1, *self.layers, 1]
        weights = sum((inputs + 1) * neurons for inputs, neurons in pairwise(widths))
        if not self.layers or weights > MOST_WEIGHTS:
            raise ValueError(f"the network needs a hidden layer and at most {MOST_WEIGHTS} weights")
        return self


def checked_options(features: dict[str, Any], **others: object) -> Options:
    given = {name: value for name, value in features.items() if value is not None}
    try:
        return Options.model_validate({"features": given, **others})
    except ValidationError as error:
        faults = describe(error, Options).replace("features.", "").replace("features ", "")
        for name, plain in _PLAIN_NAMES.items():
            faults = faults.replace(name, plain)
        raise OptionError(f"Wrong option: {faults}", "See `faster train --help`.") from None
