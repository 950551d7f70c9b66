"""The verdict on whole crawls of loopback sites: a healthy site is verified, and one that withholds a record is not."""

import json
import textwrap

import pytest
from support.project import SOURCE
from support.server import Raw, Reply, in_turn

from ijf_crawl import api

# A listing is JSON, and its rows are text that says what the crawler is to do with them.
CRAWLER = """
import json
from ijf_crawl.protocol import *
from ijf_crawl.protocol import paging
URL = "{url}"
def get(path, label="list", **marks):
    return Edge(label, Request("GET", URL + path), **marks)
def seed(s):
    return None if s.seeds else get("/list")
def total(data):
    return json.loads(data.data).get("total")
def sections(data):
    if data.label not in ("list", "form"):
        return [data]
    page = json.loads(data.data)
    links = [Data("link", link) for link in page.get("links", [])]
    return [Data("row", row) for row in page.get("rows", [])] + links
def parse(data, *_):
    if data.label == "link":
        return SKIP, None, [get(**data.data)]
    if data.data.startswith(("left out", "<tr>")):
        return STOP, None, []
    if data.data.startswith("/"):
        return SKIP, None, [get(path, "page") for path in data.data.split()]
    assert not data.data.startswith("broken")
    return data.data.split(",")[0], None, []
"""

BY_NUMBER = "def seed(s): return get(f'/list?page={s.page_number}')"
HEADINGS = "<tr><th>Name</th></tr>"
MAINTENANCE = {"message": "We will be back soon"}
VERIFIED, ASSUMED = ("complete", "verified"), ("complete", "assumed")


def ids(count, prefix="R"):
    return [f"{prefix}{number:02}" for number in range(1, count + 1)]


def page(rows, total=None, *links):
    return {"rows": rows, "total": total, "links": list(links)}


def link(path, **marks):
    return {"path": path, "listing": True} | marks


def numbered(pages, total=None, past_the_end=()):
    """A route that serves `pages` by `?page=`. Each is a list of rows, or a whole reply."""

    def route(hit):
        number = int(hit.query["page"])
        rows = pages[number - 1] if number <= len(pages) else past_the_end
        return page(list(rows), total) if isinstance(rows, list | tuple) else rows

    return route


def in_pages(rows, size):
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def by(parameter, replies):
    return lambda hit: replies[hit.query[parameter]]


def seeds(*edges):
    return f"def seed(s): return None if s.seeds else [{', '.join(edges)}]"


def verdict(outcome):
    return outcome.status, outcome.completeness


def warnings(outcome):
    return {problem["kind"]: problem["message"] for problem in outcome.problems if not problem["is_error"]}


@pytest.fixture
def crawl(project, server):
    """Crawls the site, and checks that a re-parse of the crawl comes to the same verdict."""

    def run(*code, **settings):
        parts = [CRAWLER.format(url=server.url), *map(textwrap.dedent, code), f"SETTINGS = Settings(**{settings})"]
        project.write("\n".join(parts))
        outcome = project.crawl(max_requests=150)
        assert outcome.status != "stopped", "the crawl does not end"
        (again,) = api.reparse(SOURCE, no_text=True, build=False)
        assert (*verdict(again), again.proves_absence) == (*verdict(outcome), outcome.proves_absence), str(again)
        assert project.rids(again) == project.rids(outcome)
        return outcome

    server.routes["/r"] = lambda hit: hit.query["id"]
    return run


# Healthy sites


@pytest.fixture
def verifies(project, crawl):
    def check(expected, *code, **settings):
        outcome = crawl(*code, **settings)
        assert (*verdict(outcome), outcome.proves_absence) == (*VERIFIED, True), str(outcome)
        assert sorted(set(project.rids(outcome))) == sorted(expected)
        assert not outcome.problems

    return check


@pytest.mark.parametrize("count", [0, 1, 6, 7])
@pytest.mark.parametrize("size", ["", "PAGE_SIZE = 3"])
def test_page_numbers_are_verified(server, verifies, count, size):
    server.routes["/list"] = numbered(in_pages(ids(count), 3), count)
    verifies(ids(count), BY_NUMBER, size)


@pytest.mark.parametrize(
    "past_the_end",
    [Reply("", 404), page([], 0), page([]), ids(6)[3:], ids(3), ["left out: no results"], [HEADINGS]],
    ids=["404", "total of 0", "no total", "last page", "first page", "no results", "headings"],
)
def test_whatever_lies_past_the_last_page_the_site_is_verified(server, verifies, past_the_end):
    server.routes["/list"] = numbered(in_pages(ids(6), 3), 6, past_the_end)
    verifies(ids(6), BY_NUMBER, "PAGE_SIZE = 3")


