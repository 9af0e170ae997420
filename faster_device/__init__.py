"""FASTER listens to a rotating machine and says how worn it is.

The four verbs load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from faster_device.errors import FasterError

if TYPE_CHECKING:
    from faster_device.analysis.inspection import inspect
    from faster_device.analysis.judging.analyser import classify
    from faster_device.training.evaluation import evaluate
    from faster_device.training.trainer import train

__all__ = ["FasterError", "classify", "evaluate", "inspect", "train"]

_VERB_MODULES = {
    "classify": "faster_device.analysis.judging.analyser",
    "evaluate": "faster_device.training.evaluation",
    "inspect": "faster_device.analysis.inspection",
    "train": "faster_device.training.trainer",
}


def __getattr__(name: str) -> object:
    if name not in _VERB_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_VERB_MODULES[name]), name)
