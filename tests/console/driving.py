"""Drive the console as a user does."""

from urllib.parse import urlencode

from playwright.sync_api import expect


class Console:
    """On leaving, it checks that no script failed and that nothing broke the Content-Security-Policy."""

    def __init__(self, page, url):
        self.page, self.url, self._faults = page, url, []
        self.hits, self.ids = page.locator(".hit"), page.locator(".hit .id")
        self.query, self.alert = page.get_by_label("Text to search for"), page.get_by_role("alert")

    def __enter__(self):
        self.page.on("pageerror", self._note_error)
        self.page.on("console", self._note_message)
        return self

    def __exit__(self, *_):
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.remove_listener("pageerror", self._note_error)
        self.page.remove_listener("console", self._note_message)
        self.page.goto("about:blank")
        assert not self._faults

    def open(self, collection=None, **route):
        self.page.goto(f"{self.url}/#{urlencode({'collection': collection.name, **route} if collection else {})}")

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def search(self, text):
        self.query.fill(text)
        self.query.press("Enter")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def paste(self, field, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        field.press("ControlOrMeta+v")

    def shows(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def _note_error(self, error):
        self._faults.append(error)

    def _note_message(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._faults.append(message.text)