@pytest.mark.parametrize("reply", [Reply("Out of range", 400), "<p>No such page</p>"], ids=["400", "not a listing"])
@pytest.mark.parametrize(("total", "expected"), [(6, VERIFIED), (7, ("failed", None))])
def test_a_failure_past_the_total_is_only_a_warning(server, crawl, reply, total, expected):
    server.routes["/list"] = numbered(in_pages(ids(6), 3), total, reply)
    outcome = crawl(BY_NUMBER)
    assert (verdict(outcome), outcome.records, outcome.warnings) == (expected, 6, total == 6)


@pytest.mark.parametrize("path", ["/list?offset=", "/list?start=", "/list?x=", "/list/"])
def test_offsets_are_verified_whatever_their_name(server, verifies, path):
    server.routes["/list*"] = lambda hit: page(ids(7)[int(hit.target.removeprefix(path)) :][:3], 7)
    verifies(ids(7), f"def seed(s): return None if (at := paging.offset(s)) is None else get(f'{path}{{at}}')")


@pytest.mark.parametrize("body", ["data={'q': 'a', 'p': s.page_number}", "json={'q': 'a', 'at': {'p': s.page_number}}"])
def test_pages_in_post_bodies_are_verified(server, verifies, body):
    def search(hit):
        number = int(hit.form.get("p") or json.loads(hit.body)["at"]["p"])
        return page(ids(7)[(number - 1) * 3 :][:3], 7)

    server.routes["/list"] = search
    verifies(ids(7), f"def seed(s): return Edge('list', Request('POST', URL + '/list', {body}))")


@pytest.mark.parametrize("parameter", ["page", "cursor", "continuation"])
@pytest.mark.parametrize("later_total", [7, None])
@pytest.mark.parametrize("ends_with_an_empty_page", [False, True])
def test_next_links_and_cursors_are_verified(server, verifies, parameter, later_total, ends_with_an_empty_page):
    pages = in_pages(ids(7), 3) + [[]] * ends_with_an_empty_page

    def listing(hit):
        number = len(hit.query.get(parameter, ""))
        links = [link(f"/list?{parameter}={'z' * (number + 1)}")] * (number + 1 < len(pages))
        return page(pages[number], later_total if number else 7, *links)

    server.routes["/list"] = listing
    verifies(ids(7))


def test_a_pager_that_links_to_every_page_is_verified(server, verifies):
    pager = [link(f"/list?page={number}") for number in (1, 2, 3)]
    server.routes["/list"] = lambda hit: page(in_pages(ids(7), 3)[int(hit.query.get("page", 1)) - 1], 7, *pager)
    verifies(ids(7))


@pytest.mark.parametrize("second", [ids(4, "S"), ids(4), ids(6)[2:], []], ids=["apart", "same", "overlap", "empty"])
def test_named_queries_are_verified_even_if_they_overlap(server, verifies, second):
    def listing(hit):
        name, start = hit.query["ministry"], int(hit.query.get("at", 0))
        rows = {"1": ids(4), "2": second}[name]
        links = [link(f"/list?ministry={name}&at={start + 3}", query=name)] * (start + 3 < len(rows))
        return page(rows[start : start + 3], len(rows), *links)

    server.routes["/list"] = listing
    verifies({*ids(4), *second}, seeds("get('/list?ministry=1', query='1')", "get('/list?ministry=2', query='2')"))


def split_site(server, is_named, **replies):
    """Eight days of one record each. A search for more than two days only leads to its halves."""

    def listing(hit):
        first, last = (int(hit.query.get(end, day)[-1]) for end, day in (("from", "1"), ("to", "8")))
        if last - first < 2:
            return replies.get(f"from_{first}", page(ids(8)[first - 1 : last], last - first + 1))
        middle = (first + last) // 2
        paths = [f"/list?from=2024-03-0{a}&to=2024-03-0{b}" for a, b in ((first, middle), (middle + 1, last))]
        return page([], None, *(link(path, query=path if is_named else None) for path in paths))

    server.routes["/list"] = listing


@pytest.mark.parametrize("is_named", [True, False])
def test_split_ranges_are_verified(server, verifies, is_named):
    split_site(server, is_named)
    verifies(ids(8))


def test_skipped_rows_that_lead_to_records_are_verified(server, verifies):
    server.routes["/list"] = numbered(in_pages([f"/r?id={rid}" for rid in ids(7)], 3), 7)
    verifies(ids(7), BY_NUMBER)


