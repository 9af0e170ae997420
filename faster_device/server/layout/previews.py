"""A typed table becomes records only after a person has seen and ticked each change."""

import hashlib
from dataclasses import dataclass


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
