"""`pipe site`: following links, filters, sitemaps, outputs and exit codes."""

import gzip
import json

import pyarrow.parquet as pq
import pytest
from support.fetching import Names, crawl_site, linking, paths, redirect
from support.server import Raw, Reply

from ijf_crawl import api
from ijf_crawl.errors import UsageError

ARTICLE = """<html><head><title>Council minutes</title><meta name=description content="What was decided">
<meta name=author content="The clerk"><meta property=og:type content=article></head><body><nav><a href=/gone>Old</a>
</nav><article><p>The council met on Tuesday and approved the money for the new bridge.</p></article></body></html>"""


@pytest.fixture
def found(project, server):
    """Crawls the server, and gives the depth of each stored page by its path."""

    def crawl(start="/", **options):
        outcome = crawl_site(server.url + start, **options)
        assert outcome.is_complete, outcome
        pages = {row["url"].removeprefix(server.url): row["depth"] for row in project.stored(outcome)}
        assert len(pages) == outcome.pages
        return pages

    return crawl


@pytest.fixture
def pipe(pipe, monkeypatch):
    """Less the warehouse, which takes most of the time."""
    monkeypatch.setattr("ijf_crawl.warehouse.Warehouse.follow_crawl", lambda self: None)
    monkeypatch.setattr("ijf_crawl.cli.output.start_logging", lambda verbose: None)
    return pipe


def test_links_are_followed_breadth_first_to_a_depth_and_a_page_limit(server, found):
    server.routes.update({"/": linking("a", "b"), "/a": linking("c", "b", "/"), "/b": linking("d"), "/*": linking("e")})
    assert found(depth=0) == {"/": 0}
    assert found(depth=2) == {"/": 0, "/a": 1, "/b": 1, "/c": 2, "/d": 2}
    server.log.clear()
    assert found(max_pages=3) == {"/": 0, "/a": 1, "/b": 1}
    assert len(server.hits()) == 3


def test_one_page_is_fetched_once_however_it_is_spelt(server, found):
    spellings = ["/p?b=2&a=%7e", "/x/../p?a=~&b=2#top", " /%70?a=~&utm_source=x&b=2", "/p;jsessionid=1?a=~&b=2"]
    server.routes.update({"/": linking(*spellings, "mailto:a@b.test", "javascript:go()", "http://["), "/p": "ok"})
    assert len(found()) == 2
    assert paths(server) == ["/", "/p?b=2&a=%7e"]


def test_every_kind_of_link_resolves_against_base(server, found):
    server.routes["/*"] = "ok"
    page = """<head><base target=_top><base href=/in/><base href=/not/><link rel=next href=next>
        <meta http-equiv=Refresh content="0; URL='moved'"><link rel=stylesheet href=style></head>
        <A HREF=a></A><area href=area><iframe src=frame></iframe><!-- <a href=no> --><a href=photo.JPG></a>"""
    server.routes["/"] = Reply(page, headers={"Refresh": "5; url=/header"})
    assert set(found()) == {"/", "/in/next", "/in/moved", "/in/a", "/in/area", "/in/frame", "/header"}


def test_a_query_is_escaped_in_the_encoding_of_its_page(server, found):
    page = "<meta charset=windows-1252><a href='/é?nom=é'></a>".encode("cp1252")
    server.routes["/"] = Reply(page, headers={"Content-Type": "text/html"})
    assert "/%C3%A9?nom=%E9" in found()


def test_redirects_store_a_page_once_under_its_last_address(servers, server, found):
    other = servers()
    other.routes["/*"] = linking("/more")
    server.routes.update({"/": redirect("/home/"), "/home/": linking("a", "/alias", "/", "/away"), "/home/a": "ok"})
    server.routes.update({"/alias": redirect("/home/a"), "/away": redirect(other.url)})
    assert found() == {"/home/": 0, "/home/a": 1}
    assert paths(other) == ["/"]


def test_the_site_is_where_the_start_page_has_moved_to(servers, server):
    moved = servers()
    server.routes["/"], moved.routes["/*"] = redirect(moved.url), linking("/a")
    assert crawl_site(server.url).pages == 2


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        ({}, {"www.site.test"}),
        ({"domains": ["https://Other.test/"]}, {"www.site.test", "sub.other.test"}),
        ({"follow_external": True}, {"www.site.test", "sub.other.test", "another.test"}),
    ],
)
def test_other_sites_are_followed_on_request(server, options, hosts):
    names = dict.fromkeys(["site.test", "www.site.test", "sub.other.test", "another.test"], "127.0.0.1")
    server.routes.update({"/": linking(*(f"http://{name}:{server.port}/x" for name in [*names][1:])), "/x": "ok"})
    crawl_site(f"http://site.test:{server.port}", parts=api.Parts(resolver=Names(names)), allow_private=True, **options)
    assert {hit.headers["Host"].partition(":")[0] for hit in server.hits("/x")} == hosts


def test_filters_combine(server, found):
    links = ["/news/1", "/news/draft-2", "/news/3.PDF", "/news/4?print=1", "/about", "/années/2024", "/shop/2024"]
    server.routes.update({"/": linking(*links), "/*": "ok"})
    filters = {"include": ["/news/*", "années"], "exclude": [r"re:draft-\d", "*print=1"], "skip_extensions": [".pdf"]}
    assert set(found(**filters)) == {"/", "/news/1", "/ann%C3%A9es/2024"}
    assert set(found(include="/about")) == {"/", "/about"}


