"""These pure functions choose the sound to delete from a full card. Readings are never pruned.

Labels come only at the end of a cycle, so any recording may turn out to be training data.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from faster_device.appliance.storage.results import StoredRecording

FEWEST_KEPT = 12
"""Thinning leaves each machine this many, and always its first and its newest few."""
NEWEST_KEPT = 5

_Test = Callable[[StoredRecording], bool]


def next_to_prune(on_card: Sequence[StoredRecording]) -> StoredRecording | None:
    """The recordings come oldest first. The result is None if everything left must be kept."""
    histories: defaultdict[str, list[StoredRecording]] = defaultdict(list)
    for recording in on_card:
        if not recording.is_void:
            histories[recording.machine].append(recording)
    longest_first = sorted(histories.values(), key=len, reverse=True)
    thick = [history for history in longest_first if len(history) > FEWEST_KEPT]
    return (
        _thin(longest_first, lambda each: each.is_exported and not each.is_wanted)
        or next((each for each in on_card if each.is_void), None)
        or _thin(thick, lambda each: not each.is_wanted)
        # As a last resort, whatever is safe on a stick.
        or next((each for each in on_card if each.is_exported), None)
    )


def _thin(histories: list[list[StoredRecording]], may_go: _Test) -> StoredRecording | None:
    """From the longest history that can spare one, the one whose loss leaves the smallest gap."""
    for history in histories:
        gaps = {
            at: _gap(history[at - 1], history[at + 1])
            for at in range(1, len(history) - NEWEST_KEPT)
            if may_go(history[at])
        }
        if gaps:
            return history[min(gaps, key=gaps.__getitem__)]
    return None


def _gap(before: StoredRecording, after: StoredRecording) -> int:
    """A gap is counted in recordings, which needs no clock and skips the weeks a box lay idle."""
    return after.counter - before.counter
