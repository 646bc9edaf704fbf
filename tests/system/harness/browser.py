"""`ampgw ui` in headless Chromium."""

import contextlib

from .tools import package, tool
from .waiting import wait_until

TIMEOUT_MS = 20_000


def expect(locator):
    """Playwright's: each of its checks waits until it holds."""
    api = package("playwright.sync_api")
    api.expect.set_options(timeout=TIMEOUT_MS)
    return api.expect(locator)


@contextlib.contextmanager
def chromium():
    path = tool("chromium")
    with package("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


class Console:
    """A running `ampgw ui`, and a browser profile of its own with one tab on it.

    Closing it fails if a page has thrown, broken its security policy, or asked another server.
    """

    def __init__(self, browser, ampgw, *words, **env):
        self.running = ampgw.start("ui", *words, **env)
        wait_until(lambda: "\n" in self.running.out.text, lambda: self.running.err.text)
        self.url = self.running.out.text.splitlines()[0]
        self.origin = self.url.split("/#")[0]
        self._faults = []
        self.profile = browser.new_context(
            viewport={"width": 1440, "height": 900},
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.profile.set_default_timeout(TIMEOUT_MS)
        self.page = self.new_tab(self.url)

    def new_tab(self, url):
        page = self.profile.new_page()
        page.on("pageerror", self._faults.append)
        page.on("dialog", self._faults.append)
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        page.goto(url)
        return page

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self._faults.append(message.text)

    def _note_request(self, request):
        if not request.url.startswith(self.origin + "/"):
            self._faults.append(request.url)

    def go(self, view):
        self.page.goto(f"{self.origin}/#/{view}")

    def node(self, dataset, controller="eu"):
        return self.page.locator(f'.node[data-key="{controller}/{dataset}"]')

    def health(self, dataset, controller="eu"):
        return self.node(dataset, controller).locator(".badge")

    def section(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator("section", has=heading)

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def close(self):
        self.profile.close()
        assert not self._faults
