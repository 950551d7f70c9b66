"""Versions and events are what the site showed, in its order, and lead to their evidence."""

import csv
import io
import itertools
import json
import re
import time

import pytest
from support.ledger import Ledger, reparse, story
from support.registry import DAY, FIELDS, Registry
from support.server import Reply

from ijf_crawl.store.root import Root

NEXT_DAY = "2024-03-06"
ODD_NAMES = ["$ Value", "/ unit", 'say "it"', "l'an", "a.b", "0", "*", "$", "[1]", "a\\b", ""]


@pytest.fixture
def ledger(server, project):
    return Ledger(server, project)


def failing(project, rid, ledger, *days):
    ledger.server.routes[f"/record/{rid}"] = Reply("", 400)
    assert project.crawl(*days).status == "incomplete"
    del ledger.server.routes[f"/record/{rid}"]


def versions(project, rid):
    query = f"SELECT DISTINCT fields ->> 'status', fields ->> 'amount' FROM record_versions WHERE rid = '{rid}'"
    return set(project.sql(query))


def page_changes(project):
    return project.sql("SELECT rid, change, label FROM page_changes ORDER BY changed_at, rid")


def test_an_old_crawl_that_ends_last_does_not_reverse_an_edit(project, ledger):
    failing(project, "R3", ledger)
    project.crawl(DAY, NEXT_DAY)
    ledger.rows["R1"]["fields"]["status"] = "revoked"
    assert project.crawl().is_complete
    assert story(project) == ["R1 status: open -> revoked"]
    assert project.sql("SELECT fields ->> 'status' FROM records WHERE rid = 'R1'") == [("revoked",)]


def test_a_new_row_is_not_joined_to_an_old_page(project, ledger):
    project.crawl()
    failing(project, "R3", ledger)
    ledger.rows["R1"]["fields"]["status"], ledger.pages["R1"]["amount"] = "amended", 999
    project.crawl(DAY, NEXT_DAY)
    project.crawl()
    assert story(project) == ["R1 amount: 100 -> 999, status: open -> amended"]
    assert versions(project, "R1") == {("open", "100"), ("amended", "999")}


def test_a_pass_that_stops_between_two_outdated_pages_never_gets_the_old_one(project, ledger):
    ledger.rows["R1"]["links"].append(["detail", "/record/annex"])
    ledger.pages["annex"] = {"lobbyists": 1}
    failing(project, "R3", ledger)
    ledger.pages["R1"]["amount"], ledger.pages["annex"]["lobbyists"] = 200, 2
    project.crawl(DAY, NEXT_DAY)
    assert project.crawl(max_requests=1, concurrency=1).status == "stopped"
    assert project.crawl().is_complete
    values = "fields ->> 'amount', fields ->> 'lobbyists'"
    query = f"SELECT {values} FROM record_versions WHERE rid = 'R1' AND is_whole"
    for _ in range(2):
        assert set(project.sql(query)) == {("100", "1"), ("200", "2")}
        assert story(project) == ["R1 amount: 100 -> 200, lobbyists: 1 -> 2"]
        reparse()


@pytest.mark.parametrize("stops_before_any_page", [False, True])
def test_two_pages_of_a_record_are_not_joined_across_a_stop(project, server, stops_before_any_page):
    ledger = Ledger(server, project, count=1)
    ledger.rows["R1"]["links"].append(["detail", "/record/annex"])
    ledger.pages["annex"] = {"lobbyists": 1}
    project.crawl()
    for limit in [1, 1] if stops_before_any_page else [2]:
        assert project.crawl(max_requests=limit, concurrency=1).status == "stopped"
    ledger.pages["R1"]["amount"], ledger.pages["annex"]["lobbyists"] = 200, 2
    assert project.crawl().is_complete
    assert story(project) == ["R1 amount: 100 -> 200, lobbyists: 1 -> 2"]
    reparse()
    assert story(project) == ["R1 amount: 100 -> 200, lobbyists: 1 -> 2"]


