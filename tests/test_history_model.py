"""Records, versions and events are held against what a site really did, whatever befalls the crawls.

HISTORY_SEEDS chooses the scenarios: a count, such as 500, or first:last, such as 17:17. A failure lists its steps.
"""

import os
from contextlib import closing
from random import Random
from unittest.mock import Mock

import pytest
from support.agreement import check_equals_a_rebuild
from support.history_model import Model
from support.history_scenario import Scenario
from support.history_site import ALL_DAYS, DAYS, Kind, State

from ijf_crawl.engine import crawl, run
from ijf_crawl.fetch import client
from ijf_crawl.text.documents.pool import DocumentPool

FIRST_DAY = (DAYS[0], DAYS[0])


def seeds():
    first, _, last = os.environ.get("HISTORY_SEEDS", "3").rpartition(":")
    return range(int(first or 1), int(last) + 1)


@pytest.fixture(scope="module")
def documents():
    """One pool for all crawls, as a worker takes longer to start than a crawl takes."""
    with closing(DocumentPool(keeps_text=False)) as pool:
        yield Mock(wraps=pool, effort=pool.effort, close=Mock())


@pytest.mark.parametrize("seed", seeds())
def test_history_is_what_the_site_did(project, server, documents, monkeypatch, seed):
    monkeypatch.setattr(run, "DocumentPool", lambda keeps_text: documents)
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0)
    Scenario(project, server, Random(seed)).play()


@pytest.fixture
def model(project, server):
    """Five records of the first day, crawled once."""
    model = Model(project, server, {f"R{number}": State(DAYS[0]) for number in range(5)})
    model.crawl(ALL_DAYS)
    return model


@pytest.mark.parametrize("later_amount", ["200", "300"])
def test_resuming_a_killed_crawl_leaves_an_edit_that_another_has_reported(model, later_amount):
    model.edit("R0", amount="200")
    model.crawl(FIRST_DAY, killed_at="fetches")
    model.edit("R0", amount=later_amount)
    model.crawl(ALL_DAYS)
    model.check()
    model.crawl(FIRST_DAY, errors={"R1": 400})
    model.check()
    model.crawl(FIRST_DAY)
    model.reparse(FIRST_DAY)
    assert model.changes("R0") == ["added", "changed"]


def test_a_reparse_of_a_resumed_crawl_that_was_killed_as_it_published_leads_to_its_responses(model):
    model.crawl(FIRST_DAY, errors={"R0": 400})
    model.check()
    model.edit("R0", amount="200")
    model.crawl(FIRST_DAY, killed_at="crawls")
    model.reparse(FIRST_DAY)
    assert model.changes("R0") == ["added", "changed"]


def test_the_expiry_of_a_killed_crawl_leaves_an_edit_that_another_has_reported(model, monkeypatch):
    model.edit("R0", amount="200")
    model.crawl(FIRST_DAY, killed_at="fetches")
    model.crawl(ALL_DAYS)
    model.check()
    monkeypatch.setattr(crawl, "EXPIRY_SECONDS", 0)
    model.crawl(ALL_DAYS)
    assert model.changes("R0") == ["added", "changed"]


def test_a_page_that_a_wave_fetched_does_not_displace_an_edit_that_another_crawl_has_reported(model):
    model.edit("R0", amount="200")
    for rid in ("R1", "R2", "R3"):
        model.edit(rid, is_listed=False)
    assert model.crawl(FIRST_DAY).is_wave
    model.crawl(ALL_DAYS, accept_removals=True)
    model.check()
    model.crawl(FIRST_DAY)
    assert model.changes("R0") == ["added", "changed"]


def test_a_record_beneath_a_skipped_row_is_restored_after_it_went_missing(project, server):
    model = Model(project, server, {rid: State(DAYS[0]) for rid in ("R0", "R1")}, Kind.PAGE_OF_SKIPPED_ROW)
    model.crawl(FIRST_DAY, errors={"R1": 400})
    model.edit("R0", is_listed=False)
    model.crawl(ALL_DAYS)
    model.edit("R0", is_listed=True)
    model.crawl(FIRST_DAY)
    assert model.changes("R0") == ["added", "missing", "restored"]