def test_pages_longer_than_page_size_are_all_read(server, verifies):
    server.routes["/list"] = numbered(in_pages(ids(12), 5), 12)
    verifies(ids(12), BY_NUMBER, "PAGE_SIZE = 2")


@pytest.mark.parametrize("heading", [HEADINGS, "left out: headings"])
def test_a_row_of_headings_on_each_page_is_not_a_result(server, verifies, heading):
    server.routes["/list"] = numbered([[heading, *rows] for rows in in_pages(ids(10), 3)], 10, [heading])
    verifies(ids(10), BY_NUMBER, "PAGE_SIZE = 3")


def test_rows_left_out_on_purpose_count_but_prove_no_absence(server, crawl):
    server.routes["/list"] = numbered([["R1", "left out 1"], ["left out 2", "left out 3"], ["R2"]], 5)
    outcome = crawl(BY_NUMBER)
    assert (*verdict(outcome), outcome.proves_absence) == (*VERIFIED, False)


# Several queries


@pytest.mark.parametrize("parameter", ["ministry", "id", "page"])
def test_a_named_query_that_answers_404_is_red(server, crawl, parameter):
    server.routes["/list"] = by(parameter, {"1": page(ids(2), 2), "2": Reply("", 404)})
    outcome = crawl(seeds(*(f"get('/list?{parameter}={name}', query='{name}')" for name in "12")))
    assert outcome.status == "failed"


def test_an_unnamed_query_that_answers_404_is_red(server, crawl):
    server.routes["/list"] = by("ministry", {"1": page(ids(2), 2), "2": Reply("", 404)})
    assert crawl(seeds("get('/list?ministry=1')", "get('/list?ministry=2')")).status == "failed"


@pytest.mark.parametrize("parameter", ["current", "id", "start"])
def test_a_404_that_is_only_guessed_to_be_past_the_end_is_not_verified(server, crawl, parameter):
    server.routes["/list"] = by(parameter, {"1": page(ids(2), 2), "0": Reply("", 404)})
    outcome = crawl(seeds(f"get('/list?{parameter}=1')", f"get('/list?{parameter}=0')"))
    assert (outcome.completeness == "verified", outcome.proves_absence) == (False, False)


def test_a_snapshot_whose_second_file_is_gone_proves_no_absence(project, server):
    server.routes["/part1.json"] = page(ids(2))
    project.write(CRAWLER.format(url=server.url) + seeds("get('/part1.json')", "get('/part2.json')"))
    outcome = project.crawl(snapshot=True)
    assert not outcome.proves_absence and "/part2.json" in str(outcome)


def test_unnamed_pages_that_state_one_total_are_told_to_name_their_query(server, crawl):
    server.routes["/list"] = by("key", {"a": page(ids(2), 3), "b": page(["S1"], 3)})
    assert "name each query" in crawl(seeds("get('/list?key=a')", "get('/list?key=b')"), max_relists=0).reason


@pytest.mark.parametrize("marks", ["query='{}'", ""], ids=["named", "unnamed"])
@pytest.mark.parametrize("down", "12")
def test_a_query_that_gets_a_maintenance_answer_is_not_verified(server, crawl, marks, down):
    server.routes["/list"] = by("ministry", {"1": page(ids(2), 2), "2": page(ids(2, "S"), 2), down: MAINTENANCE})
    outcome = crawl(seeds(*(f"get('/list?ministry={name}', {marks.format(name)})" for name in "12")))
    assert (*verdict(outcome), outcome.proves_absence) == (*ASSUMED, False)
    assert "no total for" in outcome.completeness_reason


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (page(ids(2), 2), page(ids(2, "S"), 4)),
        (page(ids(2), 4), page(ids(2, "S"), 4)),
        (page(ids(4), 4), page(ids(2), 4)),
        (page(ids(2), 2), page([], 2)),
        (page(ids(2), 2), MAINTENANCE),
        (page(ids(2), 2), Reply("", 404)),
    ],
    ids=["one capped", "both capped", "capped to known rows", "capped to nothing", "maintenance", "404"],
)
def test_queries_that_look_like_pages_are_never_verified_with_one_short(server, crawl, first, second):
    server.routes["/list"] = by("id", {"1": first, "2": second})
    outcome = crawl(seeds("get('/list?id=1')", "get('/list?id=2')"))
    assert (outcome.completeness == "verified", outcome.proves_absence) == (False, False)