def test_a_record_with_more_pages_than_the_budget_still_gets_whole(project, server):
    ledger = Ledger(server, project, count=1)
    ledger.rows["R1"]["links"] = [["detail", f"/record/R1?part={part}"] for part in range(4)]
    project.crawl()
    statuses = [project.crawl(max_requests=2, concurrency=1).status for _ in range(3)]
    assert statuses == ["stopped", "stopped", "complete"]


def test_a_resumed_crawl_keeps_the_event_that_it_had_published(project, ledger):
    project.crawl()
    ledger.rows["R1"]["fields"]["status"] = "revoked"
    failing(project, "R3", ledger)
    query = "SELECT event_id, changed_at, fetch_id FROM record_changes WHERE change = 'changed' ORDER BY changed_at"
    (published,) = project.sql(query)
    ledger.rows["R1"]["fields"]["status"] = "open"
    project.crawl()
    assert story(project) == ["R1 status: open -> revoked", "R1 status: revoked -> open"]
    events = project.sql(query)
    assert events[0] == published
    reparse()
    assert project.sql(query) == events


def test_a_resumed_crawl_that_is_killed_between_its_files_leaves_the_history_as_it_was(project, ledger, monkeypatch):
    project.crawl()
    ledger.rows["R1"]["fields"]["status"] = "revoked"
    failing(project, "R3", ledger)
    ledger.rows["R1"]["fields"]["status"], ledger.rows["R2"]["fields"]["status"] = "open", "amended"
    publish = Root.publish

    def publish_until_crawls(root, file, path):
        if path.startswith("crawls/"):
            raise KeyboardInterrupt
        publish(root, file, path)

    monkeypatch.setattr(Root, "publish", publish_until_crawls)
    with pytest.raises(KeyboardInterrupt):
        failing(project, "R2", ledger)
    assert story(project) == ["R1 status: open -> revoked"]
    assert project.sql("SELECT count(*), count(DISTINCT rid) FROM pages") == [(8, 4)]


def test_new_code_that_reads_a_page_differently_is_no_edit_and_hides_none(project, server):
    registry, tokens = Registry(server, count=5), itertools.count()
    reads = """
FIELDS = {"name": str, "ended": str}
cut_listing = sections

def sections(data):
    is_cut = data.label == "detail" and "<main>" in data.data
    return [Data("main", re.findall("<p>.*?</p>", data.data)[WHICH])] if is_cut else cut_listing(data)

def fields(data):
    if data.label != "row":
        page = lxml.html.fromstring(f"<div>{data.data}</div>")
        words = page.xpath("//b/text()") or page.xpath("//p/text()")[WHICH:]
        return {"name": GAP.join(words), "ended": page.findtext(".//i")}
"""
    for which, gap, ended, footer in [(0, "", "", "Old"), (-1, " ", "<i>in May</i>", "New")]:
        server.routes |= {
            "/record/R1": "<html><main><p><b>One</b></p><p><b>Two</b></p></main></html>",
            "/record/R2": f"<html><input value={next(tokens)}><p>One</p><p>Two</p></html>",
            "/record/R3": f"<html><b>One</b><b>Two</b>{footer}</html>",
            "/record/R4": f"<html><b>One</b>{ended}</html>",
            "/record/R5": "<html><main><p><b>Same</b> one</p><p><b>Same</b> two</p></main></html>",
        }
        project.write(registry.module(reads, f"WHICH, GAP = {which}, {gap!r}"))
        assert project.crawl().is_complete
    assert sorted(story(project)) == ["R3 detail text: One Two Old -> One Two New", "R4 ended: None -> in May"]
    assert page_changes(project) == []


