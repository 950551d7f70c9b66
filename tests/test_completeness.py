"""Green means complete."""

import itertools
import random

import pytest
from support.registry import DAY, Record
from support.server import Reply, in_turn

CHALLENGE = "<html><head><title>Verify you are human</title></head><body></body></html>"

SESSION = """
from ijf_crawl.protocol import Rejected, SessionExpired
list_page, split = seed, sections

def seed(scheduler):
    login = Edge("login", Request("GET", URL + "/login"), listing=False)
    return list_page(scheduler) if scheduler.seeds else login

def total(data):
    return int(re.search(r"(\\d+) results", data.data)[1]) if "results" in data.data else None

def sections(data):
    if "Please sign in" in data.data:
        raise SessionExpired("it asks to sign in")
    if "Try later" in data.data:
        raise Rejected("it says to try later")
    return [] if data.label == "login" else split(data)
"""


def after_first_page(registry, change):
    changes = [change]

    def listing(hit):
        page = registry.listing(hit)
        if changes:
            changes.pop()()
        return page

    registry.server.routes["/list"] = listing


def test_results_beyond_a_cap_make_the_crawl_incomplete(project, registry):
    registry.server.routes["/list"] = lambda hit: registry.page(registry.records[:3] * (hit.query["page"] == "1"), 7)
    outcome = project.crawl()
    assert (outcome.status, outcome.records, outcome.expected_records) == ("incomplete", 3, 7)
    assert "the site lists 7 results, 3 were seen" in str(outcome)
    assert len(registry.server.hits("/list")) == 2 * 4
    assert len(registry.server.hits("/record/")) == 3


def test_a_no_results_page_does_not_stand_in_for_a_missing_row(project, registry):
    registry.server.routes["/list"] = lambda hit: registry.page(registry.records[:3] * (hit.query["page"] == "1"), 4)
    whole_page_if_empty = """
split, tag = sections, parse
def sections(data): return split(data) or [data]
def parse(data, *parent): return (STOP, None, []) if data.label == "list" else tag(data, *parent)
"""
    project.write(registry.module(whole_page_if_empty))
    assert project.crawl().status == "incomplete"


@pytest.mark.parametrize("total", [True, False])
def test_a_row_inserted_during_the_crawl_is_found(project, registry, total):
    project.write(registry.module(total=total))
    after_first_page(registry, lambda: registry.records.insert(0, Record("R0")))
    outcome = project.crawl()
    assert outcome.status == "complete"
    assert project.rids(outcome, "row") == project.rids(outcome, "detail") == registry.ids
    assert len(registry.server.hits("/record/")) == 8


def test_a_row_removed_during_the_crawl_hides_no_other_and_is_kept(project, registry):
    everything = registry.ids
    registry.server.routes["/record/*"] = "<html><body>Page</body></html>"
    after_first_page(registry, lambda: registry.records.pop(0))
    outcome = project.crawl()
    assert (outcome.completeness, outcome.expected_records) == ("verified", 6)
    assert project.rids(outcome, "row") == project.rids(outcome, "detail") == everything


def test_a_middle_page_that_is_wrongly_empty_is_asked_for_again(project, registry):
    registry.server.routes["/list"] = in_turn(registry.listing, registry.page([], 7), registry.listing)
    outcome = project.crawl()
    assert (outcome.status, outcome.records) == ("complete", 7)


def test_ties_that_reorder_are_gathered_over_several_passes_and_prove_no_absence(project, registry):
    dice = random.Random(3)

    def shuffled(hit):
        dice.shuffle(registry.records)
        return registry.listing(hit)

    registry.server.routes["/list"] = shuffled
    outcome = project.crawl(max_relists=20)
    assert (outcome.completeness, outcome.proves_absence) == ("verified", False)
    assert project.rids(outcome, "row") == project.rids(outcome, "detail") == registry.ids


@pytest.mark.parametrize(("second_total", "status"), [(2, "complete"), (3, "incomplete")])
def test_each_query_is_checked_against_its_own_total(project, registry, second_total, status):
    pages = {DAY: (registry.records[:2], 2), "2024-03-06": (registry.records[2:4], second_total)}
    registry.server.routes["/list"] = lambda hit: registry.page(*pages[hit.query["postedAfter"]])
    by_day = f"""
def seed(scheduler):
    requests = [Request("GET", URL + "/list", params={{"postedAfter": day}}) for day in {list(pages)}]
    return None if scheduler.seeds else [Edge("list", request) for request in requests]
"""
    project.write(registry.module(by_day))
    outcome = project.crawl()
    assert (outcome.status, outcome.expected_records) == (status, 2 + second_total)


