"""Arrays as a model file holds them."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator


def _as_lists(values: Any) -> Any:
    """Nine decimals: short in the file, and far finer than any verdict."""
    return values.round(9).tolist() if isinstance(values, np.ndarray) else values


Vector = Annotated[tuple[float, ...], BeforeValidator(_as_lists)]
Matrix = Annotated[tuple[tuple[float, ...], ...], BeforeValidator(_as_lists)]