def test_one_named_query_does_not_make_up_for_another(server, crawl):
    server.routes["/list"] = by("page", {"1": page(ids(3), 3), "2": page(ids(2), 3)})
    outcome = crawl(seeds("get('/list?page=1', query='open')", "get('/list?page=2', query='closed')"))
    assert outcome.status == "incomplete"
    assert "3 results for closed, 2 were seen" in outcome.reason


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(
    ("reply", "status"), [(MAINTENANCE, "complete"), (Reply("", 404), "failed"), (page(["R03"], 2), "incomplete")]
)
def test_a_split_range_with_a_bad_half_is_not_verified(server, crawl, is_named, reply, status):
    split_site(server, is_named, from_3=reply)
    outcome = crawl()
    assert (outcome.status, outcome.completeness == "verified") == (status, False)


def test_a_link_to_the_next_day_is_not_a_next_page(server, crawl):
    days = {"2024-03-05": page(ids(2), 2, link("/list?day=2024-03-06")), "2024-03-06": MAINTENANCE}
    server.routes["/list"] = by("day", days)
    assert verdict(crawl(seeds("get('/list?day=2024-03-05')"))) == ASSUMED


def test_days_that_link_to_one_another_are_verified(server, verifies):
    days = {"2024-03-05": page(ids(2), 2, link("/list?day=2024-03-06")), "2024-03-06": page(ids(3, "S"), 3)}
    server.routes["/list"] = by("day", days)
    verifies(ids(2) + ids(3, "S"), seeds("get('/list?day=2024-03-05')"))


@pytest.mark.parametrize("path", ["/list?year=202", "/list?ministry=m", "/list/2024-03-0"])
def test_a_link_from_the_last_page_to_another_search_is_not_a_next_page(server, crawl, verifies, path):
    replies = [page(ids(2), 2, link(f"{path}2")), page([], 0, link(f"{path}3")), page(ids(3, "S"), 3)]
    server.routes["/list*"] = lambda hit: replies[int(hit.target[-1]) - 1]
    verifies(ids(2) + ids(3, "S"), seeds(f"get('{path}1')"))


def test_a_linked_search_that_gets_a_maintenance_answer_is_not_verified(server, crawl):
    server.routes["/list"] = lambda hit: MAINTENANCE if hit.query else page(ids(2), 2, link("/list?year=2023"))
    assert verdict(crawl()) == ASSUMED


def test_a_short_query_that_links_to_others_says_how_to_join_them(server, crawl):
    server.routes.update({"/list": page(ids(2), 3, link("/more", label="form")), "/more": page(["S1"], 3)})
    assert "name each query" in crawl(max_relists=0).reason


def test_a_form_that_leads_nowhere_is_not_verified(server, crawl):
    server.routes["/form"] = by("ministry", {"1": page([], None, link("/list")), "2": MAINTENANCE})
    server.routes["/list"] = page(ids(2), 2)
    outcome = crawl(seeds(*(f"get('/form?ministry={name}', 'form', listing=False)" for name in "12")))
    assert verdict(outcome) == ASSUMED
    assert "'form'" in outcome.completeness_reason


def test_the_only_form_leading_nowhere_is_not_verified(server, crawl):
    server.routes["/form"] = MAINTENANCE
    assert crawl(seeds("get('/form', 'form', listing=False)")).completeness != "verified"


# Rows that stand in for a missing one


def test_a_repeated_row_with_a_new_link_does_not_fill_the_total(server, crawl):
    rows = [f"/r?id={rid}&pos={position}" for position, rid in enumerate(["R1", "R2", "R2", "R4"], 1)]
    server.routes["/list"] = numbered(in_pages(rows, 2), 4)
    outcome = crawl(BY_NUMBER)
    assert (outcome.status, outcome.records) == ("incomplete", 3)


def test_a_repeated_row_that_leads_to_several_records_does_not_fill_the_total(server, crawl):
    # Each row leads to its record, and to an owner that no position is attached to.
    rows = [f"/r?id={rid}&pos={position} /r?id=owner-of-{rid}" for position, rid in enumerate(ids(20) * 2)]
    server.routes["/list"] = numbered(in_pages(rows, 20), 40)
    assert "40 results, 20 were seen" in crawl(BY_NUMBER, max_relists=0).reason


@pytest.mark.parametrize("heading", [[], [HEADINGS], ["left out: headings"]], ids=["alone", "th", "td"])
def test_a_no_results_row_does_not_verify_a_listing_that_is_one_short(server, crawl, heading):
    server.routes["/list"] = numbered([[*heading, *ids(3)]], 4, [*heading, "left out: no results"])
    outcome = crawl(BY_NUMBER)
    assert (outcome.completeness == "verified", outcome.proves_absence) == (False, False)


@pytest.mark.parametrize("heading", [HEADINGS, "left out: headings"])
def test_headings_do_not_stand_in_for_a_missing_row(server, crawl, heading):
    server.routes["/list"] = numbered([[heading, *rows] for rows in in_pages(ids(4), 2)], 5, [heading])
    assert crawl(BY_NUMBER).status == "incomplete"


