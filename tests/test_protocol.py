"""What the engine promises a crawler module."""

import hashlib
import json
import sys
import textwrap
from datetime import date, datetime, timedelta

import pytest
from support.registry import DAY, FIELDS, Record
from support.server import Reply, in_turn

from ijf_crawl import api
from ijf_crawl.engine.run import ModeNotSupported
from ijf_crawl.loading.loader import BrokenCrawler
from ijf_crawl.protocol import DB, S

# A JSON site: a listing is a list of ids, and each test adds its own `seed`.
IDS = """
import json
from datetime import *
from ijf_crawl.protocol import *
URL = "{url}"
def get(path, label="list", *parent, **marks):
    return Edge(label, Request("GET", URL + path), *parent, **marks)
def seed(scheduler):
    return None if scheduler.seeds else get("/list")
def sections(data):
    return [Data("row", row) for row in json.loads(data.data)] if data.label == "list" else [data]
def parse(data, p_rid, p_rdate):
    return (data.data if data.label == "row" else p_rid), p_rdate, []
"""


@pytest.fixture
def module(project, server):
    return lambda code="": project.write(IDS.format(url=server.url) + textwrap.dedent(code))


def test_a_legacy_module_stores_each_row_and_page_once(project, registry):
    registry.records.append(Record("other-day", "2024-03-06"))
    outcome = project.crawl(no_text=False)

    assert (outcome.status, outcome.completeness, outcome.records) == ("complete", "verified", 7)
    pages = {(row["rid"], row["label"]): row for row in project.stored(outcome)}
    assert len(pages) == outcome.pages == 14
    row, detail = pages["R4", "row"], pages["R4", "detail"]
    assert (row["depth"], row["parent_rid"], row["title"], row["text"]) == (0, None, None, None)
    assert row["data"].startswith("<tr>")
    assert (detail["depth"], detail["parent_rid"], detail["title"]) == (1, "R4", "Record R4")
    assert detail["parent_url"] == row["url"]
    assert "Amount" in detail["text"]
    assert detail["rdate"] == datetime(2024, 3, 5)
    assert detail["uid"] == hashlib.md5(b"own/reg/R4").hexdigest()
    assert len(registry.server.hits("/record/")) == 7
    assert not project.checkpoints()


def test_a_day_with_no_records_is_complete(project, registry):
    outcome = project.crawl("2024-03-02")
    assert (outcome.status, outcome.records) == ("complete", 0)
    assert project.sql("SELECT total_pages FROM crawl_stats") == [(0,)]


@pytest.mark.parametrize("past_the_end", [[], Reply("", 404), ["c", "d"]], ids=["empty", "404", "last page"])
def test_a_repeated_barren_request_ends_the_crawl(project, server, module, past_the_end):
    server.routes.update({"/page/1": ["a", "b"], "/page/2": ["c", "d"], "/page/3": past_the_end})
    module("def seed(s): return get(f'/page/{s.page_number}')")
    outcome = project.crawl()
    assert (outcome.status, outcome.completeness) == ("complete", "assumed")
    assert project.rids(outcome) == ["a", "b", "c", "d"]
    assert [hit.path for hit in server.hits()] == ["/page/1", "/page/2", "/page/3"]


def test_a_crawler_that_is_not_paging_is_incomplete(project, server, module):
    server.routes["/list"] = ["a", "b"]
    module("PAGE_SIZE = 2\ndef seed(s): return get('/list')")
    outcome = project.crawl()
    assert outcome.status == "incomplete"
    assert "not paging" in outcome.reason


def test_endless_barren_iterations_are_incomplete(project, server, module):
    server.routes["/*"] = []
    module("def seed(s): return get(f'/page/{s.seeds}')")
    assert project.crawl(max_barren=5).status == "incomplete"
    assert len(server.hits()) == 5


@pytest.mark.parametrize("reply", [Reply("", 404), Reply("", 500), "not json"])
def test_a_first_listing_that_fails_fails_the_crawl(project, server, module, reply):
    server.routes["/list"] = reply
    module()
    assert project.crawl().status == "failed"


def test_an_expected_404_is_an_empty_day(project, module):
    module("SETTINGS = Settings(expect_404=True)")
    assert project.crawl().status == "complete"


def test_a_second_phase_whose_listing_is_404_is_not_past_the_end(project, server, module):
    server.routes["/tenders"] = ["a"]
    module("def seed(s): return [get('/tenders'), get('/awards'), None][s.seeds]")
    outcome = project.crawl()
    assert (outcome.status, project.rids(outcome)) == ("failed", ["a"])