@pytest.mark.parametrize("reparses_when_stopped", [False, True])
def test_a_page_that_a_stopped_pass_refused_is_not_joined_to_it_later(model, reparses_when_stopped):
    model.edit("R4", status="closed")
    model.crawl(FIRST_DAY, killed_at="fetches")
    model.edit("R4", amount="200")
    model.crawl(ALL_DAYS)
    assert model.crawl(FIRST_DAY, max_requests=1).status == "stopped"
    model.check()
    if reparses_when_stopped:
        model.reparse(FIRST_DAY)
        model.check()
    model.crawl(FIRST_DAY)
    model.check()
    model.reparse(FIRST_DAY)
    assert model.changes("R4") == ["added", "changed"]


@pytest.mark.parametrize("words", [None, "A contract."])
def test_a_date_that_moves_while_a_page_is_gone_is_told_once(project, server, words):
    model = Model(project, server, {"R0": State(DAYS[0], words=words)})
    for changes in ({}, {"has_page": False}, {"day": DAYS[1]}, {"has_page": True}):
        model.edit("R0", **changes)
        model.crawl(ALL_DAYS, max_gone_share=1)
    model.check_is_current()
    assert model.changes("R0") == ["added", "changed"]


def test_resuming_the_crawl_that_first_saw_a_new_id_leaves_the_succession(rows):
    rows.edit("R0", renumbered=1)
    assert rows.crawl(FIRST_DAY, errors={2: 400}).status == "failed"
    rows.crawl(ALL_DAYS)
    assert rows.changes("R0x") == ["added", "changed"]
    rows.crawl(FIRST_DAY)
    assert rows.changes("R0x") == ["added", "changed"]


def test_a_date_that_only_an_earlier_pass_saw_is_among_the_versions(model):
    model.crawl(ALL_DAYS, errors={"R0": 400})
    model.edit("R1", day=DAYS[1])
    model.crawl(ALL_DAYS)
    assert model.changes("R1") == ["added", "changed"]
    assert [str(each["rdate"].date()) for each in model.versions["R1"]] == [DAYS[0], DAYS[0], DAYS[1]]


@pytest.mark.parametrize("revision", [0, 2])
def test_a_kill_before_the_row_of_a_resumed_crawl_leaves_what_a_rebuild_gives(model, project, revision):
    model.crawl(ALL_DAYS, errors={"R0": 400})
    model.check()
    model.revise_crawler(revision)
    model.crawl(ALL_DAYS, killed_at="crawls")
    model.check()
    check_equals_a_rebuild(project)


@pytest.fixture
def rows(project, server):
    """Seven records of one page each, crawled once."""
    model = Model(project, server, {f"R{number}": State(DAYS[0]) for number in range(7)}, Kind.ROW)
    model.crawl(ALL_DAYS)
    return model


def test_a_record_that_is_renumbered_while_its_crawl_is_stopped_is_not_taken_down(rows):
    assert rows.crawl(FIRST_DAY, errors={2: 400}).status == "failed"
    rows.edit("R0", renumbered=1)
    rows.crawl(FIRST_DAY)
    assert rows.changes("R0x") == ["added", "changed"]


def test_resuming_the_crawl_that_saw_a_record_return_leaves_its_later_succession(rows):
    rows.edit("R0", is_listed=False)
    rows.crawl(ALL_DAYS)
    rows.edit("R0", is_listed=True)
    assert rows.crawl(FIRST_DAY, errors={2: 400}).status == "failed"
    rows.edit("R0", renumbered=1)
    rows.crawl(ALL_DAYS)
    rows.crawl(FIRST_DAY)
    assert rows.changes("R0x") == ["added", "missing", "restored", "changed"]


def test_a_document_that_comes_as_a_page_and_its_annex_go_is_told(project, server):
    model = Model(project, server, {"R0": State(DAYS[0], term="t0"), "R1": State(DAYS[0], has_page=False)})
    model.crawl(ALL_DAYS, max_gone_share=1)
    model.edit("R0", has_page=False, words="A contract.")
    model.crawl(ALL_DAYS, max_gone_share=1)
    assert model.changes("R0") == ["added", "changed"]


def test_passes_that_a_kill_left_read_by_two_crawlers_show_no_edit(model):
    for _ in range(3):
        model.crawl(FIRST_DAY, errors={"R0": 400})
    model.revise_crawler(2)
    model.crawl(FIRST_DAY, killed_at="pages")
    assert model.changes("R1") == ["added"]


def test_a_document_that_is_removed_as_a_page_goes_is_told(project, server):
    model = Model(project, server, {"R0": State(DAYS[0], term="t0", words="A contract.")})
    model.crawl(ALL_DAYS)
    model.edit("R0", has_page=False, words=None)
    model.crawl(ALL_DAYS, max_gone_share=1)
    assert model.changes("R0") == ["added", "changed"]