@pytest.mark.parametrize(
    "pages",
    [
        [[*ids(9), "left out: footer"]],
        [["left out: heading", *ids(9)]],
        [[*ids(9), "left out: sum", "left out: footer"]],
        [ids(5), [*ids(9)[5:], "left out: footer"]],
        [[*ids(4), "left out: page 1"], [*ids(8)[4:], "left out: page 2"]],
    ],
)
def test_a_dropped_heading_or_footer_does_not_verify_a_listing_that_is_short(server, crawl, pages):
    server.routes["/list"] = numbered(pages, 10)
    outcome = crawl(BY_NUMBER)
    assert (outcome.completeness == "verified", outcome.proves_absence) == (False, False)


TWO_QUERIES = """
PAGE_SIZE, names = 10, ["A", "B"]
def seed(s):
    if s.barren and not getattr(s, "has_moved", False):
        s.has_moved = names.pop(0)
        {reset}
    return get(f"/list?of={{names[0]}}&{position}", query={query})
"""


@pytest.mark.parametrize("second", [30, 5])
@pytest.mark.parametrize("query", ["None", "names[0]"])
@pytest.mark.parametrize("position", ["offset={s.indexer.max_idx}", "page={s.page_number}"])
def test_a_second_query_is_read_from_its_start_or_is_red(server, crawl, position, query, second):
    def route(hit):
        start = int(hit.query["offset"]) if "offset" in hit.query else int(hit.query["page"]) * 10 - 10
        return page(ids({"A": 12, "B": second}[hit.query["of"]], hit.query["of"])[start:][:10])

    server.routes["/list"] = route
    outcome = crawl(TWO_QUERIES.format(reset="", position=position, query=query))
    assert outcome.status == "incomplete" and "max_idx = 0" in outcome.reason


def test_a_second_query_that_sets_the_index_back_is_complete(server, crawl):
    server.routes["/list"] = lambda hit: page(ids(12, hit.query["of"])[int(hit.query["offset"]) :][:10])
    outcome = crawl(
        TWO_QUERIES.format(reset="s.indexer.max_idx = 0", position="offset={s.indexer.max_idx}", query=None)
    )
    assert (verdict(outcome), outcome.records) == (ASSUMED, 24)


def test_a_row_that_leads_to_two_records_of_which_one_is_gone_is_not_verified(server, crawl):
    server.routes["/list"] = page(["/r?id=R1 /r?id=S1", "/r?id=R2 /gone"], 2)
    outcome = crawl(max_gone_share=0.5)
    assert (*verdict(outcome), outcome.proves_absence) == (*ASSUMED, False)


def test_more_records_than_the_total_is_red(server, crawl):
    server.routes["/list"] = page(ids(3), 2)
    assert crawl().status == "incomplete"


@pytest.mark.parametrize(("share", "expected"), [(0, ("incomplete", None)), (0.2, ASSUMED)])
@pytest.mark.parametrize("bad_row", ["broken", "/r/fails"])
def test_a_broken_row_within_the_tolerated_share_is_only_assumed(server, crawl, share, expected, bad_row):
    server.routes["/list"] = page([*(f"/r?id={rid}" for rid in ids(9)), bad_row], 10)
    server.routes["/r/fails"] = Reply("", 400)
    outcome = crawl(max_failed_share=share)
    assert (verdict(outcome), outcome.records, outcome.errors, outcome.proves_absence) == (expected, 9, 1, False)


# Pages


@pytest.mark.parametrize("status", [400, 403])
@pytest.mark.parametrize("by_link", [False, True])
def test_parse_errors_does_not_excuse_a_listing(server, crawl, status, by_link):
    first = page(ids(2), None, *[link("/list?page=2")] * by_link)
    server.routes["/list"] = numbered([first, Reply(page([]), status)])
    assert crawl(seeds("get('/list?page=1')") if by_link else BY_NUMBER, parse_errors=True).status == "failed"


@pytest.mark.parametrize("total", [None, 12])
@pytest.mark.parametrize(
    ("lengths", "page_size"),
    [((5, 5, 2), 10), ((5, 5, 2), 2), ((4, 2, 4, 2), 4), ((4, 1, 1, 4, 2), 4), ((2, 5, 5), None)],
    ids=["shorter", "longer", "short middle page", "two short pages", "short first page"],
)
def test_pages_of_unexpected_length_are_all_read(project, server, crawl, lengths, page_size, total):
    rows = iter(ids(12))
    server.routes["/list"] = numbered([[next(rows) for _ in range(length)] for length in lengths], total)
    outcome = crawl(BY_NUMBER, f"PAGE_SIZE = {page_size}" if page_size else "")
    assert (verdict(outcome), project.rids(outcome)) == (VERIFIED if total else ASSUMED, ids(12))