def test_one_request_is_repeated_while_the_servers_cursor_brings_rows(project, server, module):
    server.routes["/next"] = in_turn(["a", "b"], ["c"], ["d"], [])
    module("def seed(s): return get('/next')")
    assert project.rids(project.crawl()) == ["a", "b", "c", "d"]


def test_a_scheduler_in_its_own_file_runs_phases_past_an_empty_one(project, server, module):
    server.routes.update({"/form": "", "/tenders": [], "/awards": ["x"]})
    project.write(
        """
        from pipeline.crawl.scheduler import Scheduler
        class Phases(Scheduler):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self.steps = ["/form", "/tenders", "/form", "/awards"]
        """,
        file="scheduler.py",
    )
    module("""
        def seed(s):
            return get(path := s.steps.pop(0), "list" if path != "/form" else "form") if s.steps else None
        def parse(data, *_):
            return (data.data if data.label == "row" else STOP), None, []
    """)
    assert project.rids(project.crawl()) == ["x"]


def test_a_failed_seed_with_a_rid_uses_up_one_index(project, server, module):
    server.routes.update({"/id/1": "one", "/id/3": "three", "/id/4": Reply("", 500), "/id/5": "five"})
    module("""
        def seed(s):
            number = s.indexer.page_start
            return get(f"/id/{number}", "page", str(number)) if number <= 5 else None
    """)
    outcome = project.crawl()
    assert (outcome.status, outcome.errors, project.rids(outcome)) == ("incomplete", 1, ["1", "3", "5"])

    server.routes["/id/4"] = "four"
    server.log.clear()
    assert project.rids(project.crawl()) == ["1", "3", "4", "5"]
    assert [hit.path for hit in server.hits()] == ["/id/2", "/id/4"]


@pytest.mark.parametrize(
    ("bounds", "expected", "first_page"),
    [
        ({"first": 5, "last": 6}, ["R5", "R6"], "2"),
        ({"first": 1, "last": 4}, ["R1", "R2", "R3", "R4"], "1"),
        ({"first": 8, "last": 20}, [], "3"),
        ({"first": 4, "hist": True}, ["R4", "R5", "R6", "R7"], "2"),
    ],
)
def test_indexes(project, registry, bounds, expected, first_page):
    outcome = project.crawl(**bounds)
    assert (outcome.status, outcome.covered_through) == ("complete", None)
    assert project.rids(outcome, "detail") == expected
    assert registry.server.hits("/list")[0].query["page"] == first_page


def test_indexes_without_a_page_size_count_from_the_top(project, registry):
    project.write(registry.module("del PAGE_SIZE"))
    assert project.rids(project.crawl(first=5, last=6), "row") == ["R5", "R6"]


def test_indexes_by_offset(project, server, module):
    server.routes["/list"] = lambda hit: list("abcdefgh")[int(hit.query["start"]) - 1 :][:3]
    module("def seed(s): return get(f'/list?start={s.indexer.page_start}')")
    assert project.rids(project.crawl(first=3, last=6)) == ["c", "d", "e", "f"]


def test_the_calendar_and_runtime(project, server, module):
    server.routes["/list"] = []
    module("""
        EARLIEST_DATE = date(2021, 2, 3)
        def seed(s):
            told = {"from": s.calendar.from_date, "to": s.calendar.to_date, "runtime": s.runtime.name}
            return Edge("list", Request("GET", URL + "/list", params=told))
    """)
    project.crawl("2024-1-5", "20240106")
    project.crawl(hist=True)
    default = project.crawl(None)
    ranged, hist, _ = (hit.query for hit in server.hits())
    assert ranged == {"from": "2024-01-05 00:00:00", "to": "2024-01-06 23:59:59.999999", "runtime": "DATE"}
    assert (hist["from"], hist["runtime"]) == ("2021-02-03 00:00:00", "HIST")
    assert default.to_date - default.from_date == timedelta(1)
    assert default.covered_through == default.from_date


def test_signals(project, server, module):
    server.routes.update({"/list": ["keep", "skip", "stop"], "/under/*": "page"})
    module("""
        def parse(data, p_rid, p_rdate):
            if data.label == "page":
                return p_rid, p_rdate, []
            rid = {"skip": SKIP, "stop": STOP}.get(data.data, data.data)
            return rid, None, [get("/under/" + data.data, "page", data.data)]
    """)
    stored = sorted((row["rid"], row["label"]) for row in project.stored(project.crawl()))
    assert stored == [("keep", "page"), ("keep", "row"), ("skip", "page")]
    assert not server.hits("/under/stop")


