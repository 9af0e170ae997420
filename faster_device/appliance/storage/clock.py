"""Time on a box with no clock: a monotonic count, plus a UTC offset once one is learnt.

After a power cut the system clock is plausible but wrong, so it is believed only when NTP has
set it. The service never sets it. Once the time is learnt, it is filled in wherever a table has
the columns boot_id, started_s (on the monotonic clock) and recorded_at_s.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from faster_device.appliance.storage.database import Database
from faster_device.records.times import TimeSource

_SAME_OFFSET_S = 5.0
_SCHEMA = """CREATE TABLE IF NOT EXISTS boots (
    id TEXT PRIMARY KEY,
    utc_offset_s REAL NOT NULL,
    time_source INTEGER NOT NULL
)"""
_DATED_TABLES = """
SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
WHERE tables.type = 'table' AND columns.name IN ('boot_id', 'started_s', 'recorded_at_s')
GROUP BY tables.name HAVING count(*) = 3
"""


@dataclass(frozen=True)
class Host:
    """What the operating system tells of time."""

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
    def __init__(self, host: Host, database: Database) -> None:
        self.boot_id = host.boot_id
        self.monotonic = host.monotonic
        self.sleep = host.sleep
        self._host = host
        self._database = database
        with database.transaction() as connection:
            connection.execute(_SCHEMA)
        self.consult_host()

    @property
    def source(self) -> TimeSource | None:
        known = self._known(self.boot_id)
        return known[1] if known else None

    @property
    def is_doubtful(self) -> bool:
        """A person may slip, and an operator's network may be wrong."""
        return self.source in (TimeSource.HAND, TimeSource.MODEM)

    def utc_now(self) -> datetime | None:
        return self.date(self.boot_id, self.monotonic())

    def date(self, boot_id: str | None, monotonic_s: float | None) -> datetime | None:
        """When a moment of some boot was, if that boot ever learnt the time."""
        if monotonic_s is None or (known := self._known(boot_id)) is None:
            return None
        return datetime.fromtimestamp(int(known[0] + monotonic_s), UTC)

    def last_known(self) -> datetime | None:
        """When the last dated recording was made, in whichever boot."""
        sql = "SELECT recorded_at_s FROM recordings WHERE recorded_at_s ORDER BY counter DESC"
        rows = self._database.query(f"{sql} LIMIT 1")
        return datetime.fromtimestamp(rows[0]["recorded_at_s"], UTC) if rows else None

    def consult_host(self) -> None:
        if (time_s := self._host.synchronised_time_s()) is not None:
            self.learn(time_s, TimeSource.NTP)

    def learn(self, time_s: float, source: TimeSource) -> None:
        """Take the time, and date what this boot recorded without it or on a doubtful word."""
        offset_s = time_s - self.monotonic()
        if known := self._known(self.boot_id):
            is_news = source > known[1] or abs(offset_s - known[0]) > _SAME_OFFSET_S
            if source < known[1] or not is_news:
                return
        was_doubtful = self.is_doubtful
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO boots VALUES (?, ?, ?)", (self.boot_id, offset_s, source)
            )
            for [table] in connection.execute(_DATED_TABLES).fetchall():
                connection.execute(
                    f"UPDATE {table} SET recorded_at_s = CAST(started_s + ? AS INTEGER) "
                    "WHERE boot_id = ? AND started_s IS NOT NULL AND (recorded_at_s IS NULL OR ?)",
                    (offset_s, self.boot_id, was_doubtful),
                )

    def _known(self, boot_id: str | None) -> tuple[float, TimeSource] | None:
        rows = self._database.query("SELECT * FROM boots WHERE id = ?", boot_id)
        return (rows[0]["utc_offset_s"], TimeSource(rows[0]["time_source"])) if rows else None