BY_OWN_ARITHMETIC = "def seed(s): return get(f'/list?page={s.indexer.max_idx // PAGE_SIZE + 1}')"
BESIDE_A_FORM = "def seed(s): return [get('/form', 'form', listing=False), get(f'/list?page={s.page_number}')]"
FROM_A_FORM = """
def seed(s): return get("/form", "form", listing=False)
listed = sections
def sections(data):
    search = {"path": f"/list?page={current().scheduler.page_number}", "listing": True}
    return [Data("link", search)] if data.label == "form" else listed(data)
"""


@pytest.mark.parametrize("page_size", [10, 2])
@pytest.mark.parametrize("code", [BY_OWN_ARITHMETIC, BESIDE_A_FORM, FROM_A_FORM], ids=["own", "beside", "from"])
def test_every_page_is_read_however_the_crawler_comes_by_its_number(project, server, crawl, code, page_size):
    server.routes.update({"/form": {}, "/list": numbered(in_pages(ids(12), 5), None, Reply("", 404))})
    outcome = crawl(code, f"PAGE_SIZE = {page_size}")
    assert (verdict(outcome), project.rids(outcome), outcome.problems) == (ASSUMED, ids(12), [])


def test_queries_that_share_the_page_number_are_read_to_their_ends(server, verifies):
    routes = {name: numbered(in_pages(ids(count, name), 3), count) for name, count in (("A", 10), ("B", 4))}
    server.routes["/list"] = lambda hit: routes[hit.query["of"]](hit)
    code = "def seed(s): return [get(f'/list?of={name}&page={s.page_number}', query=name) for name in 'AB']"
    verifies(ids(10, "A") + ids(4, "B"), code, "PAGE_SIZE = 3")


@pytest.mark.parametrize("count", [0, 3])
def test_a_directory_of_searches_is_paged_through_whatever_they_hold(project, server, crawl, count):
    found = {"A": ids(count, "A"), "B": ids(count, "B"), "C": ["C1"]}
    entries = [link(f"/search?of={name}", query=name) for name in found]
    server.routes["/list"] = numbered([page([], None, *each) for each in in_pages(entries, 1)])
    server.routes["/search"] = by("of", {name: page(rows, len(rows)) for name, rows in found.items()})
    assert project.rids(crawl(BY_NUMBER, "PAGE_SIZE = 1")) == [*found["A"], *found["B"], "C1"]


def test_a_directory_whose_next_page_fails_is_not_verified(server, crawl):
    server.routes["/list"] = numbered([page([], None, link("/search", query="A")), Reply("", 400)])
    server.routes["/search"] = page(ids(1), 1)
    assert crawl(BY_NUMBER, "PAGE_SIZE = 10").completeness != "verified"


@pytest.mark.parametrize(("offset", "heading"), [("(s.page_number - 1) * 10", []), ("paging.offset(s)", [HEADINGS])])
def test_an_offset_that_passes_over_rows_is_red(server, crawl, offset, heading):
    server.routes["/list"] = lambda hit: page([*heading, *ids(12)[int(hit.query["offset"]) :][:5]])
    outcome = crawl(f"def seed(s): return get(f'/list?offset={{{offset}}}')", "PAGE_SIZE = 10")
    assert outcome.status == "incomplete" and "rows were passed over" in outcome.reason


@pytest.mark.parametrize("count", [10, 4], ids=["full", "short"])
def test_a_site_that_ignores_the_page_number_is_warned_of(server, crawl, count):
    server.routes["/list"] = page(ids(count))
    outcome = crawl(BY_NUMBER, "PAGE_SIZE = 10")
    # One short page is what any small site gives, so it is no sign of anything.
    assert (verdict(outcome), "two pages were the same" in warnings(outcome)) == (ASSUMED, count == 10)


def test_a_site_that_ignores_the_page_number_is_red_by_its_total(server, crawl):
    server.routes["/list"] = page(ids(10), 25)
    assert crawl(BY_NUMBER, "PAGE_SIZE = 10").status == "incomplete"


@pytest.mark.parametrize("reply", [Reply("", 400), "not json", ["broken"]])
def test_a_failure_past_a_short_page_is_a_warning(server, crawl, reply):
    server.routes["/list"] = numbered([ids(2), reply])
    outcome = crawl(BY_NUMBER, "PAGE_SIZE = 3")
    assert (verdict(outcome), outcome.records, outcome.errors) == (ASSUMED, 2, 0)
    assert "whether a short page was the last" in "".join(warnings(outcome).values())


