"""A box has no clock, so its time is a monotonic count plus a UTC offset, once one is learnt.

After a power cut the system clock is plausible but wrong, so it is believed only when NTP has
set it. The service never sets it. Once the time is learnt, this boot's records are dated.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from faster_device.appliance.storage.database import CardDatabase
from faster_device.formats.rows import read_time
from faster_device.records.times import TimeSource

_SAME_OFFSET_S = 5.0


@dataclass(frozen=True)
class Host:
    """This is what the operating system tells of time."""

    boot_id: str
    monotonic: Callable[[], float]
    synchronised_time_s: Callable[[], float | None]
    sleep: Callable[[float], None] = time.sleep

    @classmethod
    def linux(cls) -> "Host":
        synchronised = Path("/run/systemd/timesync/synchronized")
        return cls(
            boot_id=Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
            monotonic=time.monotonic,
            synchronised_time_s=lambda: time.time() if synchronised.exists() else None,
        )


class BoxClock:
    def __init__(self, host: Host, database: CardDatabase) -> None:
        self.boot_id = host.boot_id
        self.monotonic = host.monotonic
        self.sleep = host.sleep
        self._host = host
        self._database = database
        self.consult_host()

    @property
    def source(self) -> TimeSource | None:
        known = self._known()
        return known[1] if known else None

    @property
    def is_doubtful(self) -> bool:
        """A person may slip, and an operator's network may be wrong."""
        return self.source in (TimeSource.HAND, TimeSource.MODEM)

    def utc_now(self) -> datetime | None:
        known = self._known()
        return read_time(int(known[0] + self.monotonic())) if known else None

    def last_known(self) -> datetime | None:
        """The result is the time of the last dated recording before this boot."""
        rows = self._database.query(
            "SELECT recorded_at_s FROM recordings WHERE recorded_at_s AND boot_id IS NOT ? "
            "ORDER BY counter DESC LIMIT 1",
            self.boot_id,
        )
        return read_time(rows[0]["recorded_at_s"]) if rows else None

    def consult_host(self) -> None:
        if (time_s := self._host.synchronised_time_s()) is not None:
            self.learn(time_s, TimeSource.NTP)

    def learn(self, time_s: float, source: TimeSource) -> None:
        """Take the time, and date what this boot recorded without it or on a doubtful word."""
        offset_s = time_s - self.monotonic()
        if known := self._known():
            is_news = source > known[1] or abs(offset_s - known[0]) > _SAME_OFFSET_S
            if source < known[1] or not is_news:
                return
        was_doubtful = self.is_doubtful
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO boots VALUES (?, ?, ?)", (self.boot_id, offset_s, source)
            )
            for table in ("recordings", "records"):
                connection.execute(
                    f"UPDATE {table} SET recorded_at_s = CAST(started_s + ? AS INTEGER), "
                    "time_source = ? WHERE boot_id = ? AND (recorded_at_s IS NULL OR ?)",
                    (offset_s, source, self.boot_id, was_doubtful),
                )

    def _known(self) -> tuple[float, TimeSource] | None:
        rows = self._database.query("SELECT * FROM boots WHERE id = ?", self.boot_id)
        return (rows[0]["utc_offset_s"], TimeSource(rows[0]["time_source"])) if rows else None