def test_a_page_that_is_gone_for_one_crawl_changes_nothing(project, server, pipe):
    ledger = Ledger(server, project, 30)
    project.crawl()
    page = ledger.pages.pop("R1")
    assert project.crawl().is_complete
    assert project.sql("SELECT fields ->> 'amount' FROM records WHERE rid = 'R1'") == [("100",)]
    ledger.pages["R1"] = page
    project.crawl()
    assert story(project) == []
    gone, returned = project.sql("SELECT change, rid, fetch_id FROM page_changes ORDER BY changed_at")
    assert (gone[:2], returned[:2]) == (("gone", "R1"), ("returned", "R1"))
    assert "404 at" in pipe("show", gone[2]).err


def test_a_page_that_is_gone_for_good_hides_no_removal(project, server):
    ledger = Ledger(server, project, 30)
    project.crawl()
    del ledger.pages["R1"], ledger.rows["R2"]
    project.crawl()
    project.crawl()
    assert story(project) == ["R2 missing", "R2 removed"]
    assert page_changes(project) == [("R1", "gone", "detail")]


def test_a_page_that_comes_back_edited_is_one_change(project, ledger):
    project.crawl()
    del ledger.pages["R1"]
    project.crawl(max_gone_share=1)
    ledger.pages["R1"] = {"amount": 200}
    project.crawl()
    assert story(project) == ["R1 amount: 100 -> 200"]


def test_a_page_that_is_added_and_then_unlinked(project, ledger):
    project.crawl()
    ledger.server.routes["/annex"] = "<p>An annex</p>"
    ledger.rows["R1"]["links"].append(["annex", "/annex"])
    project.crawl()
    ledger.rows["R1"]["links"].pop()
    project.crawl()
    assert [each for each in page_changes(project) if each[2] == "annex"] == [
        ("R1", "added", "annex"),
        ("R1", "gone", "annex"),
    ]
    url = f"{ledger.server.url}/annex"
    assert story(project) == [f"R1 annex page: None -> {url}", f"R1 annex page: {url} -> None"]


@pytest.mark.parametrize("no_text", [(True, True, True), (False, False, False), (False, True, False)], ids=str)
def test_an_edit_outside_the_fields_is_an_event_and_a_token_is_not(project, server, pipe, no_text):
    registry, directors = Registry(server, count=2), {"/record/R1": "Ann", "/record/R2": "Bob"}
    server.routes["/record/*"] = lambda hit: registry.detail(hit).replace(
        "</body>", f'<p>Director: {directors[hit.path]}</p><input type="hidden" value="{hit.at}"></body>'
    )
    project.write(registry.module(FIELDS))
    project.crawl(no_text=no_text[0])
    project.crawl(no_text=no_text[1])
    directors["/record/R1"] = "Zoe"
    project.crawl(no_text=no_text[2])
    later = "SELECT rid, change, fetch_id, previous_fetch_id FROM record_changes WHERE change <> 'added'"
    ((rid, change, new, old),) = project.sql(later)
    assert (rid, change, page_changes(project)) == ("R1", "changed", [])
    assert "Zoe" in pipe("show", new).out
    assert "Ann" in pipe("show", old).out


def test_events_lead_to_their_evidence_and_keep_their_ids(project, ledger, pipe):
    project.crawl()
    ledger.rows["R1"]["fields"]["status"], ledger.pages["R2"]["amount"] = "revoked", 999
    row = ledger.rows.pop("R3")
    project.crawl()
    project.crawl()
    ledger.rows["R3"] = row
    project.crawl()

    def changes():
        found = json.loads(pipe("changes", "--format", "json").out)
        return {(event["rid"], event["change"]): event | {"crawl_id": None} for event in found}

    events = changes()
    assert len({event["event_id"] for event in events.values()}) == 9
    for key, word, is_in_old, is_in_new in [
        (("R1", "changed"), "revoked", False, True),
        (("R2", "changed"), "999", False, True),
        (("R2", "changed"), "100", True, False),
        (("R3", "missing"), "R3", True, False),
        (("R3", "removed"), "R3", True, False),
        (("R3", "restored"), "R3", True, True),
    ]:
        assert (word in pipe("show", events[key]["previous_fetch_id"]).out) == is_in_old, key
        assert (word in pipe("show", events[key]["fetch_id"]).out) == is_in_new, key
    printed = pipe("changes").out
    assert all(events["R2", "changed"][name] in printed for name in ("event_id", "fetch_id", "previous_fetch_id"))

    ledger.install("UNUSED = 1")
    reparse()
    pipe("build", "--test")
    assert changes() == events


