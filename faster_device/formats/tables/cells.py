"""These functions read what people type in a table's cells, or raise ValueError with the reason."""

import re
import unicodedata
from functools import lru_cache

from faster_device.records.reading import ID_PATTERN, State
from faster_device.text import folded, quoted

_STATE_NUMBER = re.compile(r"(?:state |class )?0?(\d)(?:[.,]0+)?(?:e\+00)?(?: |$)")
_STATES = {state.words.lower(): state for state in State}
# A spreadsheet saves a ticked box as TRUE in its own language.
_YES = {"yes", "y", "x", "1", "true", "✓", "✔", "ja", "oui", "si", "sí", "sì", "sim", "da"}
_YES |= {"wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "prawda", "pravda"}
_YES |= {"sant", "tačno", "тачно", "истина", "да"}
_NO = {"no", "n", "0", "false", "nein", "non", "não", "nee", "ne"}
_NO |= {"falsch", "faux", "falso", "onwaar", "fałsz", "nepravda", "falskt", "netačno"}
_NO |= {"нетачно", "ложь", "нет"}
_PLAIN_LETTERS = str.maketrans({"đ": "d", "ł": "l", "ø": "o", "æ": "ae", "œ": "oe"})
_LONGEST_WORDS = 200
_UNKNOWN = {"", "?", "-", "n/a", "na", "unknown"}

WORN_ANSWERS: dict[str, bool | None] = {
    **dict.fromkeys(_YES | {"worn", "worn out"}, True),
    **dict.fromkeys(_NO | {"not worn"}, False),
    **dict.fromkeys(_UNKNOWN),
}


def is_unknown(text: str) -> bool:
    return folded(text) in _UNKNOWN


def read_state(text: str) -> State | None:
    """A state is typed as a number, a name, or both if they agree."""
    if is_unknown(text):
        return None
    words = folded(re.sub(r"(?<=\w)[_:(-]|[:(-](?=\s?[a-zA-Z])|\)", " ", text))
    if number := _STATE_NUMBER.match(words):
        for state in State:
            if state == int(number[1]) and words[number.end() :] in ("", state.words.lower()):
                return state
    if words not in _STATES:
        raise ValueError(f"the state {quoted(text)} is not 1 to 4 or one of {', '.join(_STATES)}")
    return _STATES[words]


def read_worn(text: str) -> bool | None:
    """The cell answers the question "were the parts worn?"."""
    word = folded(text)
    return WORN_ANSWERS[word] if word in WORN_ANSWERS else read_yes_or_no(text, "worn")


def read_yes_or_no(text: str, subject: str) -> bool:
    word = folded(text).removesuffix(".0")
    if word not in _YES | _NO:
        raise ValueError(f"{subject} should be yes, no or empty, not {quoted(text)}")
    return word in _YES


@lru_cache(maxsize=4096)  # A long log repeats a few names, and is searched for them several times.
def read_slug(text: str) -> str:
    """`Mühle A` is the id `muhle-a`, in every table."""
    letters = unicodedata.normalize("NFD", folded(text[:_LONGEST_WORDS]))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(filter(None, re.split(r"\W*[^\w-]\W*", plain.translate(_PLAIN_LETTERS))))


def read_id(text: str) -> str | None:
    """This gives one of our ids, or None: a spreadsheet may have turned it into a number."""
    return text.lower() if re.fullmatch(ID_PATTERN, text.lower()) else None