def test_a_shared_page_goes_to_both_records_and_circles_end(project, server, module):
    server.routes.update({"/list": ["a", "b"], "/x": "/y", "/y": "/x"})
    module("""
        def parse(data, p_rid, p_rdate):
            if data.label == "row":
                return data.data, None, [get("/x", "page")]
            rid = p_rid + "+" if data.data == "/x" else p_rid
            return rid, None, [get(data.data, "page")]
    """)
    assert project.rids(project.crawl(), "page") == ["a", "a+", "b", "b+"]
    assert sorted(hit.path for hit in server.hits()) == ["/list", "/x", "/y"]


def test_posts_to_one_url_differ_by_body(project, server, module):
    server.routes["/search"] = lambda hit: [hit.body.decode()]
    project.write('{"method": "POST", "data": {"p": 1}}', file="search.json")
    module("""
        from pathlib import Path
        def seed(s):
            template = json.loads(Path(__file__).with_name("search.json").read_text()) | {"url": URL + "/search"}
            others = [Request("POST", URL + "/search", data={"p": [2, "é"]}), Request("POST", URL + "/search", json={})]
            return None if s.seeds else [Edge("list", request) for request in [Request(**template), *others]]
    """)
    assert project.rids(project.crawl()) == ["p=1", "p=2&p=%C3%A9", "{}"]


def test_dates_are_the_sources_wall_clock_and_placeholders_are_null(project, server, module):
    server.routes["/list"] = ["utc", "naive", "day", "dmin", "epoch", "aware epoch"]
    module("""
        SETTINGS = Settings(time_zone="America/Vancouver")
        DATES = {"utc": datetime(2024, 3, 6, 2, tzinfo=UTC), "naive": datetime(2024, 3, 5, 23), "day": date(2024, 3, 5),
                 "dmin": DMIN, "epoch": datetime(1970, 1, 1), "aware epoch": datetime.fromtimestamp(0, UTC)}
        def parse(data, *_):
            return data.data, DATES[data.data], []
    """)
    assert [row["rdate"] for row in project.stored(project.crawl())] == [
        *(datetime(2024, 3, 5, hour) for hour in (18, 23, 0)),
        *[None] * 3,
    ]


def test_the_deepest_real_date_and_field_win(project, server, module):
    server.routes.update({"/list": ["a"], "/*": "page"})
    module("""
        def parse(data, p_rid, p_rdate):
            step = {"row": (date(2024, 1, 1), "page"), "page": (date(2024, 2, 2), "last"), "last": (DMIN, None)}
            rdate, beneath = step[data.label]
            return "a", rdate, [get("/" + beneath, beneath)] if beneath else []
        def fields(data):
            return {"by": data.label, data.label: 1, "kept": "row" if data.label == "row" else None}
    """)
    project.crawl()
    ((rdate, fields),) = project.sql("SELECT rdate::DATE, fields FROM records")
    assert rdate == date(2024, 2, 2)
    assert json.loads(fields) == {"by": "last", "row": 1, "page": 1, "last": 1, "kept": "row"}


def test_globals_start_afresh_and_one_named_total_is_left_alone(project, server, module):
    server.routes["/page/*"] = lambda hit: {"total": 3, "rows": [hit.path]}
    module("""
        total = None
        def seed(s):
            return get(f"/page/{s.page_number}") if total is None or s.indexer.max_idx < total else None
        def sections(data):
            global total
            total = json.loads(data.data)["total"]
            return [Data("row", row) for row in json.loads(data.data)["rows"]]
    """)
    assert [project.crawl().records for _ in range(2)] == [3, 3]


@pytest.mark.parametrize(("slip", "named"), [("return None", "not (rid, rdate, edges)"), ("1 / 0", "division")])
def test_a_slip_in_parse_is_named_and_the_rest_is_stored(project, server, module, slip, named):
    server.routes["/list"] = ["a", "bad", "c"]
    module(f"def parse(data, *_):\n    if data.data == 'bad': {slip}\n    return data.data, None, []")
    outcome = project.crawl()
    assert (outcome.status, project.rids(outcome)) == ("incomplete", ["a", "c"])
    for part in ("own/reg", "in parse", "'row'", f"{server.url}/list", named):
        assert part in str(outcome)


