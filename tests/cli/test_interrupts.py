"""Ctrl-C as a terminal sends it: to every process of the command at once."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process groups")


@pytest.fixture
def start(tmp_path, stack):
    def start(*arguments, ignoring=()):
        def set_signals():
            for ending in (signal.SIGINT, signal.SIGHUP):
                signal.signal(ending, signal.SIG_IGN if ending in ignoring else signal.SIG_DFL)

        process = psutil.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=set_signals,
        )
        stack.enter_context(process)
        stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    return start


@pytest.fixture
def interrupt(tmp_path):
    def interrupt(process, *, once, ending=signal.SIGINT):
        while not once(process):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        children = process.children(recursive=True)
        os.killpg(process.pid, ending)
        assert process.communicate()[1].strip() in ("", "Aborted!")
        assert process.returncode == -signal.SIGINT
        deadline_s = time.monotonic() + 60
        while any(map(is_alive, children)):
            assert time.monotonic() < deadline_s
            time.sleep(0.01)
        assert list(tmp_path.iterdir()) == []

    return interrupt


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def has_child(word):
    def has(process):
        with suppress(psutil.NoSuchProcess):
            return any(word in " ".join(child.cmdline()) for child in process.children())
        return False

    return has


def test_while_the_libraries_load(start, interrupt):
    process = start("-m", "faster_device", "demo")
    interrupt(process, once=lambda it: any("numpy" in each.path for each in it.memory_maps()))


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core needs no workers")
def test_while_the_genetic_search_starts_its_workers(start, interrupt, mill_table):
    options = ["--recipe=paper", "--tune", "--window=4", "-o", "model.json"]
    process = start("-m", "faster_device", "train", mill_table, *options)
    interrupt(process, once=has_child("LokyProcess"))


def test_while_the_demo_records(start, interrupt, model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "model.json")
    process = start("-m", "faster_device", "demo", "--model", path)
    interrupt(process, once=has_child("simulator.parts.capture"))


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_kill_or_a_closed_terminal_tidies_up_too(start, interrupt, tmp_path, ending):
    process = start("-m", "faster_device", "demo")
    interrupt(
        process, once=lambda _: any(tmp_path.glob("*/samples")), ending=signal.Signals[ending]
    )


def script(body):
    return (
        "from signal import *; import time\n"
        "from faster_device.cli.interrupts import ending_tidily\n"
        f"with ending_tidily():\n{body}"
    )


@pytest.mark.parametrize(
    "body",
    [
        " try: raise_signal(SIGINT)\n finally: raise_signal(SIGINT); print('tidied')",
        " try: raise_signal(SIGINT)\n except BaseException: print('tidied'); raise ImportError",
        " class Swallows:\n  def __del__(self): raise_signal(SIGINT)\n"
        " try:\n  Swallows()\n  while True: time.sleep(0.01)\n finally: print('tidied')",
    ],
    ids=["pressed twice", "turned into another error", "swallowed by a finaliser"],
)
def test_an_awkward_moment(start, body):
    process = start("-c", script(body))
    assert (*process.communicate(), process.returncode) == ("tidied\n", "", -signal.SIGINT)


def test_nohup_keeps_it_running_and_a_real_fault_still_shows(start):
    process = start("-c", script(" raise_signal(SIGHUP); 1 / 0"), ignoring=[signal.SIGHUP])
    assert "ZeroDivisionError" in process.communicate()[1]
