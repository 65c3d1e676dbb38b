import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, found), None)
    if program is None:
        pytest.skip("Chromium is not on PATH; `make test` installs it.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, site):
    """A page that fails its test on a console error, a failed load or a request to another host."""
    page, faults = browser.new_page(), []

    def guard(route):
        if route.request.url.startswith(f"{site.url}/"):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    page.route("**/*", guard)
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("response", lambda answer: answer.status >= 400 and faults.append(answer.url))
    yield page
    page.close()
    assert faults == []
