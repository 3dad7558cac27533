import shutil
from dataclasses import dataclass, field
from typing import Any

import pytest
from playwright.sync_api import sync_playwright


@dataclass
class Visit:
    """An open page, with what it logged and what it tried to fetch."""

    page: Any
    messages: list = field(default_factory=list)
    requests: list = field(default_factory=list)


# Playwright runs an event loop, which must be gone before other modules start theirs.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    context = browser.new_context(offline=True)

    def opened(path, width):
        seen = Visit(context.new_page())
        seen.page.set_viewport_size({"width": width, "height": 800})
        seen.page.on("console", lambda message: seen.messages.append(message.text))
        seen.page.on("pageerror", lambda error: seen.messages.append(str(error)))
        seen.page.on("request", lambda request: seen.requests.append(request.url))
        seen.page.goto(path.as_uri())
        return seen

    yield opened
    context.close()
