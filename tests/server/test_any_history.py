"""Seeded jumbles of everything that boxes and staff can do."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from faster_device.records.types import Work
from faster_device.server.store.changes import mark_changed
from tests.support.staff import CUT_SHORT

MACHINES = ("mill-a", "mill-b")
SOUNDS = (1, 1.4, 2, 3, 3.4, 4, 4, "unfamiliar", "unfamiliar", "stopped", "no_model")


@pytest.mark.parametrize("seed", range(2))
def test_alarms_settle_and_pages_open_whatever_happens(works, seed):
    rng, readings, entries = random.Random(seed), [], []

    def some_time():
        return rng.choice([works.now] * 5 + [None, works.now - timedelta(rng.uniform(0, 9))])

    for _ in range(60):
        works.wait(minutes=rng.choice([0, 5, 3000]))
        machine, dice = rng.choice(MACHINES), rng.random()
        if dice < 0.6 or not readings:
            facts = {
                "recorded_at": some_time(),
                "marks": rng.choice([CUT_SHORT, *[frozenset()] * 5]),
            }
            readings.append(
                works.measure(rng.choice(SOUNDS), every=timedelta(), machine=machine, **facts)
            )
        elif dice < 0.75:
            entries.append(
                works.log(rng.choice(list(Work)), machine=machine, happened_at=some_time())
            )
        elif dice < 0.87:
            works.correct(rng.choice(readings[-5:] + entries[-2:]), rng.choice([None, machine]))
        elif dice < 0.95:
            readings.append(works.analyse_again(rng.choice(readings[-5:]), rng.choice(SOUNDS)))
        elif works.alarms():
            works.resolve("false_alarm", rng.choice(["nothing", "parts_replaced"]))
        alarms = works.alarms()
        live = Counter((alarm.subject, alarm.kind) for alarm in alarms if not alarm.ending)
        assert set(live.values()) <= {1}
        with works.database.writing() as connection:
            mark_changed(connection, MACHINES)
        assert works.alarms() == alarms, "looking again must change nothing"

    assert alarms
    staff = works.staff()
    pages = [f"/machines/{name}{part}" for name in MACHINES for part in ("", "/report")]
    for path in ["/", *pages, *(f"/alarms/{alarm.id}" for alarm in alarms)]:
        assert staff.get(path).status_code == 200
