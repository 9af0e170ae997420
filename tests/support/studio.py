"""A real studio, and a client that uses its forms as a browser would."""

import html
import io
import re
from contextlib import ExitStack
from functools import partial

from faster_device.records.reading import new_id
from faster_device.simulator.sound.samples import write_samples
from faster_device.studio.app import open_studio
from faster_device.web.serving import serving_in_background


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class RunningStudio:
    def __init__(self, folder, stack):
        self.folder, self._running = folder, stack.enter_context(ExitStack())
        self.restart()

    def restart(self):
        self._running.close()
        samples = partial(write_samples, per_state=6, duration_s=6)
        self.app = self._running.enter_context(open_studio(self.folder, samples))
        self.url = self._running.enter_context(serving_in_background(self.app))
        self.store, self.jobs = (vars(self.app.extensions["studio"])[k] for k in ("store", "jobs"))
        self.client = self.app.test_client()
        self.token = re.search(r'csrf-token" content="(.*?)"', self.client.get("/").text)[1]

    def get(self, path):
        return text_of(self.client.get(path, follow_redirects=True))

    def post(self, path, /, **fields):
        """The words of the page that it leads to, once any work has ended."""
        response = self.client.post(path, data=fields | {"csrf_token": self.token})
        for job in self.jobs.unfinished():
            job.ended.wait()
        return self.get(response.location) if response.location else text_of(response)

    def upload(self, path, field, content, name="table.csv"):
        return self.post(path, **{field: (io.BytesIO(content), name)})

    def open(self, folder, machine=None):
        return self.post("/folder/open" + f"?machine={machine}" * bool(machine), path=str(folder))

    def drop(self, machine, files):
        url = f"/machines/{machine}/drops?batch={new_id()}"
        for name, content in files.items():
            sent = self.client.put(
                f"{url}&path={name}", data=content, headers={"X-CSRFToken": self.token}
            )
            assert sent.status_code == 204
        return self.post(url)

    def shelf(self, machine):
        return self.store.shelf(self.store.load().machine(machine))

    def recordings(self, machine):
        return {each.name: each for each in self.shelf(machine).load().recordings.values()}

    def states(self, machine):
        return {name: each.tags.state for name, each in self.recordings(machine).items()}

    def set_state(self, machine, name, state):
        key = self.recordings(machine)[name].key
        self.post(f"/machines/{machine}/recordings/{key}/state", state=state)
