"""The index of an evidence file leads a viewer to each exhibit. `in_viewer.py` tries the same file in a real one."""

import hashlib
import io
import json
import re
from collections import Counter

import pytest
from support.server import Reply, in_turn
from test_evidence import Opened
from warcio.archiveiterator import ArchiveIterator

from ijf_crawl.custody import replay
from ijf_crawl.exports.warc import Capture

CRAWLER = """
from ijf_crawl.protocol import Data, Edge, Request, Settings, tables

SETTINGS = Settings(snapshot=True, conditional=True, import_label="file")

def seed(scheduler):
    return None if scheduler.seeds else Edge("file", Request("GET", "{url}/all.csv"), stream=True)

def sections(data):
    return [Data("row", row) for row in tables.rows(data, ["id", "amount"])] if data.label == "file" else [data]

def parse(data, p_rid, p_rdate):
    if data.label != "row" or data.data["amount"] == "imported":
        return "R1", None, []
    requests = [
        *(Request("POST", "{url}/search", data={{"q": "l'été & co", "page": page}}) for page in (1, 2, 3)),
        *(Request("POST", "{url}/search?v=2", json={{"f": {{"ids": [1, last], "all": True}}}}) for last in (2, 3)),
        *(Request("POST", "{url}/search", data={{"state": "x" * 5000 + last}}) for last in "ab"),
        Request("POST", "{url}/search", data="<q>mines</q>"),
        Request("POST", "{url}/moved", data={{"a": 1}}),
        *(Request("GET", "{url}" + path) for path in ("/search", "/tagged", "/gate")),
    ]
    return "R1", None, [Edge(f"page{{n}}", each, "R1", None) for n, each in enumerate(requests)]

def fields(data):
    return {{"amount": data.data["amount"]}} if data.label == "row" else None
"""


def evidence_with_revisits_and_posts(project, server):
    """A file is imported, and then crawled as A, A and B with pages that one address gives for several requests."""
    project.write(CRAWLER.format(url=server.url))
    (file := project.folder / "old list.csv").write_text("id,amount\nR1,imported\n")
    project.crawl(file=file, as_of="2024-04-01")
    for amount in "AAB":
        server.routes |= {
            "/all.csv": Reply(f"id,amount\nR1,{amount}\n".encode(), headers={"Content-Type": "text/plain"}),
            "/search": lambda hit, amount=amount: f"<p>{amount} {hashlib.sha256(hit.body).hexdigest()}",
            "/moved": Reply("", 303, {"Location": "/result"}),
            "/result": f"<p>Result {amount}",
            "/tagged": lambda hit: (
                Reply("", 304) if hit.headers["If-None-Match"] else Reply("<p>Tag", 200, {"ETag": '"1"'})
            ),
            "/gate": in_turn(Reply("", 302, {"Location": "/cookie"}), f"<p>Past the gate {amount}"),
            "/cookie": Reply("", 302, {"Location": "/gate", "Set-Cookie": f"seen={amount}"}),
        }
        assert (outcome := project.crawl()).is_complete, str(outcome)
    return Opened("R1")


def test_each_listed_page_leads_to_its_exhibit(project, server):
    opened = evidence_with_revisits_and_posts(project, server)
    filed = {}
    for line in opened.members["indexes/index.cdx"].decode().splitlines():
        key, moment, facts = line.split(" ", 2)
        place, url = json.loads(facts), json.loads(facts)["url"]
        if "method" in place:
            url += f"{'&' if '?' in url else '?'}__wb_method=POST&{place['requestBody']}"
            assert "__wb_method=post" in key
        assert len(moment) == 17 and filed.setdefault((url, moment), place) is place

    def body_at(url, date, digits):
        """A viewer takes the first capture from that time on, and follows a revisit by its exact time."""
        moment = re.sub(r"\D", "", date)[:digits]
        place = filed[min(each for each in filed if each[0] == url and each[1] >= moment)]
        warc = opened.members[f"archive/{place['filename']}"][int(place["offset"]) :]
        record = next(ArchiveIterator(io.BytesIO(warc)))
        if record.rec_type == "revisit":
            return body_at(*(record.rec_headers[f"WARC-Refers-To-{name}"] for name in ("Target-URI", "Date")), 17)
        return record.raw_stream.read()

    pages = map(json.loads, opened.members["pages/pages.jsonl"].splitlines()[2:])
    shown = {page["id"]: hashlib.sha256(body_at(page["url"], page["ts"], 14)).hexdigest() for page in pages}
    assert shown == {each["fetch_id"]: each["sha256"] for each in opened.manifest["responses"]}
    assert Counter(each.kind for each in opened.entries)["revisit"] >= 3 and len(shown) == 40


def test_other_bytes_at_one_address_in_one_second_need_an_address_of_their_own():
    a, b, later, same = (
        Capture("http://a.example/", f"2024-03-05T01:02:{second}Z", False, "", 200, digest, 0, 0, "GET", "")
        for second, digest in [("03.100000", "A"), ("03.900000", "B"), ("04.100000", "C"), ("04.200000", "C")]
    )
    assert replay.unreachable([a, b, later, same]) == {a, b}


@pytest.mark.parametrize(
    ("body", "query"),
    [
        ("b=2&a=%C3%A9", "b=2&a=%C3%A9"),
        ('{"f": {"ids": [1, 2], "all": true}, "q": "a b"}', "ids=1&ids.2_=2&all=true&q=a+b"),
        ('<q a="1"/>', "__wb_post_data=PHEgYT0iMSIvPg=="),
        ("", ""),
    ],
)
def test_a_post_is_filed_under_its_body(body, query):
    capture = Capture("http://a.example/s?v=1", "2024-03-05T01:02:03Z", False, "", 200, "", 0, 0, "POST", body)
    assert replay.address(capture) == f"http://a.example/s?v=1&__wb_method=POST&{query}"