def test_seed_may_block_on_its_own_calls_but_reparse_refuses_them(project, server, module):
    server.routes.update({"/where": "/list", "/list": ["a"]})
    module("import requests\ndef seed(s): return None if s.seeds else get(requests.get(URL + '/where').text)")
    assert project.crawl().records == 1
    server.log.clear()
    (outcome,) = api.reparse("own/reg")
    assert outcome.status == "failed"
    assert "outside the archive" in str(outcome)
    assert not server.log


def test_an_unsupported_mode_is_refused_and_leaves_nothing(project, module):
    module("def seed(s): raise NotImplementedError('dates only')")
    with pytest.raises(ModeNotSupported, match=r"HIST.*dates only"):
        project.crawl(hist=True)
    assert project.sql("FROM crawls") == project.checkpoints() == []


def test_statement_rows_come_from_the_warehouse(project, server, module):
    server.routes["/list"] = lambda hit: [f"after {hit.query['seen'] or 'none'}"]
    module("""
        STATEMENT = "SELECT rid FROM own_reg_seen"
        def seed(s):
            return None if s.seeds else get("/list?seen=" + ",".join(row.rid for row in s.querier.data))
    """)
    assert [project.rids(project.crawl()) for _ in range(2)] == [["after none"], ["after after none"]]


def test_a_large_body_streams_from_a_file(project, server, module):
    body = b"".join(b"%d,%s\n" % (number, b"x" * 3000) for number in range(3000))
    server.routes["/list"] = body
    module("""
        def seed(s): return None if s.seeds else get("/list", stream=True)
        def sections(data):
            with data.data.path.open() as lines:
                yield from (Data("row", line.split(",")[0]) for line in lines)
    """)
    outcome = project.crawl(max_bytes=1000)
    assert (outcome.status, outcome.records) == ("complete", 3000)
    (fetch,) = project.stored(outcome, "fetches")
    assert (project.data / fetch["body_path"]).read_bytes() == body
    assert api.reparse("own/reg", no_text=True)[0].records == 3000


def test_a_next_link_marked_as_a_listing_counts_towards_the_total(project, server, module):
    server.routes.update({"/list": ["a", "b", "/more?k=zz"], "/more": ["c"]})
    module("""
        def total(data): return 3
        def parse(data, *_):
            return (SKIP, None, [get(data.data, listing=True)]) if data.data[0] == "/" else (data.data, None, [])
    """)
    outcome = project.crawl()
    assert (outcome.completeness, project.rids(outcome)) == ("verified", ["a", "b", "c"])


def test_a_next_link_to_the_same_request_is_followed_while_it_brings_rows(project, server, module):
    server.routes["/list"] = in_turn(["a", "/list"], ["b", "/list"], ["c", "/list"])
    module("""
        def parse(data, *_):
            return (SKIP, None, [get(data.data, listing=True)]) if data.data[0] == "/" else (data.data, None, [])
    """)
    assert project.rids(project.crawl()) == ["a", "b", "c"]
    assert len(server.hits()) == 4


def test_days_that_the_site_has_yet_to_publish_are_not_covered(project, server, module):
    server.routes["/list"] = []
    module("SETTINGS = Settings(lag_days=3)")
    outcome = project.crawl(hist=True)
    assert outcome.covered_through == outcome.to_date - timedelta(4)
    assert project.sql("SELECT max(day) FROM coverage WHERE s = 'reg'") == [(outcome.covered_through,)]


def test_awards_that_repeat_the_rids_of_tenders_are_paged_through(project, server, module):
    pages = {"/tenders": [["a", "b"]], "/awards": [["a", "b"], ["c"]]}
    server.routes["/*"] = lambda hit: [*pages[hit.path], [], []][int(hit.query["page"]) - 1]
    module("""
        def seed(s):
            if s.seeds == 1:
                s.indexer.max_idx = 0
            return get(f"/{'awards' if s.seeds else 'tenders'}?page={s.page_number}")
    """)
    assert project.rids(project.crawl()) == ["a", "b", "c"]


def test_a_404_for_a_second_query_on_one_path_is_not_past_the_end(project, server, module):
    server.routes["/list"] = lambda hit: ["a"] if hit.query["type"] == "tender" else Reply("", 404)
    module("def seed(s): return [get('/list?type=tender'), get('/list?type=award'), None][s.seeds]")
    assert project.crawl().status == "failed"


