"""The durable queue of readings, tracked apart for each destination."""

from dataclasses import asdict

from faster_device.appliance.clock import BoxClock, TimeSource
from faster_device.appliance.database import IS_PENDING, Database
from faster_device.appliance.records import Delivery, Parcel, Receipt
from faster_device.appliance.store import SELECT_READINGS
from faster_device.formats.rows import read_reading

_REJECTIONS_PER_TURN = 3


class Outbox:
    def __init__(self, database: Database, clock: BoxClock) -> None:
        self._database = database
        self._clock = clock

    def next_for(self, destination: str) -> Parcel | None:
        """The oldest, except that one which keeps being rejected lets the others pass."""
        waiting = self._database.query(
            f"SELECT * FROM deliveries WHERE destination = ? AND {IS_PENDING} "
            f"ORDER BY rejections / {_REJECTIONS_PER_TURN}, reading_counter LIMIT 1",
            destination,
        )
        if not waiting:
            return None
        counter = waiting[0]["reading_counter"]
        [row] = self._database.query(f"{SELECT_READINGS} WHERE readings.counter = ?", counter)
        [[earlier_analyses]] = self._database.query(
            "SELECT count(*) FROM readings WHERE recording_id = ? AND counter < ?",
            row["recording_id"],
            counter,
        )
        is_this_boot = row["boot_id"] == self._clock.boot_id
        age_s = self._clock.monotonic() - row["started_s"] if is_this_boot else None
        is_age_surer = is_this_boot and self._clock.source is TimeSource.MODEM
        return Parcel(
            read_reading(dict(row)), age_s, is_age_surer, earlier_analyses, waiting[0]["strikes"]
        )

    def settle(self, parcel: Parcel, destination: str, receipt: Receipt) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE deliveries SET status = :status, problem = :problem, "
                "rejections = rejections + (:status != 'sent'), strikes = strikes + :is_strike "
                "WHERE reading_counter = :counter AND destination = :destination",
                {**asdict(receipt), "counter": parcel.reading.counter, "destination": destination},
            )

    def hold(self, destination: str, problem: str) -> None:
        """Note why everything for a destination has to wait."""
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE deliveries SET status = :status, problem = :problem "
                f"WHERE destination = :destination AND {IS_PENDING} AND problem IS NOT :problem",
                {"status": Delivery.WAITING, "problem": problem, "destination": destination},
            )

    def pending_destinations(self) -> set[str]:
        rows = self._database.query(
            f"SELECT DISTINCT destination FROM deliveries WHERE {IS_PENDING}"
        )
        return {row["destination"] for row in rows}

    def queue_all_for(self, destination: str) -> None:
        """Queue the readings made before this destination was set up."""
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO deliveries (reading_counter, destination, status) "
                "SELECT counter, ?, ? FROM readings",
                (destination, Delivery.SENDING),
            )

    def unsent_count(self, destinations: list[str]) -> int:
        [[count]] = self._database.query(
            "SELECT count(DISTINCT reading_counter) FROM deliveries "
            f"WHERE {IS_PENDING} AND destination IN ({', '.join('?' * len(destinations))})",
            *destinations,
        )
        return int(count)
