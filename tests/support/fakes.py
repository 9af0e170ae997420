"""A test controls this clock and this serial line."""

from datetime import UTC, datetime

from faster_device.records.reading import Outcome, Reading, State, Verdict, new_id
from faster_device.simulator.fake_time import FakeClock, InstantPort

__all__ = ["NOON", "WORN", "FakeClock", "InstantPort", "a_reading"]

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
WORN = Verdict(Outcome.OK, State.WORN, wear=2.75, confidence=0.75)


def a_reading(**changes):
    id_ = changes.get("id", new_id())
    usual = {
        "id": id_,
        "recording_id": id_,
        "device": "box-1",
        "machine": "mill-a",
        "counter": 1,
        "recorded_at": NOON,
        "model_id": "0123456789ab",
        "verdict": WORN,
    }
    return Reading(**usual | changes)