@pytest.mark.parametrize(("name", "total"), [("ministry", 1), ("vendorId", 1), ("current", 2), ("pageNum", 2)])
def test_a_number_is_told_to_be_a_filter_or_a_page_by_its_name(project, server, module, name, total):
    server.routes["/list"] = lambda hit: [hit.query[name]]
    module(f"total = lambda _: {total}\ndef seed(s): return get(f'/list?{name}={{s.seeds}}') if s.seeds < 2 else None")
    assert project.crawl().completeness == "verified"


def test_an_unmarked_next_page_is_neither_reused_nor_allowed_to_be_gone(project, server, module):
    server.routes.update({"/list": ["a", "/two"], "/two": ["b", "/three"]})
    module("def parse(d, *_): return (SKIP, None, [get(d.data)]) if d.data[0] == '/' else (d.data, None, [])")
    assert project.crawl(max_gone_share=1).status == "incomplete"
    server.routes.update({"/two": ["new", "/three"], "/three": ["b"]})
    assert project.rids(project.crawl()) == ["a", "b", "new"]


@pytest.mark.parametrize(("ends", "reason"), [("s.seeds", "lists 4 results"), ("False", "nothing new")])
def test_tokens_in_links_neither_fill_a_total_nor_keep_a_crawl_going(project, server, module, ends, reason):
    server.routes.update({"/list": lambda hit: [f"/r/{rid}?t={hit.at}" for rid in "ab"], "/r/*": lambda hit: hit.path})
    module(f"""
        def total(data): return 4
        def seed(s): return None if {ends} else get(f"/list?page={{s.page_number}}")
        def parse(d, *_): return (SKIP, None, [get(d.data, "page")]) if d.label == "row" else (d.data, None, [])
    """)
    outcome = project.crawl(max_barren=3)
    assert (outcome.status, reason in outcome.reason) == ("incomplete", True)


def test_ordinary_names_in_an_older_module_are_not_taken_for_hooks(project, server, module):
    server.routes["/list"] = ["a"]
    module("""
        import enum
        from dataclasses import fields
        FIELDS, SETTINGS, Label = ["id"], {"lang": "en"}, enum.Enum("Label", "LIST")
        def links(html, base): return []
        def seed(s): return None if s.seeds else get("/list", Label.LIST)
        def sections(data): return [Data("row", row) for row in json.loads(data.data)]
    """)
    assert project.rids(project.crawl()) == ["a"]


def test_fields_that_cannot_be_stored_are_a_named_error(project, server, module):
    server.routes["/list"] = ["a"]
    module("def fields(data): return {'by': {(1, 2): 3}}")
    assert "TypeError in fields" in str(project.crawl())


def test_a_page_in_place_of_json_is_quoted(project, server, module):
    server.routes["/list"] = "\n<p>Back soon</p>"
    module("import json\ndef sections(data): return json.loads(data.data)")
    assert "not JSON: it begins '<p>Back soon</p>'" in str(project.crawl())


def test_half_a_surrogate_pair_loses_no_record(project, server, module):
    server.routes["/list"] = ["a\ud800", "b"]
    module("def fields(data): return {'raw': data.data, 'huge': 10**30}")
    assert project.rids(project.crawl()) == ["a\ufffd", "b"]


def test_a_missing_legacy_library_names_the_extra(project, module, monkeypatch):
    monkeypatch.setitem(sys.modules, "bs4", None)
    module("import bs4")
    with pytest.raises(BrokenCrawler, match=r"own/reg.*ijf-crawl\[legacy\]"):
        project.crawl()


def test_every_pipeline_import_resolves(project, registry):
    imports = """
from pipeline.crawl.scheduler import Runtime
from pipeline.crawl.scheduler.runtime import Runtime as Second
from pipeline.crawl.runtime import Runtime as Third
from pipeline.types import DB, S, DMAX
from pipeline.utils.http import SSLManager
from pipeline.utils.log import get_logger
assert Runtime is Second is Third and (DB.lob, S.fd) == ("lob", "fd")
get_logger(__name__, True).debug("loaded")
SSLManager()._allow_legacy_renegotiation()
"""
    project.write(registry.module(imports, FIELDS))
    project.write(registry.module(), source="own/other")
    legacy = [json.loads(project.crawl(DAY, source=name).settings)["legacy_tls"] for name in ("own/reg", "own/other")]
    assert legacy == [True, False]


def test_db_and_s_have_the_members_that_legacy_crawlers_use_in_both_cases():
    members = {DB: "lob rep don cha apt pro tst", S: "fd bc ab sk mb on qc nb ns pe nl yt nt nu vi va f3 fp ft w3 demo"}
    for enum, names in members.items():
        for name in names.split():
            assert enum[name] == enum[name.upper()] == name
