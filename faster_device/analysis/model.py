"""The model file: every setting and weight needed to turn sound into a verdict."""

import hashlib
import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from faster_device.analysis.network import Layer
from faster_device.analysis.wavelet import FEATURE_VERSION, FeatureSettings
from faster_device.errors import ModelError, StorageError
from faster_device.files import write_atomically
from faster_device.formats.source import read_bytes
from faster_device.formats.validation import Record, Slug, describe
from faster_device.reading import Mark, State

FORMAT_VERSION = 1
LIMIT_MB = 10

AnyPath = str | os.PathLike[str]

_COPY_AGAIN = "Copy the file that `faster train` wrote, or train again."


class StoredLayer(Record):
    weights: tuple[tuple[float, ...], ...] = Field(min_length=1)
    biases: tuple[float, ...] = Field(min_length=1)


class Accuracy(Record):
    """Recordings called right by networks that had not heard them, nor their group."""

    right: int = Field(ge=0)
    recordings: int = Field(ge=1)
    groups: int = Field(ge=1)


class Model(Record):
    format_version: int = FORMAT_VERSION
    feature_version: int = FEATURE_VERSION
    created_at: datetime
    recipe: Literal["paper"]
    machine: Slug | None
    simulated: bool
    states: tuple[State, ...] = Field(min_length=1)
    accuracy: Accuracy | None
    features: FeatureSettings
    band_edges_hz: tuple[float, ...]
    lowest_sample_rate_hz: int
    layers: tuple[StoredLayer, ...] = Field(min_length=1)

    @property
    def id(self) -> str:
        """A hash of the content without its date, so that equal training gives an equal id."""
        content = self.model_dump(mode="json", exclude={"created_at"})
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def caveats(self) -> list[str]:
        """What to say beside each state that this model gives."""
        caveats = []
        if unheard := [str(state.value) for state in State if state not in self.states]:
            caveats.append(f"The model has never heard state {' or '.join(unheard)}.")
        if self.accuracy is None:
            caveats.append(
                "The model's accuracy was not measured: that needs two recordings of each state, "
                "from different groups."
            )
        if self.simulated:
            caveats.append("The model was trained on simulated sound.")
        return caveats

    @property
    def marks(self) -> frozenset[Mark]:
        """What each reading by this model carries."""
        applies = {
            Mark.SIMULATED: self.simulated,
            Mark.UNTRUSTED_MODEL: self.accuracy is None,
            Mark.UNHEARD_STATES: len(self.states) < len(State),
        }
        return frozenset(mark for mark in applies if applies[mark])

    @property
    def network(self) -> list[Layer]:
        return [Layer(np.array(layer.weights), np.array(layer.biases)) for layer in self.layers]

    def save(self, path: AnyPath) -> None:
        check_writable(Path(path))
        content = {"format_version": self.format_version, "id": self.id}
        content.update(self.model_dump(mode="json"))
        write_atomically(Path(path), json.dumps(content, indent=1).encode() + b"\n")

    @model_validator(mode="after")
    def _layers_connect(self) -> Self:
        width = self.features.levels + 1
        for layer in self.layers:
            neurons = len(layer.biases)
            if len(layer.weights) != width or any(len(row) != neurons for row in layer.weights):
                raise ValueError("the layers' sizes do not fit together")
            width = neurons
        if width != 1:
            raise ValueError("the last layer should have one output")
        return self


def load_model(path: AnyPath) -> Model:
    content = _read_object(Path(path))
    # The versions come first: a newer file's other keys may mean something else.
    for key, known in (("format_version", FORMAT_VERSION), ("feature_version", FEATURE_VERSION)):
        if content.get(key) != known:
            raise ModelError(
                f"{path} has {key} {content.get(key)!r:.20}, and this release reads {known}",
                "Update FASTER, or train the model again with this release.",
            )
    stated_id = content.pop("id", None)
    try:
        model = Model.model_validate(content)
    except ValidationError as error:
        raise ModelError(f"{path} is damaged: {describe(error, Model)}", _COPY_AGAIN) from None
    if model.id != stated_id:
        raise ModelError(f"{path} was changed after training: its id does not match", _COPY_AGAIN)
    return model


def check_writable(path: Path) -> None:
    """A slip of the hand must not overwrite a table or a recording. Any model may be replaced."""
    if not os.access(path.parent, os.W_OK):
        raise StorageError(f"The folder {path.parent} is missing or read-only", "Choose another.")
    if path.is_dir() or (path.exists() and path.stat().st_size):
        try:
            _read_object(path)
        except ModelError:
            raise StorageError(
                f"{path} exists and is not a model", "Choose a new name, or delete that file."
            ) from None


def as_model(model: Model | AnyPath) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_bytes(path, "model file", LIMIT_MB, ModelError))
    except (ValueError, RecursionError):
        raise ModelError(
            f"{path} is not a model file, or is cut off: it is not valid JSON", _COPY_AGAIN
        ) from None
    if not isinstance(content, dict) or "format_version" not in content:
        raise ModelError(f"{path} is not a model file: it has no format_version", _COPY_AGAIN)
    return content