def test_a_clock_that_was_a_day_fast(project, ledger, monkeypatch):
    project.crawl()
    ledger.pages["R1"]["amount"] = 200
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda true_time=time.time: true_time() + 86400)
        project.crawl()
    del ledger.rows["R2"]
    for amount in (300, 400):
        ledger.pages["R1"]["amount"] = amount
        assert "clock" in str(project.crawl())
    assert sorted(story(project)) == [
        *["R1 amount: 100 -> 200", "R1 amount: 200 -> 300", "R1 amount: 300 -> 400", "R2 missing", "R2 removed"]
    ]
    assert project.sql("SELECT fields ->> 'amount' FROM records WHERE rid = 'R1'") == [("400",)]


def test_a_name_is_never_a_json_path(project, ledger, pipe):
    ledger.pages["R1"] = {name: f"before{number}x" for number, name in enumerate(ODD_NAMES)}
    project.crawl()
    ledger.pages["R1"] = {name: f"after{number}x" for number, name in enumerate(ODD_NAMES)}
    project.crawl()
    printed = pipe("changes").out
    pipe("report")
    report = (project.folder / "report.html").read_text()
    for number, name in enumerate(ODD_NAMES):
        assert f"{name}: before{number}x -> after{number}x" in printed
        assert f"<del>before{number}x</del> <ins>after{number}x</ins>" in report
    assert "own/reg R1" in pipe("search", *(f"after{number}x" for number in range(len(ODD_NAMES)))).out
    assert json.loads(pipe("export", "own", "reg", "--format", "json").out)[0]["fields"].keys() > set(ODD_NAMES)


@pytest.mark.parametrize("addition", ["# A comment.", "UNUSED = 1"])
def test_an_edit_of_markup_alone_is_an_event_though_the_crawler_was_touched(project, server, addition):
    registry = Registry(server, count=1)
    reads_input = FIELDS.replace('page.findtext(".//b")', 'page.xpath("//input/@value")[0]')
    for amount, additions in [(100, []), (250, [addition])]:
        server.routes["/record/*"] = f"<html><body><h1>Name</h1><input value={amount}></body></html>"
        project.write(registry.module(reads_input, *additions))
        project.crawl(no_text=False)
    assert story(project) == ["R1 amount: 100 -> 250"]


@pytest.mark.parametrize("how", ["says", "has shown"])
def test_a_record_that_is_filed_under_another_day_is_not_removed(project, ledger, how):
    ledger.rows["R1"]["day"], ledger.filed["R1"] = "2024-03-01", DAY
    if how == "says":
        ledger.install(filters_by_rdate=False)
    else:
        ledger.add("other", "2024-02-01")
        ledger.filed["other"] = "2024-03-20"
    project.crawl("2024-03-01", "2024-03-31")
    project.crawl("2024-03-01")
    project.crawl("2024-03-01")
    assert story(project) == []


def test_a_reparse_says_how_many_records_it_corrected(project, server, pipe):
    ledger = Ledger(server, project, 15, has_pages=False)
    for row in list(ledger.rows.values())[:12]:
        row["fields"]["status"] = "OPEN"
    project.crawl()
    ledger.install("def fields(data): return {'status': data.data['fields']['status'].lower()}")
    assert "corrected 12 records" in pipe("own", "reg", "reparse", "--no-text").out
    assert "corrected 0 records" in str(reparse(no_text=False)[0])
    assert story(project) == []


