"""The errors that users meet. Each names its cause and its remedy on one line."""

from collections.abc import Sequence

MOST_FAULTS_LISTED = 100


def printable(text: str) -> str:
    """File names and library messages may hold line breaks or terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


class FasterError(Exception):
    """The root error. `brief` is the cause in 16 characters, for the LCD."""

    brief = "Fault"

    def __init__(self, cause: str, remedy: str, *, brief: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy
        if brief is not None:
            self.brief = brief

    def __str__(self) -> str:
        return printable(f"{self.cause.rstrip('.')}. {self.remedy}")


class SettingsError(FasterError):
    brief = "Bad settings"


class ModelError(FasterError):
    brief = "Model unusable"


class RecordingError(FasterError):
    brief = "Bad recording"


class LabelError(FasterError):
    """Labels that cannot be used together."""


class TrainingError(FasterError):
    """Recordings or options from which no model can be made."""


class OptionError(TrainingError):
    """A wrong call, whatever the recordings."""


class StorageError(FasterError):
    brief = "Card error"


class HardwareError(FasterError):
    """A part of the box is absent or failing."""


class ProtocolError(FasterError):
    """A request or an answer that breaks the signed protocol."""


class TableError(FasterError):
    """A table that cannot be read. `faults` lists every problem with the rows of `source`."""

    brief = "Bad table"
    source = ""
    faults: Sequence[str] = ()