@pytest.mark.parametrize("reply", [Reply(CHALLENGE), Reply(CHALLENGE, 403), Reply("Forbidden", 403)])
def test_a_block_is_never_an_empty_day(project, registry, reply):
    project.write(registry.module(total=False))
    registry.server.routes["/list"] = reply
    outcome = project.crawl()
    assert (outcome.status, outcome.blocked) == ("failed", True)
    assert len(registry.server.hits()) == 1
    assert project.pipe("show", outcome.problems[0]["fetch_id"]).stdout == reply.body


def test_a_block_partway_ends_all_requests(project, registry):
    registry.server.routes["/record/*"] = in_turn(registry.detail, CHALLENGE)
    outcome = project.crawl(concurrency=1)
    assert (outcome.status, outcome.blocked) == ("incomplete", True)
    assert len(registry.server.hits()) == 3
    assert project.rids(outcome, "detail") == ["R1"]


def test_an_expired_session_is_primed_again(project, registry):
    uses, numbers = {}, itertools.count()

    def login(hit):
        uses[cookie := f"s={next(numbers)}"] = 3
        return Reply("Welcome", headers={"Set-Cookie": cookie})

    def signed_in(route):
        def checked(hit):
            uses[hit.headers["Cookie"]] -= 1
            return route(hit) if uses[hit.headers["Cookie"]] >= 0 else "Please sign in"

        return checked

    routes = {"/login": login, "/list": signed_in(registry.listing), "/record/*": signed_in(registry.detail)}
    registry.server.routes.update(routes)
    project.write(registry.module(SESSION))
    outcome = project.crawl()
    assert (outcome.completeness, outcome.pages) == ("verified", 14)
    assert not any("sign in" in row["data"] for row in project.stored(outcome))


def test_a_session_that_cannot_be_renewed_fails_soon(project, registry):
    registry.records = [Record(f"R{number}") for number in range(60)]
    registry.server.routes.update({"/login": "Welcome", "/record/*": "Please sign in"})
    project.write(registry.module(SESSION))
    assert project.crawl().status == "failed"
    assert len(registry.server.hits("/login")) < 30


def test_a_rejected_response_is_fetched_again_and_never_reused(project, registry):
    registry.server.routes.update({"/login": "Welcome", "/record/R2": "Try later"})
    project.write(registry.module(SESSION))
    outcome = project.crawl()
    assert (outcome.status, outcome.partial_rids) == ("incomplete", ["R2"])
    assert len(registry.server.hits("/record/R2")) == 4

    del registry.server.routes["/record/R2"]
    assert project.crawl().status == "complete"


def test_a_response_that_broke_the_parser_is_not_reused(project, registry):
    project.write(registry.module("def fields(data): assert data.data != 'cut sh'"))
    registry.server.routes["/record/R2"] = in_turn("cut sh", registry.detail)
    assert [project.crawl().status for _ in range(2)] == ["incomplete", "complete"]


def test_errors_are_grouped_with_a_count_and_an_example(project, registry):
    registry.server.routes.update({f"/record/R{number}": Reply("Oops", 500) for number in (2, 4, 6)})
    outcome = project.crawl()
    assert (outcome.status, outcome.errors, outcome.pages) == ("incomplete", 3, 11)
    assert f"3 x HTTP 500, for example {registry.server.url}/record/R2" in str(outcome)


def test_a_declared_share_of_failures_is_tolerated(project, registry):
    registry.server.routes["/record/R2"] = Reply("Oops", 500)
    assert project.crawl(max_failed_share=0.1).status == "incomplete"
    outcome = project.crawl(max_failed_share=0.2)
    assert (outcome.status, outcome.errors, outcome.proves_absence) == ("complete", 1, False)


@pytest.mark.parametrize(("gone", "status"), [(1, "complete"), (2, "incomplete")])
def test_pages_that_are_gone_fail_the_crawl_past_five_percent(project, registry, gone, status):
    registry.records = [Record(f"R{number}") for number in range(20)]
    registry.server.routes.update({f"/record/R{number}": Reply("", 410) for number in range(gone)})
    outcome = project.crawl()
    assert (outcome.status, outcome.warnings, outcome.errors) == (status, gone, 0)
