"""Comparing what staff see with what they should. The story goes on after a fault."""

import traceback
from pathlib import Path

faults = []


def check(is_so, what):
    if not is_so:
        caller = next(f for f in reversed(traceback.extract_stack()) if f.filename != __file__)
        faults.append(f"{Path(caller.filename).name}:{caller.lineno}: {what}")


def same(seen, expected):
    check(seen == expected, f"saw {seen!r}, expected {expected!r}")


def shows(seen, *texts):
    """`seen` is a page's text or an LCD frame."""
    seen = seen if isinstance(seen, str) else "|".join(seen)
    for text in texts:
        check(text in seen, f"{text!r} is not in {seen[:600]!r}")
