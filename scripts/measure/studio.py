"""Times the studio on a workspace of 500 five-minute recordings of the simulated mill.

They are sampled at 4,800 Hz, which keeps them and their copies to 3 GB while this runs.
"""

import re
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import soundfile
import soxr
from faster_device.studio.app import open_studio
from timing import medians_s, ms

from faster_device.analysis.batch import in_parallel
from faster_device.analysis.features import file_profile
from faster_device.formats.tables.labels import LabelledRow, write_labels
from faster_device.records.reading import State
from faster_device.simulator.sound.mill import Mill
from faster_device.simulator.sound.samples import write_samples

RATE_HZ = 4800
START = datetime(2025, 1, 1, 8, tzinfo=UTC)
PER_CYCLE = 125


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
    """Flask's test client: the server's share of each page, without the drawing."""

    def __init__(self, app):
        self._client, self._jobs = app.test_client(), app.extensions["studio"].jobs
        self._token = re.search(r'csrf-token" content="(.*?)"', self.get("/"))[1]

    def get(self, url):
        response = self._client.get(url)
        assert response.status_code == 200, url
        return response.data.decode(errors="replace")

    def post(self, url, **fields):
        response = self._client.post(url, data=fields | {"csrf_token": self._token})
        assert response.status_code < 400, url

    def is_busy(self):
        return bool(self._jobs.unfinished())

    def finish(self, url, **fields):
        self.post(url, **fields)
        for job in self._jobs.unfinished():
            job.ended.wait()
            assert not job.problems, job.problems[0]


def seconds(job):
    return medians_s(job, repeats=1)[0]


def typical_ms(job):
    return ms(*medians_s(job))


@contextmanager
def counting_decodes():
    with patch.object(file_profile, "open_recording", wraps=file_profile.open_recording) as opener:
        yield opener


def time_studio(row, count=500):
    """`row` is given each job and its time."""
    with (
        TemporaryDirectory() as scratch,
        open_studio(Path(scratch, "studio"), write_samples) as app,
    ):
        write_recordings(folder := Path(scratch, "mill"), count)
        browser, mill = Browser(app), "/machines/mill"

        def work(job, url, **fields):
            with counting_decodes() as decodes:
                taken_s = seconds(lambda: browser.finish(url, **fields))
            row(f"Studio: {job}", f"{taken_s:.1f} s, {decodes.call_count} files decoded")

        work(f"open {count} five-minute recordings", "/folder/open", path=str(folder))
        work("open them again", "/folder/open", path=str(folder))
        work("first training", f"{mill}/train")
        browser.post(f"{mill}/models/1/use")
        for cycle in range(count // PER_CYCLE + 1):
            day = f"{START + cycle * PER_CYCLE * timedelta(hours=12):%F}"
            browser.post(
                f"{mill}/service-log", date=day, time="", work="parts_replaced", worn="yes"
            )
        key = re.search(r'name="keys" value="(\w+)"', browser.get(f"{mill}/"))[1]
        save = f"{mill}/recordings/{key}/state"
        row("Studio: set one state", typical_ms(lambda: browser.post(save, state="2")))
        work("train again, and compare with the model in use", f"{mill}/train")
        pages = {
            "recordings": "",
            "one recording's": f"recordings/{key}",
            "service log": "service-log",
            "result": "models/2",
        }
        for name, page in pages.items():
            row(f"Studio: {name} page", typical_ms(lambda url=f"{mill}/{page}": browser.get(url)))

        browser.post(f"{mill}/train", seed="1")
        times_s = []
        while browser.is_busy():
            times_s.append(seconds(lambda: browser.get(f"{mill}/")))
            time.sleep(0.5)
        row("Studio: recordings page during training, slowest", f"{1000 * max(times_s):.0f} ms")
