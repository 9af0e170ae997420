"""The engineer turns recordings into models, on the same dashboard that staff use."""

from functools import partial

from at_the_dashboard import Staff
from checks import same

from faster_device.server.jobs.tasks import perform


class Engineer(Staff):
    def __init__(self, server, *window):
        super().__init__("engineer", *window)
        self._server = server

    def finish(self):
        """The result is what the page says once the job under way has ended.

        The job runs here, because the worker's own process would not share the simulated clock.
        """
        self._server.worker.work_off(partial(perform, self._server))
        self.page.locator("main:not(:has([data-reloads])) h1").first.wait_for(state="attached")
        self.page.wait_for_load_state()
        return self.text()

    def upload_stick(self, stick):
        self.open("Recordings")
        with self.page.expect_navigation():
            self.upload("Choose a folder or stick", stick)
        said = self.finish()
        same(self.texts("[role=alert]"), [])
        return said

    def train(self):
        """It starts from any page of the machine."""
        self.open_tab("Train")
        self.press("Train")
        return self.finish()

    def put_in_use(self):
        """It starts from a model's page, and the result is the model's id."""
        model_id = self.text("dt:text-is('Model id') + dd")
        self.press("Mark as the one in use")
        return model_id

    def unpack_folder_for_all_boxes(self, stick):
        self.unpack(self.download("Download the folder for all boxes"), stick)

    def open_tab(self, tab):
        self.follow(tab, within="This machine")
