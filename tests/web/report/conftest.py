import pytest

from tests.web.report.chromium import EXECUTABLE_PATH, launch_browser


@pytest.fixture(scope="package")
def browser():
    if not EXECUTABLE_PATH:
        pytest.skip("chromium is not on PATH")
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def open_report(browser):
    """Return a function that opens a run's report. The test fails on a script error or any other request."""
    context = browser.new_context(offline=True, viewport={"width": 1360, "height": 860})
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda message: errors.append(message.text))

    def open_page(run):
        url = (run.directory / "report.html").as_uri()
        page.on("request", lambda request: request.url == url or errors.append(request.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert errors == []
