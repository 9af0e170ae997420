"""Time and a serial line that a test controls."""

from datetime import UTC, datetime

from faster_device.reading import Outcome, Reading, State, Verdict, new_id

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
WORN = Verdict(Outcome.OK, State.WORN, wear=2.75, confidence=0.75)


class FakeClock:
    def __init__(self):
        self.now_s = 1000.0

    def __call__(self):
        return self.now_s


class InstantPort:
    """A line to a simulated modem on which waiting costs only fake time."""

    in_waiting = 0

    def __init__(self, modem, clock, bytes_per_read=4096):
        self.modem, self.clock, self.bytes_per_read = modem, clock, bytes_per_read
        self.unread = b""

    def write(self, data):
        self.modem.receive(data)

    def read(self, size):
        self.unread += self.modem.take_output()
        data, self.unread = self.unread[: self.bytes_per_read], self.unread[self.bytes_per_read :]
        if not data:
            self.clock.now_s += 0.05
        return data

    def close(self):
        pass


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
