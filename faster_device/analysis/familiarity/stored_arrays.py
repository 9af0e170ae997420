"""A model file holds arrays as nested lists of numbers."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator


def _as_lists(values: Any) -> Any:
    """Nine decimals are short in the file, and far finer than any verdict."""
    return values.round(9).tolist() if isinstance(values, np.ndarray) else values


Vector = Annotated[tuple[float, ...], BeforeValidator(_as_lists)]
Matrix = Annotated[tuple[tuple[float, ...], ...], BeforeValidator(_as_lists)]
