"""A real browser, without which the tests that ask for it are skipped."""

import shutil
from contextlib import contextmanager

import pytest

from tests.analysis.synthetic import analyze


@pytest.fixture(scope="package")
def visit():
    """Open a page, which must draw without errors or requests."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")

    @contextmanager
    def opened(path, **device):
        faults, requests = [], []
        with browser.new_page(**device) as page:
            page.set_default_timeout(120_000)
            page.on("pageerror", faults.append)
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            assert faults == []
            page.wait_for_selector("body.drawn")
            assert page.locator(".plot:not(.js-plotly-plot)").count() == 0
            yield page
        # A picture is saved by way of a blob, which is in the page's own memory.
        outside = [address for address in requests if not address.startswith("blob:")]
        assert (faults, outside) == ([], [path.as_uri()])

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader"]
        )
        yield opened


@pytest.fixture
def report(visit, tmp_path):
    """Analyse "study" and open its page."""

    def opened(*flags):
        assert analyze(tmp_path / "study", *flags).status == 0
        return visit(tmp_path / "out/report.html")

    return opened
