"""The engineer at the studio."""

from browsing import Window


class Studio(Window):
    def open(self, *links):
        self.page.goto(self.url)
        self.follow(*links)

    def finish(self):
        """Wait for the work under way, and give what the studio then says."""
        self.page.locator("main:not(:has([data-reloads])) h1").first.wait_for(state="attached")
        self.page.wait_for_load_state()
        return self.text()

    def upload(self, button, path):
        self.open("From the dashboard")
        with self.page.expect_navigation():
            self.field(button).set_input_files(path)
        return self.finish()

    def open_stick(self, stick):
        self.open("Open a folder or stick")
        self.field("Folder").fill(str(stick))
        self.press("Open this folder")
        return self.finish()

    def train(self, machine):
        self.open(machine.name, "Train")
        self.press("Train")
        return self.finish()

    def write_to(self, stick):
        """From a model's page. Gives the model's id."""
        model_id = self.text("dt:text-is('Model id') + dd")
        self.follow("Write to a USB stick")
        self.field("Folder").fill(str(stick))
        self.press("Write here")
        return model_id
