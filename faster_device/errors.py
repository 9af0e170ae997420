"""Users meet these errors. Each names its cause and its remedy on one line."""

from collections.abc import Sequence

MOST_FAULTS_LISTED = 100


def printable(text: str) -> str:
    """File names and library messages may hold line breaks or terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


class FasterError(Exception):
    """This is the root error. `brief` is the cause in 16 characters, for the LCD."""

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
    """The labels cannot be used together."""


class TrainingError(FasterError):
    """No model can be made from these recordings or options."""


class OptionError(TrainingError):
    """The call is wrong, whatever the recordings."""


class StorageError(FasterError):
    brief = "Card error"


class HardwareError(FasterError):
    """A part of the box is absent or failing."""


class ProtocolError(FasterError):
    """A request or an answer breaks the signed protocol."""


class TableError(FasterError):
    """A table cannot be read. `faults` lists every problem with the rows of `source`."""

    brief = "Bad table"
    source = ""
    faults: Sequence[str] = ()
