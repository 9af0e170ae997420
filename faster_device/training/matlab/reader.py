"""This child process turns a .mat file on its input into JSON on its output.

SciPy's reader trusts the type codes in a file, and a damaged one can crash the interpreter.
"""

import io
import json
import math
import sys
from typing import Any

from scipy.io import loadmat, whosmat

_NUMBERS = {"double", "single", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))}


def read(content: bytes, most_values: dict[str, int]) -> dict[str, Any]:
    """Each wanted variable that is there gives text, a list of numbers, or {"fault": words}."""
    found: dict[str, Any] = {}
    for name, shape, kind in whosmat(io.BytesIO(content), chars_as_strings=False):
        if name not in most_values:
            continue
        # The shape is known before any data is unpacked.
        if math.prod(shape) > most_values[name]:
            limit = f"{most_values[name]:,}"
            found[name] = {"fault": f"holds {math.prod(shape):,} values, and the limit is {limit}"}
        elif kind != "char" and kind not in _NUMBERS:
            found[name] = {"fault": f"is a {kind} array, not plain numbers"}
        elif sum(length > 1 for length in shape) > 1:
            found[name] = {"fault": "is a matrix, not one row or column"}
        else:
            values = loadmat(io.BytesIO(content), variable_names=[name])[name].ravel()
            found[name] = "".join(values) if kind == "char" else values.tolist()
            if values.dtype.kind == "c":
                found[name] = {"fault": "holds complex numbers"}
    return found


if __name__ == "__main__":
    json.dump(read(sys.stdin.buffer.read(), json.loads(sys.argv[1])), sys.stdout)