def test_a_failure_past_a_short_page_is_red_once_pages_are_known_to_be_short(server, crawl):
    server.routes["/list"] = numbered([ids(2), ids(2, "S"), Reply("", 400)])
    assert crawl(BY_NUMBER, "PAGE_SIZE = 10").status == "failed"


def test_a_recording_need_not_hold_the_page_after_a_short_one(project, server, crawl):
    server.routes["/list"] = numbered([ids(2)])
    # Earlier releases asked for a short page twice, and went no further.
    crawl("def seed(s): return get('/list?page=1') if s.seeds < 2 else None")
    project.write("\n".join([CRAWLER.format(url=server.url), BY_NUMBER, "PAGE_SIZE = 3"]))
    (again,) = api.reparse(SOURCE, no_text=True, build=False)
    assert (verdict(again), again.records, again.problems) == (ASSUMED, 2, [])


@pytest.mark.parametrize("total", [None, 6])
def test_a_gone_middle_page_is_red(server, crawl, total):
    server.routes["/list"] = numbered([ids(2), Reply("", 404), ids(2, "S")], total)
    assert crawl(seeds(*(f"get('/list?page={number}')" for number in (1, 2, 3)))).status == "incomplete"


def test_a_gone_page_that_a_link_promised_is_red(server, crawl):
    server.routes["/list"] = page(ids(2), None, link("/gone"))
    assert crawl().status == "failed"


# Listings that do not end by themselves


def endless(server, total, rows_past_the_end, **marks):
    def listing(hit):
        number = int(hit.query.get("page", 1))
        rows = rows_past_the_end(number) if number > 1 else ["R1", "R2"]
        return page(rows, total, link(f"/list?page={number + 1}&token={hit.at}", **marks))

    server.routes["/list"] = listing


past_the_end = pytest.mark.parametrize(
    "rows",
    [
        lambda number: [],
        lambda number: ["R1", "R2"],
        lambda number: [f"/r?id=R1&token={number}", f"/r?id=R2&token={number}"],
        lambda number: [f"left out: no results on page {number}"],
    ],
    ids=["empty", "same rows", "same rows with tokens", "no results"],
)


@past_the_end
def test_endless_next_links_end_at_the_total(server, crawl, rows):
    endless(server, 2, rows)
    assert verdict(crawl()) == VERIFIED
    assert len(server.hits("/list")) == 2


@past_the_end
@pytest.mark.parametrize("total", [None, 3])
def test_endless_next_links_that_reach_no_total_end_unverified(server, crawl, rows, total):
    endless(server, total, rows)
    assert crawl(max_barren=5).completeness != "verified"
    assert len(server.hits("/list")) < 20


@past_the_end
@pytest.mark.parametrize("total", [None, 2])
def test_endless_next_links_that_are_not_marked_end(server, crawl, rows, total):
    endless(server, total, rows, listing=None)
    # With several workers, how many links are followed before the end depends on their timing.
    assert crawl(max_barren=5, concurrency=1).records == 2


@pytest.mark.parametrize("total", [None, 2])
def test_endless_pages_that_each_say_no_results_differently_end(server, crawl, total):
    endless_pages = [[f"left out: no results on page {number}"] for number in range(2, 200)]
    server.routes["/list"] = numbered([ids(2), *endless_pages], total)
    assert crawl(BY_NUMBER, max_barren=5).records == 2


@pytest.mark.parametrize(("total", "status"), [(7, "complete"), (None, "incomplete")])
def test_a_pager_whose_links_carry_a_new_token_each_time_ends(server, crawl, total, status):
    def listing(hit):
        pager = [link(f"/list?start={start}&sid={hit.at}") for start in (0, 3, 6)]
        return page(ids(7)[int(hit.query.get("start", 0)) :][:3], total, *pager)

    server.routes["/list"] = listing
    outcome = crawl(max_barren=6, concurrency=1)
    assert (outcome.status, outcome.records) == (status, 7)


def test_a_seed_that_ends_with_an_empty_list_is_told_to_return_none(server, crawl):
    server.routes["/list"] = page(ids(2), 2)
    assert "return None" in crawl("def seed(s): return [] if s.seeds else [get('/list')]").reason


def test_many_unmarked_pages_that_only_lead_to_records_are_all_read(project, server, crawl):
    def listing(hit):
        number = int(hit.query.get("page", 1))
        return page([f"/r?id=R{number:02}"], None, *[link(f"/list?page={number + 1}", listing=None)] * (number < 12))

    server.routes["/list"] = listing
    outcome = crawl(max_barren=3)
    assert (verdict(outcome), project.rids(outcome)) == (ASSUMED, ids(12))


