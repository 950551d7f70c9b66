"""Nothing fetched is lost, however a run ends."""

import os
import resource
import signal
import stat
import threading
import time

import pytest
from support.project import wait_until
from support.registry import DAY, Record
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.engine import crawl
from ijf_crawl.errors import IjfError
from ijf_crawl.store.root import AlreadyRunning, Root
from ijf_crawl.text.pool import TextPool

COMMAND = ("own", "reg", "crawl", "-f", DAY, "-t", DAY, "--no-text", "--concurrency", "1")

CURSOR = """
del PAGE_SIZE
def seed(scheduler):
    return Edge("list", Request("GET", URL + "/next"))
"""


def held_at(registry, rid):
    """Holds the first request for a record's page. Gives events: it has arrived; let it go."""
    arrived, release = threading.Event(), threading.Event()

    def hold(hit):
        if not arrived.is_set():
            arrived.set()
            release.wait(120)
        return registry.detail(hit)

    registry.server.routes[f"/record/{rid}"] = hold
    return arrived, release


def cursor_site(registry):
    """The server keeps each session's place, and /next moves it on."""
    places = {}

    def next_page(hit):
        session = hit.headers["Cookie"] if hit.headers["Cookie"] in places else f"s={time.monotonic_ns()}"
        start = places.get(session, 0)
        places[session] = start + 2
        return Reply(registry.page(registry.records[start : start + 2], 7), headers={"Set-Cookie": session})

    registry.server.routes["/next"] = next_page
    return places, next_page


@pytest.mark.parametrize(("how", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)])
def test_after_a_signal_only_what_was_in_flight_and_its_listing_are_fetched_again(project, registry, how, code):
    arrived, release = held_at(registry, "R5")
    process = project.start("pipe", *COMMAND)
    assert arrived.wait(120)
    with pytest.raises(AlreadyRunning):
        project.crawl()
    process.send_signal(how)
    assert process.wait(60) == code
    release.set()
    assert project.sql("FROM crawls") == []
    assert stat.S_IMODE(project.checkpoints()[0].stat().st_mode) == 0o600

    registry.server.log.clear()
    outcome = project.crawl(concurrency=1)
    assert (outcome.completeness, outcome.pages) == ("verified", 14)
    assert [hit.path for hit in registry.server.hits("/record")] == ["/record/R5", "/record/R6", "/record/R7"]
    assert {hit.query["page"] for hit in registry.server.hits("/list")} == {"2", "3"}, "2 has the rows of R5 and R6"
    assert [path for path in (project.data / "checkpoints").rglob("*") if path.is_file()] == []


def test_a_full_disk_is_explained_and_resumed(project, registry):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    done = project.pipe(*COMMAND, expect=1, preexec_fn=limit_file_size)
    assert "Free some space" in done.stderr
    assert "Traceback" not in done.stderr
    assert project.crawl().pages == 14
    assert len(registry.server.hits("/record")) <= 8


def test_max_requests_stores_what_it_has_and_goes_on(project, registry):
    outcomes = [project.crawl(max_requests=4) for _ in range(3)]
    assert [outcome.status for outcome in outcomes] == ["stopped", "stopped", "complete"]
    assert [outcome.pages for outcome in outcomes] == [6, 12, 14]
    assert [outcome.requests for outcome in outcomes] == [4, 8, 11]
    assert len(registry.server.hits()) == 11
    assert project.sql("SELECT count(*) FROM crawls") == [(1,)]
    assert project.sql("SELECT count(*), count(DISTINCT (rid, label)) FROM page_versions") == [(14, 14)]


def test_a_resume_extracts_only_the_text_that_it_lacks(project, registry, monkeypatch):
    extracted, submit = [], TextPool.submit
    monkeypatch.setattr(TextPool, "submit", lambda pool, html, url: extracted.append(url) or submit(pool, html, url))
    assert project.crawl(no_text=False, max_requests=5).status == "stopped"
    assert 0 < len(extracted) < 7
    resumed = project.crawl(no_text=False)
    assert sorted(extracted) == [f"{registry.server.url}/record/R{number}" for number in range(1, 8)]

    def texts(outcome):
        return sorted((row["rid"], row["title"], row["text"]) for row in project.stored(outcome) if row["text"])

    assert len(texts(resumed)) == 7
    assert texts(resumed) == texts(project.crawl(no_text=False))


def test_a_resume_extracts_again_what_is_now_read_differently(project, registry):
    page = '<html><head><meta name="author" content="Société"></head><body><p>It is filed.</p></body></html>'.encode()
    registry.server.routes["/record/*"] = Reply(page, headers={"Content-Type": "text/html; charset=windows-1252"})

    def extracted(column, **options):
        outcome = project.crawl(no_text=False, max_requests=2, **options)
        return {row[column] for row in project.stored(outcome) if row[column]}

    assert extracted("metadata") == {'{"author":"SociÃ©tÃ©"}'}
    assert extracted("metadata", encoding="utf-8") == {'{"author":"Société"}'}
    assert extracted("text", encoding="utf-8", parts=api.Parts(extractor=lambda html, url: {"text": "own"})) == {"own"}


def test_a_resume_sends_the_cookie_of_an_earlier_response(project, registry):
    def listing(hit):
        is_first = hit.query["page"] == "1"
        return Reply(registry.listing(hit), headers={"Set-Cookie": "s=1"} if is_first else {})

    registry.server.routes["/list"] = listing
    registry.server.routes["/record/*"] = lambda hit: registry.detail(hit) if hit.headers["Cookie"] else Reply("", 401)
    project.crawl(max_requests=4, concurrency=1)
    assert project.crawl().status == "complete"
    assert len([hit for hit in registry.server.hits("/list") if hit.query["page"] == "1"]) == 1


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("mishap", ["session lost", "cursor moved on"])
def test_a_cursor_held_by_the_server_is_read_again_in_a_new_pass(project, registry, declared, mishap):
    places, _ = cursor_site(registry)
    project.write(registry.module(CURSOR, total=False, server_state=declared))
    assert project.crawl(max_requests=3).status == "stopped"
    if mishap == "session lost":
        places.clear()
    else:
        places[next(iter(places))] += 2
    outcome = project.crawl()
    assert (outcome.status, project.rids(outcome, "detail")) == ("complete", registry.ids)
    assert len(registry.server.hits("/record")) == 7


