"""Recordings and readings on the card. Safe to use from any thread."""

import re
import shutil
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from faster_device.analysis.audio import SUFFIXES
from faster_device.appliance.clock import BoxClock
from faster_device.appliance.database import Database
from faster_device.appliance.records import Delivery, Result, StoredRecording
from faster_device.formats.rows import read_marks, read_reading, read_time, write_marks, write_time
from faster_device.reading import Mark, Verdict, new_id

SELECT_READINGS = """
SELECT readings.*, machine, recorded_at_s, boot_id, started_s
FROM readings JOIN recordings ON recordings.id = recording_id
"""

_TIME_IN_NAME = "%Y%m%dT%H%M%SZ"
_OWN_NAME = re.compile(r"\d+_(20\d{6}T\d{6}Z|undated)_([0-9a-f]{24})(_simulated)?")


class Store:
    def __init__(self, database: Database, folder: Path, device: str, clock: BoxClock) -> None:
        self._database = database
        self._folder = folder
        self._device = device
        self._clock = clock

    def path_of(self, recording: StoredRecording) -> Path:
        return self._folder / recording.file

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def begin_recording(self, machine: str, marks: frozenset[Mark]) -> StoredRecording:
        """Note the recording before its file exists, so that a cut cannot orphan the sound.

        It is stored as cut short until it is closed with other marks.
        """
        unfinished = write_marks(marks | {Mark.CUT_SHORT})
        with self._database.transaction() as connection:
            # Asked inside the transaction, so that time learnt meanwhile cannot miss this row.
            id_, now, started_s = new_id(), self._clock.utc_now(), self._clock.monotonic()
            counter = connection.execute(
                "INSERT INTO recordings VALUES (NULL, ?, ?, '', ?, ?, ?, ?, TRUE)",
                (id_, machine, self._clock.boot_id, started_s, write_time(now), unfinished),
            ).lastrowid
            when = now.strftime(_TIME_IN_NAME) if now else "undated"
            tag = "_simulated" if Mark.SIMULATED in marks else ""
            file = f"recordings/{machine}/{counter:06}_{when}_{id_}{tag}.wav"
            connection.execute("UPDATE recordings SET file = ? WHERE id = ?", (file, id_))
        return replace(self._recordings("id = ?", id_)[0], marks=marks)

    def close_recording(self, recording: StoredRecording) -> None:
        with self._database.transaction() as connection:
            _close(connection, recording)

    def open_recordings(self) -> list[StoredRecording]:
        """At start, the ones that a power cut or a stop interrupted."""
        return self._recordings("is_open")[::-1]

    def recordings_of(self, machine: str) -> list[StoredRecording]:
        """Newest first, including files that someone copied into the machine's folder."""
        on_card = {
            path.relative_to(self._folder).as_posix()
            for path in (self._folder / "recordings" / machine).glob("*")
            if path.suffix.lower() in SUFFIXES
            and path.name.isprintable()
            and not path.name.startswith(".")
        }
        known = {recording.file for recording in self._recordings("machine = ?", machine)}
        if strangers := sorted(on_card - known):
            self._adopt(machine, strangers)
        return [each for each in self._recordings("machine = ?", machine) if each.file in on_card]

    def add_reading(
        self,
        recording: StoredRecording,
        verdict: Verdict,
        *,
        model_id: str | None,
        marks: frozenset[Mark],
        problem: str | None,
        destinations: Iterable[str],
    ) -> Result:
        """Store a reading, queue it and close its recording, all or nothing."""
        with self._database.transaction() as connection:
            is_open = connection.execute(
                "SELECT is_open FROM recordings WHERE id = ?", (recording.id,)
            ).fetchone()[0]
            id_ = recording.id if is_open else new_id()
            counter = connection.execute(
                "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(id_, recording.id, self._device, model_id, verdict.outcome, verdict.state),
                    *(
                        verdict.wear,
                        verdict.confidence,
                        verdict.message,
                        write_marks(marks),
                        problem,
                    ),
                ),
            ).lastrowid
            connection.executemany(
                "INSERT INTO deliveries (reading_counter, destination, status) VALUES (?, ?, ?)",
                [(counter, destination, Delivery.SENDING) for destination in destinations],
            )
            _close(connection, recording)
        return self.result(id_)

    def result(self, reading_id: str) -> Result:
        return self._results("WHERE readings.id = ?", 1, reading_id)[0]

    def newest_result_of(self, recording: StoredRecording) -> Result | None:
        return next(iter(self._results("WHERE recording_id = ?", 1, recording.id)), None)

    def last_results(self, count: int) -> list[Result]:
        return self._results("", count)

    def _results(self, where: str, count: int, *parameters: object) -> list[Result]:
        rows = self._database.query(
            f"{SELECT_READINGS} {where} ORDER BY readings.counter DESC LIMIT ?", *parameters, count
        )
        return [self._with_delivery(row) for row in rows]

    def _with_delivery(self, row: sqlite3.Row) -> Result:
        result = Result(read_reading(dict(row)), Delivery.NOWHERE, row["problem"])
        deliveries = self._database.query(
            "SELECT status, problem FROM deliveries WHERE reading_counter = ?", row["counter"]
        )
        problems = {each["status"]: each["problem"] for each in deliveries}
        for delivery in Delivery:
            if delivery in problems:
                return replace(result, delivery=delivery, sending_problem=problems[delivery])
        return result

    def _recordings(self, where: str, *parameters: object) -> list[StoredRecording]:
        rows = self._database.query(
            f"SELECT * FROM recordings WHERE {where} ORDER BY counter DESC", *parameters
        )
        return [
            StoredRecording(
                row["id"],
                row["machine"],
                row["counter"],
                row["file"],
                read_time(row["recorded_at_s"]),
                read_marks(row["marks"]),
            )
            for row in rows
        ]

    def _adopt(self, machine: str, files: list[str]) -> None:
        """A name of our own gives the id and time. A file's date is no evidence of either."""
        with self._database.transaction() as connection:
            for file in files:
                id_, when, marks = _read_name(Path(file).stem)
                if connection.execute("SELECT 1 FROM recordings WHERE id = ?", (id_,)).fetchone():
                    id_ = new_id()
                connection.execute(
                    "INSERT INTO recordings VALUES (NULL, ?, ?, ?, NULL, NULL, ?, ?, FALSE)",
                    (id_, machine, file, write_time(when), write_marks(marks)),
                )


def _close(connection: sqlite3.Connection, recording: StoredRecording) -> None:
    connection.execute(
        "UPDATE recordings SET is_open = FALSE, marks = ? WHERE id = ?",
        (write_marks(recording.marks), recording.id),
    )


def _read_name(stem: str) -> tuple[str, datetime | None, frozenset[Mark]]:
    if not (own := _OWN_NAME.fullmatch(stem)):
        return new_id(), None, frozenset()
    try:
        when = datetime.strptime(own[1], _TIME_IN_NAME).replace(tzinfo=UTC)
    except ValueError:
        when = None
    return own[2], when, frozenset([Mark.SIMULATED] if own[3] else [])