def test_removed_at_is_wherever_a_record_is_shown(project, ledger, pipe):
    def crawl():
        for source in ("pro/zz", "lob/zz"):
            project.crawl(source=source)

    ledger.install("FIELDS = {'amount': int}", source="pro/zz")
    ledger.install(source="lob/zz")
    crawl()
    del ledger.rows["R1"]
    crawl()
    assert project.sql("SELECT count(removed_at) FROM records") == [(0,)]
    crawl()
    relations = ["records", "pro_zz", "lob_zz", "contracts", "lobbying"]
    found = project.sql(
        " UNION ".join(f"SELECT '{name}', rid FROM {name} WHERE removed_at NOTNULL" for name in relations)
    )
    assert sorted(found) == [(name, "R1") for name in sorted(relations)]
    for command in [
        ("export", "pro", "zz"),
        ("export", "lob", "zz"),
        ("export", "--table", "pages"),
        ("search", "open"),
    ]:
        rows = csv.DictReader(io.StringIO(pipe(*command, "--format", "csv").out))
        assert {row["rid"] for row in rows if row["removed_at"]} == {"R1"}, command
    assert re.findall(r"(R\d) .* REMOVED", pipe("search", "open").out) == ["R1", "R1"]


def test_a_crawlers_own_removed_at_keeps_its_name(project, ledger, pipe):
    ledger.install("FIELDS = {'removed_at': str}")
    ledger.pages["R1"] = {"removed_at": "by order"}
    project.crawl()
    del ledger.rows["R1"]
    project.crawl()
    project.crawl()
    first = json.loads(pipe("export", "own", "reg", "--format", "json").out)[0]
    assert first["removed_at"] == "by order"
    assert first["record_removed_at"]


def test_health_says_whether_removals_are_detected_and_why_not(project, ledger, pipe):
    ledger.install(total=False, source="own/untold")
    ledger.install(source="own/new")
    project.crawl()
    project.crawl(source="own/untold")
    project.crawl(first=1, last=2)
    query = "SELECT s, detects_removals, detects_removals_reason FROM source_health WHERE db = 'own'"
    assert sorted(project.sql(query)) == [
        ("new", False, "no crawl of it is complete yet"),
        ("reg", True, None),
        ("untold", False, "the site states no total"),
    ]
    pipe("report")
    assert "the site states no total" in (project.folder / "report.html").read_text()


def test_tokens_in_links_are_no_page_change_and_one_of_several_pages_is_named(project, server):
    ledger, annexes = Ledger(server, project, 1), {"/annex/1": "One", "/annex/2": "Two", "/annex/3": "Three"}
    server.routes["/annex/*"] = lambda hit: f"<p>{annexes[hit.path]}</p><script>{hit.at}</script>"
    for token, words in [(1, "Two"), (2, "Two"), (2, "Deux")]:
        ledger.rows["R1"]["links"][1:] = [["annex", f"{path}?n={token}"] for path in annexes]
        annexes["/annex/2"] = words
        project.crawl(no_text=False)
    assert story(project) == ["R1 annex text: Two -> Deux"]
    assert project.sql("FROM page_changes WHERE label = 'annex'") == []
    found = project.sql("SELECT url FROM record_changes JOIN fetches USING (fetch_id) WHERE change = 'changed'")
    assert found == [(f"{server.url}/annex/2?n=2",)]


def test_a_page_that_goes_and_returns_as_the_crawler_is_changed_is_reported(project, ledger):
    project.crawl()
    del ledger.pages["R1"]
    ledger.install("UNUSED = 1")
    project.crawl(max_gone_share=1)
    ledger.pages["R1"] = {"amount": 100}
    ledger.install("UNUSED = 2")
    project.crawl()
    assert (page_changes(project), story(project)) == ([("R1", "gone", "detail"), ("R1", "returned", "detail")], [])
