"""Every record leads back to its evidence, and the evidence can be parsed again."""

import hashlib
import json

import pytest
from support.fetching import redirect
from support.registry import FIELDS
from support.server import Reply
from warcio.archiveiterator import ArchiveIterator

from ijf_crawl import api
from ijf_crawl.errors import IjfError


def reparse(*dates):
    return api.reparse("own/reg", *dates, no_text=True, build=False)


def test_each_page_joins_the_response_that_it_came_from(project, registry):
    project.crawl()
    evidence = project.sql("SELECT data, body, sha256, headers FROM pages JOIN fetches USING (fetch_id)")
    assert len(evidence) == 14
    for data, body, sha256, headers in evidence:
        assert data[8:30].encode() in body
        assert hashlib.sha256(body).hexdigest() == sha256
        assert json.loads(headers)["content-type"].startswith("text/html")


def test_reparse_keeps_fetch_times_and_is_no_change_at_the_source(project, registry):
    crawls = [project.crawl() for _ in range(2)]
    times = project.sql("SELECT rid, label, fetched_at FROM pages ORDER BY ALL")
    project.write(registry.module(FIELDS))
    registry.server.log.clear()

    outcomes = reparse()
    assert [(outcome.status, outcome.supersedes) for outcome in outcomes] == [("complete", c.crawl_id) for c in crawls]
    assert not registry.server.log
    assert project.sql("SELECT rid, label, fetched_at FROM pages ORDER BY ALL") == times
    assert project.sql("SELECT DISTINCT name FROM own_reg") == [("Société Exemple",)]
    assert project.sql("SELECT change, count(*) FROM record_changes GROUP BY 1") == [("added", 7)]
    assert [outcome.supersedes for outcome in reparse()] == [outcome.crawl_id for outcome in outcomes]


def test_a_mended_parser_completes_a_crawl_offline(project, registry):
    project.write(registry.module("def fields(data): assert 'Record R2' not in str(data.data)"))
    assert project.crawl().status == "incomplete"
    project.write(registry.module())
    assert (reparse()[0].completeness, project.sql("SELECT count(*) FROM pages")) == ("verified", [(14,)])
    assert project.sql("SELECT status FROM coverage WHERE s = 'reg' AND day = '2024-03-05'") == [("complete",)]


def test_reparse_reports_what_the_archive_lacks_and_hides_nothing(project, registry):
    project.crawl()
    project.write(registry.module().replace('url=URL + row.xpath(".//a/@href")[0]', 'url=URL + "/new/" + rid'))
    (outcome,) = reparse()
    assert (outcome.status, outcome.supersedes) == ("incomplete", None)
    assert f"7 x not in the archive, for example {registry.server.url}/new/R1" in str(outcome)
    assert project.sql("SELECT count(*) FROM pages") == [(14,)]


def test_a_reparse_that_fails_adds_no_records(project, registry):
    project.crawl()
    project.write(registry.module("def parse(data, *_): return f'wrong {1 // (b\"R7\" not in data.data)}', None, []"))
    assert (reparse()[0].records, project.sql("SELECT count(*) FROM records")) == (1, [(7,)])


def test_reparse_takes_only_the_days_asked_for(project, registry):
    project.crawl()
    project.crawl("2024-03-07")
    assert [str(outcome.from_date) for outcome in reparse("2024-03-06")] == ["2024-03-07"]
    with pytest.raises(IjfError, match="no crawl"):
        reparse("2024-04-01")


@pytest.mark.parametrize("name", ["out.warc", "out.warc.gz"])
def test_warcio_reads_the_warc_export(project, registry, name):
    fetches = project.stored(project.crawl(), "fetches")
    project.pipe("export", "--format", "warc", "-o", name)
    with open(name, "rb") as file:
        records = [
            (
                record.rec_headers["WARC-Target-URI"],
                record.http_headers.get_statuscode(),
                record.content_stream().read(),
            )
            for record in ArchiveIterator(file, check_digests="raise")
            if record.rec_type != "request"
        ]
    assert records == [(fetch["url"], "200", fetch["body"]) for fetch in fetches]


def test_an_unchanged_page_is_neither_downloaded_nor_stored_again(project, registry):
    bodies_sent = []

    def with_etag(hit):
        page = registry.detail(hit)
        etag = f'"{hash(page.partition("<body>")[2])}"'
        if hit.headers["If-None-Match"] == etag:
            return Reply(b"", 304)
        bodies_sent.append(hit.path)
        return Reply(page, headers={"ETag": etag})

    registry.server.routes["/record/*"] = with_etag
    project.write(registry.module(FIELDS, conditional=True))
    project.crawl()
    project.crawl()
    registry.records[1].name = "Edited"
    outcome = project.crawl()

    assert bodies_sent[7:] == ["/record/R2"]
    assert [row["url"][-2:] for row in project.stored(outcome, "fetches") if row["role"] == "page" and row["body"]] == [
        "R2"
    ]
    assert [row["rid"] for row in project.stored(outcome) if row["label"] == "detail" and row["data"]] == ["R2"]
    for _ in range(2):
        assert project.sql("SELECT count(data), count(*) FROM pages") == [(14, 14)]
        assert project.sql("SELECT rid FROM record_changes WHERE change <> 'added'") == [("R2",)]
        assert all(outcome.is_complete for outcome in reparse())


VALIDATORS = [{"ETag": '"1"'}, {"Last-Modified": "Tue, 05 Mar 2024 00:00:00 GMT"}]


def never_modified(text, validator):
    """A page that answers any conditional request with 304."""

    def route(hit):
        is_conditional = hit.headers["If-None-Match"] or hit.headers["If-Modified-Since"]
        return Reply(b"", 304) if is_conditional else Reply(f"<h1>{text}</h1>", headers=validator)

    return route


def fetch_of_r2(project, outcome):
    return next(row for row in project.stored(outcome, "fetches") if row["url"].endswith("/record/R2"))


@pytest.mark.parametrize("validator", VALIDATORS, ids=["ETag", "Last-Modified"])
def test_validators_go_only_to_the_url_that_gave_them(project, registry, validator):
    project.write(registry.module(conditional=True))
    own, routes = never_modified("Own", validator), registry.server.routes
    routes["/moved"] = never_modified("Moved", validator)
    for route, body in [(own, b"<h1>Own</h1>"), (redirect("/moved"), b"<h1>Moved</h1>"), (own, b"<h1>Own</h1>")]:
        routes["/record/R2"] = route
        fetch = fetch_of_r2(project, project.crawl())
        assert project.sql(f"SELECT status, body FROM fetches WHERE fetch_id = '{fetch['fetch_id']}'") == [(200, body)]


def test_a_304_after_a_redirect_is_not_filled_with_the_stored_body(project, registry):
    project.write(registry.module(conditional=True))
    registry.server.routes["/record/R2"] = never_modified("Own", VALIDATORS[0])
    project.crawl()
    registry.server.routes.update({"/record/R2": redirect("/moved"), "/moved": Reply(b"", 304)})
    outcome = project.crawl()
    fetch = fetch_of_r2(project, outcome)
    assert (fetch["status"], fetch["body"], fetch["same_as"], outcome.is_complete) == (304, b"", None, False)
