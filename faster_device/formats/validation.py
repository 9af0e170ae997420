"""Strict records, and their faults in plain words."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from faster_device.reading import SLUG_PATTERN, SLUG_RULE


def _folder_name(id_: str) -> str:
    if re.fullmatch(r"aux|con|nul|prn|(com|lpt)\d", id_):
        raise ValueError(f"cannot be {id_}, which Windows does not allow as a folder's name")
    return id_


Slug = Annotated[str, Field(pattern=SLUG_PATTERN), AfterValidator(_folder_name)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def list_faults(faults: list[str], most: int = 10) -> str:
    listed = "; ".join(faults[:most])
    unlisted = len(faults) - most
    return f"{listed}; and {unlisted} more" if unlisted > 0 else listed


def describe(error: ValidationError, record: type[BaseModel]) -> str:
    """Name each faulty key. Values are left out, because one may be a secret."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        if fault["type"] == "default_factory_not_called":
            continue  # It follows from a fault that is listed.
        if fault["type"] == "extra_forbidden":
            faults.append(f"unknown key {key}{_suggestion(key, record)}")
        elif fault["type"] == "missing":
            faults.append(f"{key} is missing")
        elif fault.get("ctx", {}).get("pattern") == SLUG_PATTERN:
            faults.append(f"{key} should be {SLUG_RULE}")
        else:
            problem = (
                fault["msg"]
                .removeprefix("Value error, ")
                .removeprefix("Input ")
                .removeprefix("String ")
            )
            faults.append(f"{key} {problem}".strip())
    return list_faults(faults)


def _suggestion(key: str, record: type[BaseModel]) -> str:
    known = _keys(record)
    name = key.rpartition(".")[2].lower()
    # A key typed below the wrong [section] is as common as a misspelt one.
    misplaced = [candidate for candidate in known if candidate.rpartition(".")[2] == name]
    matches = misplaced or get_close_matches(key.lower(), known, n=1)
    if not matches:
        return ""
    where = ", above the first [section]" if misplaced and "." not in matches[0] else ""
    return f" (did you mean {matches[0]}{where if '.' in key else ''}?)"


def _keys(annotation: Any, prefix: str = "") -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys(inner, prefix)]
    return [
        key
        for name, field in annotation.model_fields.items()
        for key in (prefix + name, *_keys(field.annotation, f"{prefix}{name}."))
    ]
