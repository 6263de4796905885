from pathlib import Path

import pytest

from tests.reports.browser import CHROMIUM, chromium


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("install Chromium, or name it in ALI_AGENT_CHROMIUM")
    with chromium() as browser:
        context = browser.new_context()
        yield context.new_page()


@pytest.fixture
def visit(browser, cli):
    """Opens the report of some runs, or else the page at `path`.

    The test fails on any console message, any error, and any request but for the page itself.
    """
    page, noise, opened = browser, [], set()
    listeners = {
        "console": lambda message: noise.append(message.text),
        "pageerror": lambda error: noise.append(str(error)),
        "request": lambda request: noise.append(request.url.partition("#")[0]),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def visit(*runs, path="page.html", at=""):
        if runs:
            assert cli("report", *runs, "--html", path).exit_code == 0
        address = Path(path).absolute().as_uri()
        if address in opened:  # Going to the same address would not load the file again.
            page.evaluate("at => history.replaceState(null, '', at || location.pathname)", at)
            page.reload()
        else:
            page.goto(address + at)
        opened.add(address)
        return page

    yield visit
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    for other in page.context.pages[1:]:
        other.close()
    page.emulate_media(media="null", color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 720})
    assert set(noise) == opened