def test_an_unmarked_next_link_does_not_stand_in_for_a_missing_row(server, crawl):
    server.routes.update({"/list": page(ids(3), 4, link("/more", listing=None)), "/more": page([], 4)})
    assert crawl().completeness != "verified"


# Whole files

STREAM = """
def seed(s): return None if s.seeds else get("/file", stream=True)
def total(data): return None
def sections(data):
    for line in data.data.path.read_text().splitlines():
        yield Data("row", json.loads(line))
"""


def test_a_stream_that_breaks_partway_is_red_whatever_is_tolerated(server, crawl):
    server.routes["/file"] = b'"R1"\n"R2"\n"R'
    outcome = crawl(STREAM, max_failed_share=1)
    assert (outcome.status, outcome.records) == ("incomplete", 2)


def test_a_stream_that_is_shorter_than_its_stated_length_is_red(server, crawl):
    server.routes["/file"] = Raw(b'HTTP/1.1 200 OK\r\nContent-Length: 15\r\n\r\n"R1"\n"R2"\n')
    assert crawl(STREAM).status == "failed"


def test_rows_with_one_id_that_disagree_are_warned_of(server, crawl):
    server.routes["/list"] = page(["17,Acme,900", "17,Beta,", "18,Same,1", "18,Same,1"])
    outcome = crawl("def fields(data): return dict(zip(['id', 'name', 'amount'], data.data.split(',')))")
    assert (verdict(outcome), outcome.warnings) == (ASSUMED, 1)
    assert "the id 17" in warnings(outcome)["rows with one id differ"]


ROWS = ["A,1", "A,2", "B,1", "C,1", "C,2", "C,3"]


def test_a_total_of_rows_is_red_at_once_and_names_the_setting(server, crawl):
    server.routes["/list"] = page(ROWS, 6)
    outcome = crawl()
    assert (outcome.status, len(server.hits())) == ("incomplete", 1)
    assert "total_counts_rows=True" in outcome.reason


@pytest.mark.parametrize("size", [6, 3])
def test_a_total_that_is_declared_to_count_rows_is_verified(server, verifies, size):
    server.routes["/list"] = numbered(in_pages(ROWS, size), 6)
    verifies("ABC", BY_NUMBER, total_counts_rows=True)


def test_a_total_of_rows_is_complete_when_an_id_spans_two_pages(server, crawl):
    server.routes["/list"] = numbered(in_pages(ROWS, 2), 6)
    outcome = crawl(BY_NUMBER, total_counts_rows=True)
    assert (outcome.status, outcome.pages) == ("complete", 6)


@pytest.mark.parametrize("size", [6, 3, 2])
def test_a_total_of_rows_is_red_with_a_row_missing(server, crawl, size):
    server.routes["/list"] = numbered(in_pages(ROWS[:-1], size), 6)
    assert crawl(BY_NUMBER, total_counts_rows=True).status == "incomplete"


def test_a_total_of_rows_is_not_verified_by_a_row_that_repeats(server, crawl):
    server.routes["/list"] = numbered([["A,1", "B,1"], ["B,1", "D,1"]], 4)
    assert crawl(BY_NUMBER, total_counts_rows=True).completeness != "verified"


# Several passes


def test_a_listing_that_is_mended_by_a_second_pass_is_verified(server, verifies):
    server.routes["/list"] = in_turn(page(ids(2), 3), page(ids(3), 3))
    verifies(ids(3))


def test_passes_that_only_together_reach_the_total_prove_no_absence(server, crawl):
    server.routes["/list"] = in_turn(page(["R1", "R2"], 3), page(["R2", "R3"], 3))
    outcome = crawl()
    assert (*verdict(outcome), outcome.proves_absence, outcome.records) == (*VERIFIED, False, 3)


def test_a_query_that_a_later_pass_no_longer_reaches_is_not_forgotten(server, crawl):
    links = [link(f"/ministry/{name}", query=name) for name in "ab"]
    server.routes["/list"] = in_turn(page([], None, *links), page([], None, links[0]))
    server.routes.update({"/ministry/a": page(ids(2), 2), "/ministry/b": page(["S1"], 2)})
    outcome = crawl()
    assert (outcome.completeness == "verified", outcome.proves_absence) == (False, False)


def test_a_total_that_a_later_pass_no_longer_states_is_still_held_to(server, crawl):
    server.routes["/list"] = in_turn(page(ids(2), 5), MAINTENANCE)
    assert crawl().status == "incomplete"
