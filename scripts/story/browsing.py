"""One person's browser window, which finds things by the words on the page."""

import csv
import io
import re

from checks import check
from truth import ZONE

_PATIENCE_MS = 90_000


class Window:
    def __init__(self, browser, url, folder, *, runs_scripts=True):
        self.url, self._folder = url, folder
        context = browser.new_context(timezone_id=ZONE.key, java_script_enabled=runs_scripts)
        self.page = context.new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("pageerror", lambda error: check(False, f"a script failed: {error}"))
        self.page.on("response", lambda r: check(r.status < 400, f"{r.url} gave {r.status}"))

    def follow(self, *links):
        """A link's words, or their start."""
        for words in links:
            link = self.page.get_by_role("link", name=re.compile(rf"^\s*{re.escape(words)}"))
            with self.page.expect_navigation():
                link.first.click()

    def press(self, button):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{re.escape(label)}"))

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def rows(self, table):
        lines = self.page.locator(f"{table} tbody tr").all_inner_texts()
        return [[" ".join(cell.split()) for cell in line.split("\t")] for line in lines]

    def download(self, words, role="link"):
        with self.page.expect_download() as started:
            self.page.get_by_role(role, name=words, exact=True).last.click()
        path = self._folder / "downloads" / started.value.suggested_filename
        started.value.save_as(path)
        return path

    def photograph(self, name):
        """Only into a folder that is kept."""
        if (pages := self._folder / "pages").exists():
            self.page.screenshot(path=pages / f"{name}.png", full_page=True)


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