@pytest.mark.parametrize("lost", [1, 2])
def test_a_cursors_page_lost_on_the_wire_is_not_skipped(project, registry, lost):
    _, next_page = cursor_site(registry)

    def drops_one(hit):
        reply = next_page(hit)
        return Reply("Busy", 503, reply.headers) if len(registry.server.hits("/next")) == lost else reply

    registry.server.routes["/next"] = drops_one
    project.write(registry.module(CURSOR, total=False))
    assert project.crawl(max_relists=0).status == "incomplete"
    assert api.reparse("own/reg", no_text=True, build=False)[0].status == "incomplete"
    assert project.rids(project.crawl(), "row") == registry.ids


def test_a_small_budget_gets_through_listings_that_are_fetched_again(project, registry):
    cursor_site(registry)
    project.write(registry.module(CURSOR, server_state=True))
    assert any(project.crawl(max_requests=2).is_complete for _ in range(6))


def test_after_an_incomplete_crawl_listings_are_fresh_and_dropped_records_are_kept(project, registry):
    registry.server.routes["/record/R2"] = Reply("", 500)
    first = project.crawl()
    before = project.stored(first, "fetches")

    del registry.server.routes["/record/R2"]
    registry.records[:1] = [Record("N1"), Record("N2"), Record("N3")]
    registry.server.log.clear()
    second = project.crawl()
    assert (first.status, second.status, second.crawl_id) == ("incomplete", "complete", first.crawl_id)
    assert sorted(hit.path[8:] for hit in registry.server.hits("/record")) == ["N1", "N2", "N3", "R2"]
    assert project.rids(second, "row") == project.rids(second, "detail") == sorted([*registry.ids, "R1"])
    assert project.stored(second, "fetches")[: len(before)] == before


def test_a_run_that_fails_at_once_takes_nothing_from_the_one_before(project, registry):
    registry.server.routes["/record/R2"] = Reply("", 500)
    project.crawl()
    registry.server.routes["/list"] = Reply("", 500)
    outcome = project.crawl()
    assert (outcome.status, outcome.pages, outcome.partial_rids) == ("failed", 13, ["R2"])


def test_after_a_long_pause_listings_are_fresh(project, registry, monkeypatch):
    project.write(registry.module(total=False))
    project.crawl(max_requests=4)
    del registry.records[0]
    monkeypatch.setattr(crawl, "STALE_SECONDS", 0)
    assert "R4" in project.rids(project.crawl())


def test_the_calendar_and_statement_of_the_first_attempt_are_pinned(project, registry):
    asks = """
STATEMENT = "SELECT count(*) AS seen FROM own_reg_seen"
plain = seed
def seed(scheduler):
    edge = plain(scheduler)
    edge.req.params |= {"seen": scheduler.querier.data[0].seen, "now": scheduler.calendar.to_date}
    return edge
"""
    project.write(registry.module(asks, total=False))
    project.crawl(hist=True, max_requests=4)
    assert project.crawl(hist=True).is_complete
    assert len({(hit.query["seen"], hit.query["now"]) for hit in registry.server.hits("/list")}) == 1


def test_a_torn_last_line_is_dropped(project, registry):
    project.crawl(max_requests=4)
    (log,) = project.checkpoints()
    log.write_bytes(log.read_bytes()[:-30])
    assert project.crawl().pages == 14
    assert len(registry.server.hits("/record")) == 8


@pytest.mark.parametrize("damage", [lambda line: line.replace(b"Record", b"Rec0rd"), lambda line: b""])
def test_other_damage_is_reported_and_fresh_discards_it(project, registry, damage):
    project.crawl(max_requests=4)
    (log,) = project.checkpoints()
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join([*lines[:2], damage(lines[2]), *lines[3:]]))
    with pytest.raises(IjfError, match=r"damaged: line 3 .*--fresh"):
        project.crawl()
    assert project.crawl(fresh=True).is_complete


@pytest.mark.parametrize("table", ["fetches", "pages", "crawls"])
def test_a_crash_during_publication_doubles_nothing(project, registry, monkeypatch, table):
    publish = Root.publish

    def crash_after(root, file, path):
        publish(root, file, path)
        if path.startswith(table):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Root, "publish", crash_after)
        project.crawl()
    assert project.sql("SELECT count(*) FROM pages") == [(14 if table == "crawls" else 0,)]
    assert project.crawl().is_complete
    assert project.sql("SELECT count(*) FROM page_versions") == [(14,)]
    assert len(registry.server.hits()) == 11
    assert not project.checkpoints()


def test_an_expired_checkpoint_is_archived_and_not_reused(project, registry):
    arrived, release = held_at(registry, "R3")
    process = project.start("pipe", *COMMAND)
    wait_until(arrived.is_set)
    process.kill()
    process.wait()
    release.set()
    long_ago = time.time() - crawl.EXPIRY_SECONDS - 1
    os.utime(project.checkpoints()[0], (long_ago, long_ago))

    project.crawl()
    assert project.sql("SELECT status, requests, pages FROM crawls ORDER BY started_at") == [
        ("incomplete", 3, 5),
        ("complete", 11, 14),
    ]
