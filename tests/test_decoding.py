"""Bytes become text, files stay bytes, and block pages are known for what they are."""

import gzip
import itertools
import tracemalloc

import pytest
from support.fetching import crawl_site, fetch
from support.server import Reply

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import Fault, FetchError
from ijf_crawl.protocol import html
from ijf_crawl.protocol.links import links_in

RUSSIAN = '<meta http-equiw="Content-Type" content="text/html; charset=windows-1251">Привет, это реестр лоббистов'


@pytest.mark.parametrize(
    ("text", "encoding", "content_type"),
    [
        (RUSSIAN, "cp1251", "text/html"),
        ("<p>Hélène", "cp1252", "text/html"),
        ("Anaïs,£5", "cp1252", "text/csv"),
        ("<p>L’œuvre", "cp1252", "text/html; charset=iso-8859-1"),
        ("<p>Hélène", "utf-8", "text/html; charset=bogus"),
        ("<meta charset=utf-8>Hélène", "cp1252", "text/html; charset=windows-1252"),
        ("Hélène", "utf-8-sig", "text/html; charset=windows-1252"),
        ("Hélène", "utf-16", ""),
        ('<?xml version="1.0" encoding="iso-8859-2"?><a>Łódź</a>', "iso-8859-2", "application/xml"),
        ('{"page": "<meta charset=latin1>Hélène"}', "utf-8", "application/json"),
    ],
)
def test_text_is_decoded(text, encoding, content_type):
    assert decoded(text.encode(encoding), content_type, 1000) == text


def test_a_crawler_may_override_the_encoding(project, server):
    server.routes["/"] = Reply("<title>Łódź</title>".encode("cp1250"), headers={"Content-Type": "text/html"})
    assert project.stored(crawl_site(server.url, encoding="windows-1250"))[0]["title"] == "Łódź"
    with pytest.raises(UsageError, match="'cp-9' is unknown"):
        crawl_site(server.url, encoding="cp-9")


def test_no_page_that_is_cut_short_breaks_the_decoder():
    page = b"<!-- a --><?xml encoding='a'?><META <meta http-equiv=content-type content='a; charset=\"b\"'/>"
    for end, charset in itertools.product(range(len(page)), ("", "; charset=", "; charset=bogus")):
        assert decoded(page[:end], f"text/html{charset}", 1000) == page[:end].decode()


def test_a_gzip_file_is_held_to_the_size_limit():
    with pytest.raises(FetchError, match="max_bytes"):
        decoded(gzip.compress(b"a" * 2000), "application/gzip", 1000)


@pytest.mark.parametrize("body", [b"%PDF-1.4 plain letters", b"PK\x03\x04\xe9\x00"])
def test_a_binary_file_is_stored_as_bytes_whatever_its_type_says(project, server, body):
    server.routes["/"] = Reply(body, headers={"Content-Type": "text/html"})
    outcome = crawl_site(server.url)
    assert project.stored(outcome)[0]["blob"] == project.stored(outcome, "fetches")[0]["body"] == body


@pytest.mark.parametrize("before", ["<div>" * 300, "<font>" * 5000, "<p>" + "x" * 11_000_000], ids=len)
def test_nothing_is_lost_after_deep_or_large_content(project, server, before):
    page = f"<html><body><p>The first words.</p>{before}<p><a href=/row>The last row</a>"
    server.routes.update({"/": page, "/row": "ok"})
    outcome = crawl_site(server.url, no_text=False)
    assert (outcome.status, outcome.pages) == ("complete", 2)
    assert min(project.stored(outcome), key=lambda row: row["depth"])["text"].endswith("The last row")
    if before.startswith("<font>"):
        with pytest.raises(html.UnexpectedMarkup):
            html.document(page)
    else:
        assert html.text(page, "a") == "The last row"


def test_memory_levels_off():
    def read(numbers):
        for number in numbers:
            page = decoded(f"<a href=/{number}>{'word ' * 200}</a>".encode(), "text/html", 10_000)
            assert html.text(page, "a")
            assert links_in(page, "http://site.test/", {})
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = read(range(200))
        assert read(range(200, 2200)) - before < 500_000
    finally:
        tracemalloc.stop()


ARTICLE = "<p>" + "The ministry kept the records from reporters. " * 60


@pytest.mark.parametrize(
    ("reply", "is_block"),
    [
        (Reply("<title>Verify you are human</title>"), True),
        (Reply("<title>\n Just a\n moment&hellip;</title><script>" + "x" * 20_000 + "</script>"), True),
        (Reply("<title>Acc&egrave;s refus&eacute;</title>"), True),
        (Reply("<title>Request Rejected</title>The requested URL was rejected."), True),
        (Reply("<iframe>Request unsuccessful. Incapsula incident ID: 1</iframe>"), True),
        (Reply("<title>Access denied | site.test used Cloudflare to restrict access</title>", 403), True),
        (Reply({"url": "https://geo.captcha-delivery.com/captcha/"}, 403), True),
        (Reply("", 202, {"x-amzn-waf-action": "challenge"}), True),
        (Reply("<title>Access denied | City of Somewhere</title>Log in to see this page.", 403), False),
        (Reply("<title>Access denied: a report on secrecy</title>"), False),
        (Reply("<title>Access Denied | The Daily News</title>" + ARTICLE), False),
        (Reply("<div id=px-captcha></div>" + ARTICLE), False),
        (Reply({"title": "<title>Just a moment</title> Your support ID is"}), False),
    ],
)
def test_block_pages_are_told_from_records(server, reply, is_block):
    server.routes["/"] = reply
    response = fetch(server.url)
    assert (response.fault is Fault.BLOCKED, response.status) == (is_block, reply.status)
