"""A version has the old row and pages or the new ones, wherever and however often its crawl is stopped."""

import itertools

import pytest
from support.ledger import Ledger, reparse
from support.registry import Registry
from support.server import Reply


class Filing:
    """One record, whose row and pages all say which edition they are of."""

    def __init__(self, project, server, pages):
        self.project, self.ledger, self.names = project, Ledger(server, project, count=1), [*map(str, range(pages))]
        self.ledger.rows["R1"]["links"] = [["detail", f"/record/{name}"] for name in self.names]
        self._editions = itertools.count()
        self.amend()

    def amend(self):
        edition = next(self._editions)
        self.ledger.rows["R1"]["fields"] = {"row": edition}
        self.amend_pages(edition)

    def amend_pages(self, edition):
        self.ledger.pages = {name: {f"page{name}": edition} for name in self.names}

    def whole_versions(self):
        """The editions of the pages in each, which a re-parse must leave as they are."""
        query = "SELECT json_extract(fields, '$.*')::INT[] FROM record_versions WHERE is_whole ORDER BY place"
        found = [set(editions) for (editions,) in self.project.sql(query)]
        reparse()
        assert [set(editions) for (editions,) in self.project.sql(query)] == found
        return found


@pytest.mark.parametrize("limits", [[1], [2], [2, 2], [1, 1, 1]])
def test_a_first_crawl_that_is_stopped_while_its_record_is_amended(project, server, limits):
    filing = Filing(project, server, pages=3)
    for limit in limits:
        assert project.crawl(max_requests=limit, concurrency=1).status == "stopped"
        filing.amend()
    assert project.crawl().is_complete
    assert filing.whole_versions() == [{len(limits)}]


@pytest.mark.parametrize("status", [400, 404])
def test_a_page_that_comes_back_is_not_joined_to_an_old_one(project, server, status):
    filing = Filing(project, server, pages=2)
    filing.ledger.install(max_gone_share=0)
    filing.ledger.rows["R1"]["fields"] = {}
    server.routes["/record/1"] = Reply("", status)
    for edition in (1, 2):
        assert project.crawl().status == "incomplete"
        filing.amend_pages(edition)
    del server.routes["/record/1"]
    assert project.crawl().is_complete
    assert filing.whole_versions() == [{2}]


def test_a_record_far_larger_than_the_limit_costs_a_few_times_its_pages(project, server):
    filing = Filing(project, server, pages=30)
    for _ in range(10):
        filing.amend()
        if project.crawl(max_requests=2).is_complete:
            break
    (editions,) = filing.whole_versions()
    assert len(editions) == 1
    assert len(server.hits("/record")) < 3 * 30


def test_a_small_limit_gets_past_pages_that_can_never_be_used_again(project, server):
    registry, tokens = Registry(server), itertools.count()
    server.routes["/list"] = lambda hit: registry.listing(hit).replace('">', f'?t={next(tokens)}">')
    project.write(registry.module())
    assert any(project.crawl(max_requests=3).is_complete for _ in range(15))
