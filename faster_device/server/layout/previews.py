"""A typed table becomes records only after a person has seen and ticked each change."""

import hashlib
from dataclasses import dataclass

LONGEST_TEXT = 2000


@dataclass(frozen=True)
class PreviewLine:
    about: str
    """It is the id of the recording or the entry."""
    subject: str
    what: str
    old: str
    new: str
    doubt: str | None = None
    """It says why the change starts unticked."""

    @property
    def key(self) -> str:
        """A tick counts only while the change is still the one that was shown."""
        shown = ascii((self.about, self.what, self.old, self.new, self.doubt))
        return hashlib.sha256(shown.encode()).hexdigest()[:16]


def storable(cell: str) -> str:
    """A cell may hold no more than a form's field, so that a record of it fits a stick's line."""
    return cell.replace("\0", "")[:LONGEST_TEXT]
