"""This times the studio on 500 five-minute recordings of the simulated mill.

They are sampled at 4,800 Hz, which keeps them and their copies to 3 GB while this runs.
"""

import re
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import soundfile
import soxr
from timing import medians_s, ms

from faster_device.analysis.batch import in_parallel
from faster_device.analysis.features import file_profile
from faster_device.formats.tables.labels import LabelledRow, write_labels
from faster_device.records.reading import State
from faster_device.server.jobs.tasks import perform
from faster_device.server.studio.app import create_studio_app, open_studio
from faster_device.simulator.sound.mill import Mill
from faster_device.simulator.sound.samples import write_samples

RATE_HZ = 4800
START = datetime(2025, 1, 1, 8, tzinfo=UTC)
PER_CYCLE = 125
OPEN = "/folder/open?machine=mill"


def write_recordings(folder, count):
    """Each is 20 s of its own day's sound, 15 times over. Two are made on each day."""

    def write(index):
        state = State(1 + 4 * (index % PER_CYCLE) // PER_CYCLE)
        sound = soxr.resample(Mill(state.value, index).sound(20, 12_000), 12_000, RATE_HZ)
        path = folder / f"{index:03}.wav"
        soundfile.write(path, np.concatenate([sound] * 15), RATE_HZ, "PCM_16")
        return LabelledRow(path, state, recorded_at=START + index * timedelta(hours=12))

    folder.mkdir()
    write_labels(folder / "labels.csv", in_parallel(write, range(count)))


class Browser:
    """Flask's test client gives the server's share of each page, without the drawing."""

    def __init__(self, studio):
        self._studio = studio
        self._client = create_studio_app(studio, "secret", write_samples).test_client()
        self._client.get("/?token=secret")
        self._token = re.search(r'csrf-token" content="(.*?)"', self.get("/"))[1]
        self.post("/machine-list/machine", id="mill", time_zone="UTC")

    def get(self, url):
        response = self._client.get(url)
        assert response.status_code == 200, url
        return response.data.decode(errors="replace")

    def post(self, url, **fields):
        response = self._client.post(url, data=fields | {"csrf_token": self._token})
        assert response.status_code < 400, url
        return response.location

    def has_ended(self, job_url):
        return self._client.get(f"{job_url}/step").json["ended"]

    def finish(self, url, **fields):
        """The job runs in this process, so that its decoding can be counted."""
        job_url = self.post(url, **fields)
        self._studio.worker.work_off(partial(perform, self._studio))
        assert self._client.get(job_url).status_code == 302, f"{url} had a problem"


def seconds(job):
    return medians_s(job, repeats=1)[0]


def typical_ms(job):
    return ms(*medians_s(job))


@contextmanager
def counting_decodes():
    with patch.object(file_profile, "open_recording", wraps=file_profile.open_recording) as opener:
        yield opener


def time_opening_again(row, counts=(400, 4000)):
    """The files are tiny, so that only the bookkeeping is timed."""
    noise = np.random.default_rng(0)
    for count in counts:
        with TemporaryDirectory() as scratch, open_studio(Path(scratch, "studio")) as studio:
            (folder := Path(scratch, "mill", "1")).mkdir(parents=True)
            for index in range(count):
                soundfile.write(folder / f"{index}.wav", noise.normal(0, 0.1, RATE_HZ), RATE_HZ)
            open_folder = partial(Browser(studio).finish, OPEN, path=str(folder.parent))
            open_folder()
            [taken_s] = medians_s(open_folder, repeats=3)
            row(f"Studio: open {count:,} unchanged files again", f"{taken_s:.2f} s")


def time_studio(row, count=500):
    """`row` is given each job and its time."""
    time_opening_again(row)
    with TemporaryDirectory() as scratch, open_studio(Path(scratch, "studio")) as studio:
        write_recordings(folder := Path(scratch, "mill"), count)
        browser, mill = Browser(studio), "/machines/mill"

        def work(job, url, **fields):
            with counting_decodes() as decodes:
                taken_s = seconds(lambda: browser.finish(url, **fields))
            row(f"Studio: {job}", f"{taken_s:.1f} s, {decodes.call_count} files decoded")

        work(f"open {count} five-minute recordings", OPEN, path=str(folder))
        work("open them again", OPEN, path=str(folder))
        work("first training", f"{mill}/train")
        browser.post(f"{mill}/models/1/use")
        for cycle in range(count // PER_CYCLE + 1):
            day = f"{START + cycle * PER_CYCLE * timedelta(hours=12):%F}"
            browser.post(f"{mill}/services", when=day, work="parts_replaced", found_worn="yes")
        key = re.search(r'name="keys" value="(\w+)"', browser.get(f"{mill}/recordings"))[1]
        save = f"{mill}/recordings/{key}/state"
        row("Studio: set one state", typical_ms(lambda: browser.post(save, state="2")))
        work("train again, and compare with the model in use", f"{mill}/train")
        pages = {
            "recordings": "recordings",
            "one recording's": f"recordings/{key}",
            "proposals": "proposals",
            "result": "models/2",
        }
        for name, page in pages.items():
            row(f"Studio: {name} page", typical_ms(lambda url=f"{mill}/{page}": browser.get(url)))

        job_url, times_s = browser.post(f"{mill}/train", seed="1"), []
        with studio.worker.running():
            while not browser.has_ended(job_url):
                times_s.append(seconds(lambda: browser.get(f"{mill}/recordings")))
                time.sleep(0.5)
        row("Studio: recordings page during training, slowest", f"{1000 * max(times_s):.0f} ms")
