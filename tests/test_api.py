"""The Python API, as its page in the manual shows it."""

import re

from support.fetching import crawl_site, linking, paths
from support.project import CHECKOUT

from ijf_crawl import api


def test_the_examples_in_the_manual(project, server):
    server.routes.update({"/": linking("/news", "/draft") + "<main>Home</main>", "/*": "<p>Menu<main>Story</main>"})
    page = (CHECKOUT / "docs/python-api.md").read_text().replace('"https://example.org/"', f'"{server.url}/", rps=0')
    first, *others = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(first, names)
    assert names["pages"]["url"].to_list() == [server.url + path for path in ("/", "/draft", "/news")]

    server.log.clear()
    exec("\n".join(others), names)
    stopped, finished = names["stopped"], names["finished"]
    assert (stopped.status, finished.status, stopped.crawl_id) == ("stopped", "complete", finished.crawl_id)
    assert sorted(row["text"] for row in project.stored(finished)) == ["Home", "Story"]
    assert paths(server) == ["/", "/news"]
    assert {hit.headers["Accept-Encoding"] for hit in server.log} == {"identity"}

    crawl_site(server.url, parts=names["parts"], max_requests=1)
    assert (names["parts"].checkpoint.exists(), project.checkpoints()) == (True, [])


def test_an_extractor_that_raises_costs_only_the_text(project, server):
    server.routes["/"] = linking()
    outcome = crawl_site(server.url, no_text=False, parts=api.Parts(extractor=lambda page, url: 1 / 0))
    assert (outcome.status, outcome.pages, outcome.warnings) == ("complete", 1, 1)
    assert "division by zero" in str(outcome)


def test_a_filter_that_raises_leaves_the_crawl_unfinished(server):
    class Broken:
        def should_crawl(self, url):
            raise KeyError("my own slip")

    server.routes["/"] = linking("/a")
    outcome = crawl_site(server.url, filters=[Broken()])
    assert outcome.is_failure
    assert "my own slip" in str(outcome)


def test_progress_counts_the_rows_of_a_file_while_it_is_read(project, server):
    project.write(
        """
        from datetime import date
        from ijf_crawl.protocol import Data, Edge, Request
        from ijf_crawl.protocol.context import warn

        def seed(scheduler):
            return None if scheduler.page_number > 1 else Edge("file", Request("GET", "URL"))

        def sections(data):
            warn("the first sheet was not read")
            warn("the last sheet was not read")
            return (Data("row", str(number)) for number in range(2500))

        def parse(data, p_rid, p_rdate):
            return data.data, date(2024, 3, 5), []
    """.replace("URL", server.url)
    )
    server.routes["/"] = "rows"
    shown = []

    class Watched(api.Progress):
        def __setattr__(self, name, value):
            shown.extend([value] * (name == "records"))
            super().__setattr__(name, value)

    outcome = project.crawl(parts=api.Parts(progress=Watched()))
    assert shown == [0, 1000, 2000, 2500]
    assert [problem["message"] for problem in outcome.problems] == [
        "the first sheet was not read",
        "the last sheet was not read",
    ]
