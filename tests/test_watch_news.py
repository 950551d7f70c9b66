"""A watch is told once of what the publisher did after it began, and corrected where that is withdrawn."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from support.chat import heads, put, watch
from support.ledger import Dataset, Ledger, reparse
from support.registry import DAY
from support.server import Reply

from ijf_crawl import api, watches


@pytest.fixture
def site(server, project):
    return Ledger(server, project, count=6, has_pages=False)


def test_a_page_that_comes_late_and_a_day_that_had_failed_are_told(project, site, chat):
    project.crawl("2024-03-02")
    site.server.routes["/list"] = Reply("Down", 400)
    assert not project.crawl("2024-03-03").is_complete
    site.server.routes["/list"] = site.listing
    project.crawl()
    watch(chat, words="bell")
    put(site, "HOLE", "2024-03-03", client="Bell")
    put(site, "BACKFILL", "2024-03-01", client="Bell")
    site.add("LATE", has_page=True)
    del site.pages["LATE"]
    for day in ("2024-03-01", "2024-03-03", DAY):
        project.crawl(day)
    assert heads(chat.news()) == ["HOLE: added"]
    site.pages["LATE"] = {"client": "Bell"}
    project.crawl()
    assert heads(told := chat.news()) == ["LATE: added"] and "client: Bell" in told and not chat.news()


def test_old_files_and_a_fast_clock_neither_hide_nor_repeat_an_event(project, server, chat):
    dataset, kept = Dataset(server, project), {f"K{number}": number for number in range(20)}
    dataset.serve(R1=1, R2=2, **kept)
    with time_machine.travel(datetime.now(UTC) - timedelta(9)):
        project.crawl()
    watch(chat, words="r*")
    dataset.serve(R1=5, R2=2, R3=3, **kept)
    project.crawl()
    today = datetime.now(UTC).date()
    project.crawl(file=dataset.file(R1=1, R2=2, **kept), as_of=str(today - timedelta(5)))
    assert sorted(heads(chat.news())) == ["R1: changed", "R3: added"]

    # The edit turns out to be older, and R3 to have been there before the watch.
    project.crawl(file=dataset.file(R1=5, R2=2, R3=3, **kept), as_of=str(today - timedelta(3)))
    told = chat.news()
    assert told.startswith("all: 1 correction\nCorrection: own/reg R3\n") and "that it was added" in told
    assert [each.event.rid for each in watches.matched(api.open_root(), "all")] == ["R1"]

    dataset.serve(R1=6, R2=2, R3=3, **kept)
    with time_machine.travel(datetime.now(UTC) + timedelta(400)):
        project.crawl()
    watch(chat, "later", words="r*", to=[chat.url("later")])
    dataset.serve(R1=6, R2=2, R3=3, R4=4, **kept)
    project.crawl()
    assert heads(chat.news("later")) == ["R4: added"]
    assert sorted(heads(*chat.taken["secret-one"])) == ["R1: changed", "R4: added"]


def test_of_a_first_import_only_what_is_dated_since_is_told_even_once_an_old_file_follows(project, server, chat):
    dataset = Dataset(server, project)
    watch(chat, words="r*")
    rows = "".join(f"R{number},{DAY},1\n" for number in range(20))
    file = project.folder / "first.csv"
    file.write_text(f"id,day,amount\n{rows}RNEW,{datetime.now(UTC).date()},1\nRFAR,2090-01-01,1\n")
    project.crawl(file=file)
    project.crawl(file=dataset.file(**{f"R{number}": 2 for number in range(2, 21)}), as_of="2024-04-01")
    assert heads(chat.news()) == ["RNEW: added"]


def test_what_a_reparse_erases_or_alters_is_corrected(project, site, chat, monkeypatch):
    monkeypatch.setenv("IJF_ROOM_URL", "https://room.example/")
    for rid in ("R1", "R2", "R3"):
        put(site, rid, status="open", amount="1")
    project.crawl()
    watch(chat)
    put(site, "R1", status="open", amount="1 (checked)")
    put(site, "R2", status="open", amount="2 (checked)")
    put(site, "R3", status="open", amount="3")
    put(site, "AD/1", status="open", amount="4")
    project.crawl()
    told = chat.news()
    assert len(heads(told)) == 4 and "Read: https://room.example/records/own/reg/AD%2F1\n" in told

    site.install(
        "all_sections, as_shown = sections, fields",
        "def sections(d): return [x for x in all_sections(d) if x.data['id'] != 'AD/1']",
        "def fields(d): return {'status': 'open', 'sum': int(as_shown(d).get('amount', '0')[0])}",
        total=False,
    )
    reparse(accept_removals=True)
    told = chat.news()
    assert told.startswith("all: 3 corrections, 1 event\n") and "R3" not in told
    assert "does not show that edit" in told and "other values" in told and "no longer hold that record" in told
    assert heads(told) == ["R2: changed"] and not chat.news()


def test_an_edited_watch_judges_each_event_by_the_terms_of_its_time(pipe, project, site, chat):
    project.crawl()
    watch(chat, words="bell", to=[chat.url(), chat.url("expired")])
    chat.server.routes["/expired"] = Reply("Bell is unwelcome", 401)
    put(site, "B1", client="Bell")
    put(site, "G1", client="Rogers")
    project.crawl()
    pipe("watch", "edit", "all", "--words", "rogers", "--rename", "Telecom")
    put(site, "B2", client="Bell")
    put(site, "G2", client="Rogers")
    project.crawl()
    pipe("watch", "run", expect=1)
    assert heads(*chat.taken.pop("secret-one")) == ["B1: added", "G2: added"]
    shown = pipe("watch", "show", "telecom").out
    assert "destination 1 (JSON): Sent 2 events." in shown and "failed 20" in pipe("watch", "list").out
    assert "destination 2 (JSON): Failed. The service answered HTTP 401. The next run tries again with 2" in shown

    pipe("watch", "edit", "Telecom", "--to", chat.url(), "--to", chat.url("renewed"), "--change", "added")
    assert heads(chat.news("renewed")) == ["B1: added", "G2: added"] and not chat.taken
    assert len([*project.folder.glob("secrets/*/*/*.parquet")]) == 1 and "sent 20" in pipe("watch", "list").out
    for mistake, said in [((), "Nothing would"), (("-s", "own/rag"), "no source"), (("--reset", "to"), "Nobody")]:
        assert said in pipe("watch", "edit", "Telecom", *mistake, expect=2).err
    pipe("watch", "edit", "Telecom", "--reset", "change")
    assert watches.find(api.open_root(), "Telecom").changes == ()


def test_a_correction_that_follows_a_run_with_a_fast_clock_is_sent_once(project, site, chat):
    project.crawl()
    watch(chat)
    put(site, "R1", status="open (checked)")
    project.crawl()
    with time_machine.travel(datetime.now(UTC) + timedelta(400)):
        assert heads(chat.news()) == ["R1: changed"]
    site.install("def fields(d): return {'status': 'open'}")
    reparse()
    assert "Correction" in chat.news() and not chat.news()


def test_events_of_a_crawl_with_a_slow_clock_keep_their_place(project, server, chat):
    dataset, now = Dataset(server, project), datetime.now(UTC)
    with time_machine.travel(now - timedelta(9)):
        dataset.serve(R1=1, R2=2, R3=3)
        project.crawl()
        watch(chat, words="r*", changes=["missing", "changed"])
    with time_machine.travel(now - timedelta(4)):
        dataset.serve(R1=1, R3=3)
        project.crawl()
    with time_machine.travel(now - timedelta(40)):
        dataset.serve(R1=1, R2=2, R3=4)
        project.crawl()
    assert heads(chat.news()) == ["R2: missing", "R2: restored", "R3: changed"]
    project.crawl(file=dataset.file(R1=1, R2=2, R3=4), as_of=str((now - timedelta(2)).date()))
    assert not chat.news()


def test_a_crawl_is_not_resumed_by_a_clock_that_is_behind_it(project, server, chat):
    site = Ledger(server, project)
    project.crawl()
    watch(chat)
    put(site, "R1", status="open", amount="1")
    server.routes["/record/R2"] = Reply("No", 400)
    assert not project.crawl().is_complete
    del server.routes["/record/R2"]
    put(site, "R1", status="open", amount="2")
    with time_machine.travel(datetime.now(UTC) - timedelta(3)):
        assert project.crawl().is_complete
    assert "amount: 1 → 2" in chat.news()
    assert project.sql("SELECT fields ->> 'amount' FROM records WHERE rid = 'R1'") == [("2",)]


def test_verify_notices_a_deleted_file_of_a_watch(pipe, project, site, chat):
    project.crawl()
    watch(chat)
    watches.edit(api.open_root(), "all", words="op*")
    put(site, "NEW")
    project.crawl()
    assert heads(chat.news()) == ["NEW: added"]
    files = sorted(project.data.glob("watches/*/*.parquet"))
    assert len(files) == 3
    for file in files:
        aside = file.rename(project.folder / "aside")
        assert f"watches/{file.parent.name} lacks" in pipe("verify", expect=1).err
        aside.rename(file)
    watches.remove(api.open_root(), "all")
    pipe("verify")
