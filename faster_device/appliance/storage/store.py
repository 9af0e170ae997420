"""Recordings and readings in the store. Safe to use from any thread.

Of a recording's readings the newest stands. None is ever changed or removed.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from faster_device.appliance.sending.episodes import USUAL, Occasion
from faster_device.appliance.sending.outbox import Outbox
from faster_device.appliance.storage.clock import BoxClock
from faster_device.appliance.storage.database import Database, insert
from faster_device.appliance.storage.records import Result, StoredRecording, may_raise_alarm
from faster_device.formats import rows
from faster_device.formats.stick.layout import RecordingName
from faster_device.records.reading import Mark, Reading, State, Verdict, new_id
from faster_device.records.types import Correction

RECORDINGS_FOLDER = "recordings"
VOID_FOLDER = "unused"
EVIDENCE_PER_ALARM = 10
"""Beyond these, a machine left in alarm would fill the card with sound that cannot be pruned."""
SELECT_ON_CARD = "SELECT * FROM recordings WHERE file IS NOT NULL AND NOT is_open ORDER BY counter"

_COUNTING_FROM = datetime(2026, 1, 1, tzinfo=UTC)
_SELECT_READINGS = """
SELECT readings.*, recorded_at_s, boot_id, started_s, is_void, label, file, readings.counter = (
    SELECT max(counter) FROM readings AS others WHERE others.recording_id = recordings.id
) AS stands
FROM recordings JOIN readings ON recordings.id = recording_id
"""


@dataclass(frozen=True)
class Analysis:
    """What a reading adds to its recording."""

    verdict: Verdict
    model_id: str | None = None
    marks: frozenset[Mark] = frozenset()
    notes: tuple[str, ...] = ()
    occasion: Occasion = USUAL


def place_of(machine: str, file: str, *, is_void: bool) -> str:
    """The folder tells whose sound it is, so that a lost store can be rebuilt from the files."""
    folder = PurePosixPath(RECORDINGS_FOLDER, machine, VOID_FOLDER if is_void else "")
    return str(folder / PurePosixPath(file).name)


class Store:
    def __init__(self, database: Database, outbox: Outbox, device: str, clock: BoxClock) -> None:
        self._database = database
        self._outbox = outbox
        self._device = device
        self._clock = clock

    def begin_recording(
        self, machine: str, marks: frozenset[Mark], planned_s: int | None
    ) -> StoredRecording:
        """Note the recording before its file exists, so that a cut cannot orphan the sound.

        With no planned length, no sound is to be kept.
        """
        with self._database.transaction() as connection:
            # Asked inside the transaction, so that time learnt meanwhile cannot miss this row.
            id_, now = new_id(), self._clock.utc_now()
            counter = insert(
                connection,
                "recordings",
                id=id_,
                machine=machine,
                boot_id=self._clock.boot_id,
                started_s=self._clock.monotonic(),
                recorded_at_s=rows.write_time(now),
                marks=rows.write_marks(marks),
                planned_s=planned_s,
                is_open=True,
            )
            name = RecordingName(id_, now, Mark.SIMULATED in marks).file_name(counter)
            file = place_of(machine, name, is_void=False) if planned_s else None
            _update(connection, id_, file=file)
        return StoredRecording(id_, machine, counter, file, now, marks)

    def update(self, *recording_ids: str, **columns: object) -> None:
        with self._database.transaction() as connection:
            for id_ in recording_ids:
                _update(connection, id_, **columns)

    def keep_for_baseline(self, machine: str, recording_ids: Sequence[str]) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE recordings SET is_behind_baseline = "
                f"id IN ({', '.join('?' * len(recording_ids))}) "
                "WHERE machine = ? AND file IS NOT NULL",
                (*recording_ids, machine),
            )

    def recording(self, recording_id: str) -> StoredRecording | None:
        return next(iter(self._recordings("id = ?", recording_id)), None)

    def oldest_open(self) -> StoredRecording | None:
        """Between jobs, one that a cut or a fault interrupted."""
        return next(iter(self._recordings("is_open ORDER BY counter LIMIT 1")), None)

    def on_card(self) -> list[StoredRecording]:
        """Oldest first."""
        return self._database.parsed(read_recording, SELECT_ON_CARD)

    def exported_count(self) -> int:
        sql = "SELECT count(*) FROM recordings WHERE file IS NOT NULL AND is_exported"
        return int(self._database.query(sql)[0][0])

    def age_s(self, recording_id: str) -> float | None:
        [row] = self._database.query("SELECT * FROM recordings WHERE id = ?", recording_id)
        if row["boot_id"] == self._clock.boot_id:
            return float(self._clock.monotonic() - row["started_s"])
        now, then_s = self._clock.utc_now(), row["recorded_at_s"]
        return float(now.timestamp() - then_s) if now and then_s else None

    def add_reading(self, recording: StoredRecording, analysis: Analysis) -> Result:
        """Store a reading, queue it and close its recording, all or nothing."""
        with self._database.transaction() as connection:
            id_ = self._add_reading(connection, recording, analysis)
        return self.result(id_)

    def undo(self, recording: StoredRecording) -> None:
        with self._database.transaction() as connection:
            self._correct_readings(connection, recording.id, None)
            _update(connection, recording.id, is_void=True)

    def move(self, recording: StoredRecording, machine: str, analysis: Analysis) -> Result:
        """The analysis is by that machine's model, and replaces the one by the wrong model."""
        with self._database.transaction() as connection:
            self._correct_readings(connection, recording.id, machine)
            id_ = self._add_reading(connection, replace(recording, machine=machine), analysis)
            _update(connection, recording.id, machine=machine, is_void=False)
        return self.result(id_)

    def correct(self, connection: sqlite3.Connection, target_id: str, moved_to: str | None) -> None:
        """Its counter keeps up with the clock, to outrank those that a lost store once sent."""
        columns = {"id": new_id(), "device": self._device, "target_id": target_id}
        since = (self._clock.utc_now() or _COUNTING_FROM) - _COUNTING_FROM
        since_s = int(since.total_seconds())
        counter = insert(connection, "corrections", since_s, **columns, moved_to=moved_to)
        self._outbox.add(
            connection, Correction(columns["id"], self._device, target_id, counter, moved_to)
        )

    def result(self, reading_id: str) -> Result:
        return self._results("readings.id = ?", reading_id)[0]

    def result_of(self, recording_id: str) -> Result | None:
        return next(iter(self._results("recordings.id = ? AND stands", recording_id)), None)

    def result_before(self, recording_id: str) -> Result | None:
        """The result is that of the previous recording of any machine, even if it is undone."""
        where = (
            "stands AND recordings.counter < (SELECT counter FROM recordings WHERE id = ?) "
            "ORDER BY recordings.counter DESC LIMIT 1"
        )
        return next(iter(self._results(where, recording_id)), None)

    def has_moved(self, recording_id: str) -> bool:
        sql = "SELECT DISTINCT machine FROM readings WHERE recording_id = ?"
        return len(self._database.query(sql, recording_id)) > 1

    def last_results(self, count: int) -> list[Result]:
        """Newest recording first, undone ones included."""
        return self._results("stands ORDER BY recordings.counter DESC LIMIT ?", count)

    def latest(self, machine: str, count: int) -> list[Reading]:
        """Newest recording first, without the undone ones."""
        return self._database.parsed(
            _reading,
            f"{_SELECT_READINGS} WHERE recordings.machine = ? AND stands AND NOT is_void "
            "ORDER BY recordings.counter DESC LIMIT ?",
            machine,
            count,
        )

    def every_reading(self) -> Iterator[sqlite3.Row]:
        return self._database.stream(
            f"{_SELECT_READINGS} ORDER BY recordings.counter, readings.counter"
        )

    def _add_reading(
        self, connection: sqlite3.Connection, recording: StoredRecording, analysis: Analysis
    ) -> str:
        id_ = new_id() if _reading_ids(connection, recording.id) else recording.id
        insert(
            connection,
            "readings",
            id=id_,
            recording_id=recording.id,
            device=self._device,
            machine=recording.machine,
            model_id=analysis.model_id,
            **rows.write_verdict(analysis.verdict),
            message=analysis.verdict.message,
            marks=rows.write_marks(recording.marks | analysis.marks),
            notes="\n".join(analysis.notes),
        )
        _update(connection, recording.id, is_open=False, marks=rows.write_marks(recording.marks))
        if may_raise_alarm(analysis.verdict) and not self._is_long_in_alarm(recording.machine):
            _update(connection, recording.id, is_behind_alarm=True)
        queue_reading(self._outbox, connection, id_, analysis.occasion)
        return id_

    def _is_long_in_alarm(self, machine: str) -> bool:
        earlier = (reading.verdict for reading in self.latest(machine, 2 * EVIDENCE_PER_ALARM))
        judged = [each for each in earlier if each.is_judgement][:EVIDENCE_PER_ALARM]
        return len(judged) == EVIDENCE_PER_ALARM and all(map(may_raise_alarm, judged))

    def _correct_readings(
        self, connection: sqlite3.Connection, recording_id: str, moved_to: str | None
    ) -> None:
        """All of them, or an earlier analysis would come to stand in place of an undone one."""
        for id_ in _reading_ids(connection, recording_id):
            self.correct(connection, id_, moved_to)

    def _results(self, where: str, *parameters: object) -> list[Result]:
        return self._database.parsed(self._result, f"{_SELECT_READINGS} WHERE {where}", *parameters)

    def _result(self, row: sqlite3.Row) -> Result:
        delivery, problem = self._outbox.delivery_of(row["id"])
        notes = tuple(row["notes"].splitlines())
        return Result(_reading(row), delivery, notes, problem, bool(row["is_void"]))

    def _recordings(self, where: str, *parameters: object) -> list[StoredRecording]:
        sql = f"SELECT * FROM recordings WHERE {where}"
        return self._database.parsed(read_recording, sql, *parameters)


