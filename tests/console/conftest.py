import shutil
from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driving import Console
from tests.support import texts
from tests.support.servers import Service

BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_serial = count()

expect.set_options(timeout=60_000)


# Not for the whole session: while Playwright is open it holds the thread's event loop, which other tests need.
@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, "Neither Chromium nor Chrome is installed. `make test` obtains one."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as running:
        yield running


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("console")
    with Service(directory, directory / "data") as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="package")
def topics(service):
    """300 documents, which tests only read."""
    filled = service.collection("topics").create(auto_fit=False)
    filled.add(texts.documents(300))
    return filled


@pytest.fixture
def collection(service):
    return service.collection(f"c{next(_serial)}").create(auto_fit=False)


@pytest.fixture(scope="package")
def shared_page(browser):
    """Opening a page takes longer than most tests do."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        yield context.new_page()


@pytest.fixture
def console(shared_page, service):
    with Console(shared_page, service.url) as driven:
        yield driven
