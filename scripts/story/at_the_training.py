"""The engineer turns recordings into models, on the same dashboard that staff use."""

import re
from functools import partial

from at_the_dashboard import Staff
from checks import same

from faster_device.server.jobs.tasks import perform

_UNTRIED = r"(\w+ \d+): the stick has model [^.]+ no reading was made with it\. [^.]+\."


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

    def upload_stick(self, stick, untried):
        """The dashboard leaves it to a person to choose the baseline of each `untried` machine."""
        self.open("Recordings")
        with self.page.expect_navigation():
            self.upload("Choose a folder or stick", stick)
        self.finish()
        problems = " ".join(self.texts("[role=alert]"))
        same(sorted(re.findall(_UNTRIED, problems)), sorted(each.name for each in untried))
        same(re.sub(_UNTRIED, "", problems).strip(), "")
        for machine in untried:
            self.open(machine.name, "Decide on model")
            self.put_in_use()
            self.steps.pop()  # It belongs to another machine's task.
            machine.has_untried_baseline = False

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
