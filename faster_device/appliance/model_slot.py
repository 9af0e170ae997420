"""The machine's current model. Copying a new file into place needs no restart."""

import logging
from dataclasses import dataclass
from pathlib import Path

from faster_device.analysis.model import Model, load_model
from faster_device.errors import ModelError
from faster_device.hardware.capture import RATE_HZ

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedModel:
    """A model, or in 16 characters why there is none."""

    model: Model | None = None
    model_id: str | None = None
    problem: str | None = None


class ModelSlot:
    def __init__(self, path: Path, machine: str, duration_s: int) -> None:
        self._path = path
        self._machine = machine
        self._duration_s = duration_s
        self._cached: tuple[object, LoadedModel] | None = None

    def current(self) -> LoadedModel:
        try:
            status = self._path.stat()
            version: object = (
                status.st_ino,
                status.st_size,
                status.st_ctime_ns,
                status.st_mtime_ns,
            )
        except OSError as error:
            version = type(error)
        if (cached := self._cached) is None or cached[0] != version:
            cached = self._cached = (version, self._load(is_absent=version is FileNotFoundError))
        return cached[1]

    def _load(self, *, is_absent: bool) -> LoadedModel:
        if is_absent:
            log.info("There is no model at %s, so the box only records.", self._path)
            return LoadedModel(problem="No model loaded")
        try:
            model = self._checked(load_model(self._path))
        except ModelError as error:
            log.error("%s Until then the box only records.", error)
            return LoadedModel(problem=error.brief)
        log.info("Using model %s.", model.id)
        return LoadedModel(model, model.id)

    def _checked(self, model: Model) -> Model:
        if model.machine not in (None, self._machine):
            raise ModelError(
                f"{self._path} is for the machine {model.machine}, not {self._machine}",
                "Copy the right model, or correct the setting machine.",
                brief="Wrong model",
            )
        if model.lowest_sample_rate_hz > RATE_HZ or model.features.window_s > self._duration_s:
            raise ModelError(
                f"{self._path} needs {model.features.window_s:g} s at "
                f"{model.lowest_sample_rate_hz} Hz, and the box records {self._duration_s} s at "
                f"{RATE_HZ} Hz",
                "Raise microphone.duration_s, or train with a smaller --window or --rate.",
            )
        return model
