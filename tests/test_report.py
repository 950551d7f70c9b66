"""The health report, in a real browser."""

import asyncio
from datetime import date, timedelta

import pytest
from playwright.sync_api import sync_playwright
from support.registry import FIELDS
from support.server import Reply

from ijf_crawl.fetch.browser import find_chromium

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"


@pytest.fixture
def open_report(project):
    def opened(width):
        project.pipe("report", "-o", "health.html")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto((project.folder / "health.html").as_uri())
        return page

    chromium = asyncio.run(find_chromium())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield opened


def test_the_report_shows_health_coverage_changes_and_errors(project, registry, open_report):
    day = date.today() - timedelta(5)
    for record in registry.records:
        record.day = day.isoformat()
    project.write(registry.module(FIELDS))
    project.crawl(day)
    registry.records[0].name = MARKUP
    project.crawl(day)
    registry.server.routes["/list"] = Reply("", 500)
    project.crawl(day + timedelta(1))

    for width in (1200, 360):
        page = open_report(width)
        assert page.inner_text("#health tbody tr").split()[:2] == ["own/reg", "failed"]
        assert page.get_attribute("#coverage .day.verified", "title") == f"{day}: complete"
        assert page.get_attribute("#coverage .day.incomplete", "title") == f"{day + timedelta(1)}: incomplete"
        assert page.locator(f'#coverage .bars [title="{day}: 7"]').count() == 1
        assert page.inner_text("#changes ins") == MARKUP
        assert "HTTP 500" in page.inner_text("#errors")
        assert (page.locator("img, script").count(), len(page.requested)) == (0, 1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_empty_root_has_a_report(open_report):
    assert "Nothing has been crawled yet" in open_report(800).inner_text("body")