def _reading(row: sqlite3.Row) -> Reading:
    return rows.read_reading(dict(row))


def read_recording(row: sqlite3.Row) -> StoredRecording:
    return StoredRecording(
        row["id"],
        row["machine"],
        row["counter"],
        row["file"],
        rows.read_time(row["recorded_at_s"]),
        rows.read_marks(row["marks"]),
        row["label"] and State(row["label"]),
        bool(row["is_void"]),
        bool(row["is_exported"]),
        bool(row["is_behind_alarm"] or row["is_behind_baseline"]),
        row["planned_s"],
    )


def queue_reading(
    outbox: Outbox, connection: sqlite3.Connection, reading_id: str, occasion: Occasion
) -> None:
    row = connection.execute(f"{_SELECT_READINGS} WHERE readings.id = ?", (reading_id,)).fetchone()
    # A file of ours that the store did not know may have been sent before a store was lost.
    if row["boot_id"] is None and reading_id == row["recording_id"]:
        occasion = replace(occasion, is_replayed=True)
    outbox.add(connection, _reading(row), row["boot_id"], row["started_s"], occasion)


def _reading_ids(connection: sqlite3.Connection, recording_id: str) -> list[str]:
    sql = "SELECT id FROM readings WHERE recording_id = ? ORDER BY counter"
    return [row["id"] for row in connection.execute(sql, (recording_id,))]


def _update(connection: sqlite3.Connection, recording_id: str, **columns: object) -> None:
    connection.execute(
        f"UPDATE recordings SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?",
        (*columns.values(), recording_id),
    )