def test_sitemaps_are_read_on_request(server, found):
    def xml(kind, *locations):
        return f"<{kind}>" + "".join(f"<x><loc>{location}</loc></x>" for location in locations)

    url = server.url
    server.routes.update({"/": "ok", "/p/*": "ok", "/robots.txt": f"Sitemap: {url}/index.xml".encode()})
    server.routes["/index.xml"] = f"<!--{' ' * 3000}-->" + xml(
        "sitemapindex", f"{url}/a.xml.gz", f"{url}/b.txt", f"{url}/index.xml", f"{url}/gone.xml"
    )
    listed = xml("urlset", f"\n {url}/p/1?a=1&amp;b=2 ", f"<![CDATA[{url}/p/2]]>", "http://127.0.0.2:1/")
    server.routes["/a.xml.gz"] = gzip.compress(f"{listed}<image:loc>{url}/p/photo</image:loc>".encode())
    server.routes["/b.txt"] = f"{url}/p/3\r\n{url}/p/4".encode()
    assert set(found()) == {"/"}
    assert found(sitemaps=True) == {"/": 0, "/p/1?a=1&b=2": 1, "/p/2": 1, "/p/3": 1, "/p/4": 1}


def test_a_crawl_that_was_stopped_goes_on(server):
    server.routes.update({"/": linking(*"abcd"), "/*": linking("z")})
    assert crawl_site(server.url, max_requests=3).status == "stopped"
    assert (crawl_site(server.url).pages, len(server.hits())) == (6, 6)


def test_a_few_lines_make_a_site_a_crawler(project, server):
    server.routes.update({"/": linking("a"), "/a": linking("b")})
    project.write(f"""
        from ijf_crawl.protocol.site import Site
        seed, sections, parse, links, SETTINGS = Site("{server.url}", depth=1).crawler(rps=5)
    """)
    for _ in range(2):
        outcome = project.crawl()
        assert (outcome.status, project.rids(outcome)) == ("complete", [f"{server.url}/", f"{server.url}/a"])
    assert project.stored(outcome)[1]["links"] == [f"{server.url}/b"]


def test_each_page_has_its_text_links_and_metadata(server, pipe):
    server.routes["/"] = ARTICLE
    lines = pipe("site", server.url, "--rps", 0, "--save-html").out.splitlines()
    page, gone = sorted(map(json.loads, lines), key=lambda row: row["depth"])
    assert page.pop("fetched_at")
    assert "new bridge" in page.pop("text")
    assert page == {
        "url": f"{server.url}/",
        "title": "Council minutes",
        "links": [f"{server.url}/gone"],
        "metadata": {"description": "What was decided", "author": "The clerk", "og:type": "article"},
        "status": 200,
        "depth": 0,
        "bytes": len(ARTICLE),
        "html": ARTICLE,
    }
    assert (gone["status"], gone["depth"]) == (404, 1)


def test_each_format_is_written_and_stats_reads_it(project, server, pipe):
    server.routes["/"] = ARTICLE
    stats = []
    for name in ("out.jsonl", "out.json", "out.parquet", "out.txt"):
        assert not pipe("site", server.url, "--rps", 0, "--no-text", "-o", name).out
        if name != "out.txt":
            stats += json.loads(pipe("stats", name, "--format", "json").out)
    assert [(row["total_pages"], row["total_links"], row["errors"]) for row in stats] == [(2, 1, 1)] * 3
    assert "html" not in pq.read_table("out.parquet").column_names
    assert len(json.loads((project.folder / "out.json").read_text())) == 2
    assert "title: Council minutes" in (project.folder / "out.txt").read_text()


@pytest.mark.parametrize(
    ("reply", "statuses", "code"),
    [
        (Reply("<title>Access denied | City</title>", 403), [200, 403], 0),
        (Reply(linking("/unfollowed"), 410), [200, 410], 0),
        (Reply("Oops", 500), [200, 500], 1),
        (Raw(b"nonsense\r\n\r\n"), [200], 1),
        (Reply("<title>Just a moment...</title>"), [200], 1),
    ],
)
def test_error_statuses_are_recorded_and_decide_the_exit_code(server, pipe, reply, statuses, code):
    server.routes.update({"/": linking("/a"), "/a": reply})
    said = pipe("site", server.url, "--rps", 0, "--no-text", expect=code)
    assert [json.loads(line)["status"] for line in said.out.splitlines()] == statuses


def test_a_site_that_refuses_most_of_its_pages_is_not_complete(server, pipe):
    server.routes.update({"/": linking(*(f"/{number}" for number in range(6))), "/*": Reply("Forbidden", 403)})
    assert "refused 6 of 6" in pipe("site", server.url, "--rps", 0, "--no-text", expect=1).err


def test_a_start_page_that_fails_leaves_an_earlier_file_alone(project, server, pipe):
    (project.folder / "out.jsonl").write_text("earlier")
    assert "HTTP 404" in pipe("site", server.url, "--rps", 0, "-o", "out.jsonl", expect=1).err
    assert (project.folder / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments", [["--include", "re:("], ["--depth", -1], ["--max-pages", 0], ["--domain", "a b"], ["-o", "out.xlsx"]]
)
def test_wrong_usage_sends_nothing(server, pipe, arguments):
    pipe("site", server.url, *arguments, expect=2)
    pipe("site", server.url.replace("http", "ftp"), expect=2)
    assert not server.log


def test_a_misspelt_option_is_named(server):
    with pytest.raises(UsageError, match="Did you mean max_pages"):
        crawl_site(server.url, max_page=1)
