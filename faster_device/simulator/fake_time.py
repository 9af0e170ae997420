"""Fake time passes only when told to, so waiting for the modem costs no real time."""

from datetime import UTC, datetime, timedelta

from faster_device.simulator.modem.commands import Modem

_IDLE_READ_S = 0.05


class FakeClock:
    """Called, it gives monotonic seconds. Several boxes and a dashboard can share one."""

    def __init__(self, start: datetime = datetime(2027, 3, 1, 12, tzinfo=UTC)) -> None:
        self.now_s = 1000.0
        self._zero = start - timedelta(seconds=self.now_s)

    def __call__(self) -> float:
        return self.now_s

    def utc(self) -> datetime:
        return self._zero + timedelta(seconds=self.now_s)

    def sleep(self, duration_s: float) -> None:
        self.now_s += duration_s


class InstantPort:
    in_waiting = 0

    def __init__(self, modem: Modem, clock: FakeClock, bytes_per_read: int = 4096) -> None:
        self.modem, self.clock, self.bytes_per_read = modem, clock, bytes_per_read
        self.unread = b""

    def write(self, data: bytes, /) -> None:
        self.modem.receive(data)

    def read(self, size: int, /) -> bytes:
        self.unread += self.modem.take_output()
        data, self.unread = self.unread[: self.bytes_per_read], self.unread[self.bytes_per_read :]
        if not data:
            self.clock.sleep(_IDLE_READ_S)
        return data

    def close(self) -> None:
        pass
