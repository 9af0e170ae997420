import os
import time

import psutil
import pytest

from faster_device.server.jobs import queue
from faster_device.server.jobs.locks import try_holding
from faster_device.server.parts import Server
from tests.support.studio import Engineer, work_off


@pytest.fixture
def engineer(works):
    works.list_machine("fan")
    return Engineer(works, works.staff().client)


def start(engineer, files):
    return engineer.send("/uploads?machine=fan", upload=engineer.put_all(files)).location


def eventually(find):
    while not (found := find()):
        time.sleep(0.02)
    return found


def worker_process():
    """A job's process has lowered its priority."""
    children = psutil.Process().children()
    return next((each for each in children if each.nice() > psutil.Process().nice()), None)


@pytest.mark.skipif(os.name != "posix", reason="reads the nice value")
def test_a_killed_worker_fails_its_job_and_the_next_runs(works, engineer, sounds):
    first, second = (start(engineer, {name: sounds[n]}) for n, name in enumerate("ab"))
    with works.worker.running():
        eventually(worker_process).kill()
        eventually(lambda: engineer.client.get(f"{second}/step").json["ended"])
    assert "The work was cut short" in engineer.get(first)
    assert "added 1 recording" in engineer.get(second)
    assert list(engineer.recordings("fan")) == ["b"]


def test_a_job_that_a_killed_server_left_running_is_told_as_failed(works, engineer, sounds):
    job = start(engineer, {"a.wav": sounds[0]})
    with works.database.writing() as connection:
        queue.take_next(connection)
    other = Server(works.database, works.folder)

    with try_holding(works.folder / "worker.lock"):
        work_off(other)
        assert not engineer.client.get(f"{job}/step").json["ended"]
    work_off(other)

    assert "The work was cut short" in engineer.get(job)


def test_a_waiting_job_can_be_cancelled_but_not_by_a_colleague(works, engineer, sounds):
    job = start(Engineer(works, works.staff("admin").client), {"a.wav": sounds[0]})
    assert engineer.send(f"{job}/cancel").status_code == 403
    assert "Cancelled" in Engineer(works, works.staff("admin").client).post(f"{job}/cancel")
    assert engineer.recordings("fan") == {}
