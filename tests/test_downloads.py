"""Downloads resume, never join two files, are not repeated, and cite the address that was asked for."""

import gzip
import os
import random
import threading
import time
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.fetching import assert_spaced, crawl_site, fetch, linking, redirect
from support.hosts import File, Hosts, OpenCanada
from support.ledger import DATASET, Dataset, Ledger, reparse, story
from support.project import wait_until
from support.registry import DAY
from support.server import Raw, Reply, in_turn

from ijf_crawl import api
from ijf_crawl.fetch import client, network, transfer
from ijf_crawl.fetch.parts import Part
from ijf_crawl.fetch.response import Fault
from ijf_crawl.protocol import Request, secrets
from ijf_crawl.store.archive import Archive

ASKED = "https://open.canada.ca/data/all.csv"
OLD, NEW = (random.Random(seed).randbytes(30_000) for seed in (1, 2))
SIZE, CUT = len(OLD), 10_000
TAG, DATE = {"ETag": '"1"'}, {"Last-Modified": "Tue, 05 Mar 2024 00:00:00 GMT"}
GZIP = TAG | {"Content-Encoding": "gzip"}
PACKED = gzip.compress(OLD)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0)


def table(count, amount=1, padding=0):
    rows = (f"R{number},{DAY},{amount if number == 1 else 1},{'x' * padding}\n" for number in range(count))
    return ("id,day,amount,note\n" + "".join(rows)).encode()


def cut(body, headers, at=CUT, status=200):
    head = "".join(f"{name}: {value}\r\n" for name, value in ({"Content-Length": len(body)} | headers).items())
    return Raw(f"HTTP/1.1 {status} OK\r\n{head}\r\n".encode() + body[:at])


def rest(body, headers, shift=0, most=None, total=None, lacking=0):
    """Sends the range that is asked for, whatever If-Range says."""

    def route(hit):
        start = int(hit.headers["Range"][6:-1]) + shift
        piece = body[start:][:most]
        span = f"bytes {start}-{start + len(piece) - 1}/{total or len(body)}"
        return Reply(piece[lacking:], 206, {"Content-Range": span} | headers)

    return route


def download(server, *replies):
    server.routes["/file"], server.log = in_turn(*replies), []
    return fetch(f"{server.url}/file", stream=True), [hit.headers for hit in server.hits()]


def parts(project):
    return [file for file in project.folder.glob("**/parts/**/*") if file.is_file()]


def holds(project, text):
    """The files of the root that have this text, Parquet being read as rows."""
    files = (
        file
        for file in project.data.rglob("*")
        if file.is_file() and "warehouse" not in str(file.relative_to(project.data))
    )
    read = {True: lambda file: str(pq.ParquetFile(file).read().to_pylist()).encode(), False: Path.read_bytes}
    return [file for file in files if text.encode() in read[file.suffix == ".parquet"](file)]


def test_the_rest_is_joined_where_the_server_vouches_for_it(server):
    for name, replies, ranges in [
        ("an ETag", [cut(OLD, TAG), rest(OLD, TAG)], [CUT]),
        ("a date", [cut(OLD, DATE), rest(OLD, DATE)], [CUT - 4096]),
        ("stored compressed", [cut(PACKED, GZIP), rest(PACKED, GZIP)], [CUT - 4096]),
        ("from earlier than asked", [cut(OLD, TAG), rest(OLD, TAG, shift=-99)], [CUT]),
        ("in pieces", [cut(OLD, TAG), rest(OLD, TAG, most=5000)], [10_000, 15_000, 20_000, 25_000]),
        ("after two failures", [cut(OLD, TAG), Raw(), Raw(), rest(OLD, TAG)], [CUT] * 3),
    ]:
        response, asked = download(server, *replies)
        assert (response.status, response.body == OLD, response.error) == (200, True, None), name
        assert [each["Range"] for each in asked] == [None, *(f"bytes={start}-" for start in ranges)], name
        assert asked[1]["If-Range"] in (TAG["ETag"], DATE["Last-Modified"]) and "content-range" not in response.headers


def test_two_files_are_never_joined(server):
    other, whole = {"ETag": '"2"'}, Reply(NEW)
    for name, (beginning, then) in {
        "replaced": (cut(OLD, TAG), Reply(NEW, 200, other)),
        "Range is ignored": (cut(OLD, TAG), Reply(NEW, 200, TAG)),
        "If-Range is ignored": (cut(OLD, TAG), rest(NEW, other)),
        "the rest has no ETag": (cut(OLD, TAG), rest(NEW, {})),
        "another size": (cut(OLD, TAG), rest(NEW + b"more", TAG)),
        "a gap": (cut(OLD, TAG), rest(OLD, TAG, shift=1)),
        "short of its range": (cut(OLD, TAG), rest(OLD, TAG, lacking=5)),
        "no range is stated": (cut(OLD, TAG), Reply(NEW[CUT:], 206, TAG)),
        "416": (cut(OLD, TAG), Reply(b"", 416)),
        "the same date, other bytes": (cut(OLD, DATE), rest(NEW, DATE)),
        "compressed, then plain": (cut(PACKED, GZIP), rest(NEW, TAG, total=len(PACKED))),
        "compressed anew": (cut(PACKED, GZIP), rest(gzip.compress(NEW), GZIP)),
    }.items():
        response, asked = download(server, beginning, then, whole)
        assert (response.status, response.body == NEW) == (200, True), name
        assert asked[1]["Range"] and not any(each["Range"] for each in asked[2:]), name

    just_now = DATE | {"Date": DATE["Last-Modified"]}
    for headers in [{}, {"ETag": 'W/"1"'} | DATE, just_now, GZIP | {"ETag": 'W/"1"'}]:
        response, asked = download(server, cut(PACKED, headers), whole)
        assert (response.body == NEW, asked[1]["Range"]) == (True, None)
    assert asked[1]["Accept-Encoding"] == "identity"

    server.routes |= {"/a": cut(OLD, TAG), "/b": lambda hit: rest(NEW, TAG)(hit) if hit.headers["Range"] else whole}
    assert download(server, redirect("/a"), redirect("/b"))[0].body == NEW
    assert download(server, Reply(OLD[:9], 206, {"Content-Range": f"bytes 0-8/{SIZE}"}))[0].fault is Fault.PROTOCOL


def test_tries_end_and_keep_to_the_rate(server, monkeypatch):
    for replies, tries in [([cut(OLD, {})], 3), ([cut(OLD, TAG)], 4), ([cut(OLD, TAG), Raw()], 4)]:
        response, asked = download(server, *replies)
        assert (response.fault, len(asked)) == (Fault.CONNECTION, tries)
    server.routes |= {"/robots.txt": "User-agent: *\nCrawl-delay: 0.02\nDisallow: /barred"}
    file, since = File(OLD, breaks=[1000] * 25), time.monotonic()
    assert download(server, file)[0].body == OLD and file.sent == SIZE
    assert_spaced(server.hits(), 0.02, since)
    assert download(server, cut(OLD, TAG), redirect("/barred"))[0].fault is Fault.DISALLOWED
    monkeypatch.setattr(transfer, "MOST_TRIES", 5)
    assert "5,000 bytes are kept" in download(server, File(OLD, breaks=[1000] * 25))[0].error


def test_only_bytes_that_were_noted_are_used_again(tmp_path):
    path, note = tmp_path / "key", tmp_path / "key.note"
    for damage, kept in [
        (lambda: path.write_bytes(b"aaabbbccc"), b"aaabbb"),
        (lambda: path.write_bytes(b"aaa\0\0\0"), b"aaa"),
        (lambda: os.truncate(note, note.stat().st_size - 3), b"aaa"),
        (lambda: os.truncate(note, 3), b""),
        (path.unlink, b""),
    ]:
        part = Part.claim(path)
        part.begin({"total": 9})
        part.append(b"aaa")
        part.append(b"bbb")
        assert Part.claim(path) is None
        part.close()
        damage()
        (part := Part.claim(path)).load()
        assert part.read(0, 99) == kept and part.size == len(kept)
        part.close()
    assert not path.exists() and not note.exists()


def test_a_file_behind_a_signed_address_is_resumed_cited_and_not_fetched_again(project, server, pipe, monkeypatch):
    monkeypatch.setenv("IJF_USER_AGENT", "ijf-crawl (desk@newsroom.example)")
    project.write(DATASET.format(url=ASKED.removesuffix("/all.csv"), settings={"snapshot": True}))
    hosts = Hosts(server)
    file = OpenCanada(hosts).add(ASKED, table(200))
    first = project.crawl(stand_in=server.url)
    assert (first.is_complete, len(project.rids(first)), file.sent) == (True, 200, len(file.body))
    assert hosts.asked()[::2] == [ASKED, ASKED]

    for _ in range(2):
        again = project.crawl(stand_in=server.url)
        assert again.is_complete and [row["status"] for row in project.stored(again, "fetches")] == [304]
    assert file.sent == len(file.body)
    file.body = table(200, amount=2)
    assert project.crawl(stand_in=server.url).is_complete and story(project) == ["R1 amount: 1 -> 2"]
    cited = "SELECT source_url FROM records UNION SELECT url FROM pages UNION SELECT source_url FROM record_changes"
    assert project.sql(cited) == [(ASKED,)]
    pipe("verify")
    pipe("evidence", "own", "reg", "R1", "-o", "R1.wacz")
    with zipfile.ZipFile("R1.wacz") as evidence:
        assert not any(b"sig=signature" in evidence.read(name) for name in evidence.namelist())
    assert reparse()[-1].is_complete and project.sql(cited) == [(ASKED,)]

    file.body, file.breaks = table(200, amount=3), [500, 0, 0, 0]
    assert not project.crawl(stand_in=server.url).is_complete and parts(project)
    assert not holds(project, "sig=signature")
    pipe("purge", "own", "reg", "R7", "--reason", "An order")
    assert not parts(project)


def test_a_304_must_be_about_the_stored_file(project, server):
    Dataset(server, project)

    def dated(amount, day):
        headers = {"Last-Modified": f"{day} Mar 2024 00:00:00 GMT"}
        whole = Reply(table(3, amount), 200, headers)
        return lambda hit: Reply(b"", 304, headers) if hit.headers["If-Modified-Since"] else whole

    for amount, target, day in [(1, "/a?v=1", 9), (2, "/a?v=2", 9), (3, "/b", 9), (4, "/b", 8)]:
        signed = f"{target}{'&' if '?' in target else '?'}Expires={amount}&Signature=s{amount}"
        server.routes |= {"/all.csv": redirect(signed), target[:2]: dated(amount, day)}
        assert project.crawl().is_complete
    assert story(project) == [f"R1 amount: {amount} -> {amount + 1}" for amount in (1, 2, 3)]


@pytest.mark.parametrize("place", ["disk", "S3"])
def test_a_later_run_goes_on_after_a_kill_and_parts_do_not_stay(project, server, request, place):
    if place == "S3":
        request.getfixturevalue("bucket")
    Dataset(server, project)
    file, killed = File(table(100, padding=90_000), breaks=[3_000_000]), threading.Event()
    server.routes["/all.csv"] = in_turn(file, lambda hit: killed.wait(60) and Raw(), file)
    process = project.start("pipe", "own", "reg", "crawl", "-f", DAY, "-t", DAY, "--no-text")
    wait_until(lambda: len(server.hits()) == 2)
    process.kill()
    process.wait()
    killed.set()
    outcome = project.crawl("2024-03-06")
    archive = Archive(api.open_root(), "own", "reg")
    assert outcome.is_complete and archive.content(archive.fetch(f"{outcome.crawl_id}/0")) == file.body
    assert file.sent < 1.1 * len(file.body) and not parts(project)

    def leave_a_part():
        server.routes["/all.csv"] = in_turn(cut(OLD, TAG), Raw())
        assert not project.crawl().is_complete and parts(project)

    leave_a_part()
    server.routes["/all.csv"] = Reply("Gone", 404)
    project.crawl(fresh=True)
    assert not parts(project)
    leave_a_part()
    for each in parts(project):
        os.utime(each, (0, 0))
    Ledger(server, project).install(source="own/other")
    assert project.crawl(source="own/other").is_complete and not parts(project)


def test_a_large_page_resumes_and_is_not_sent_again_while_its_crawl_is_unfinished(project, server):
    project.write(
        DATASET.format(url=server.url, settings={}).replace(
            'Edge("file", Request("GET", "' + server.url + '/all.csv"), stream=True)',
            f'[Edge("file", Request("GET", "{server.url}/" + name)) for name in ("all.csv", "more.csv")]',
        )
    )
    file = File(table(100, padding=90_000), breaks=[5_000_000])
    server.routes |= {"/all.csv": file, "/more.csv": in_turn(Reply("Down", 500), Reply(table(1)))}
    assert not project.crawl().is_complete
    assert len({*project.rids(project.crawl())}) == 100 and file.sent < 1.1 * len(file.body) and not parts(project)


SIGNED = [
    "sv=2024-08-04&se=2030-01-01&sr=b&sp=r&skoid=1&sig=hush",
    "X-Amz-Algorithm=A&X-Amz-Credential=hush&X-Amz-Expires=60&X-Amz-Security-Token=hush&X-Amz-Signature=hush",
    "AWSAccessKeyId=hush&Expires=1&Signature=hush",
    "X-Goog-Credential=hush&X-Goog-Date=1&X-Goog-Expires=1&X-Goog-Signature=hush",
    "Policy=e30&Signature=hush&Key-Pair-Id=hush",
    "md5=hush&expires=1",
]


def test_signatures_are_known_and_a_version_is_not_one():
    for query in SIGNED:
        url = f"https://files.example/a.csv?versionId=7&{query}"
        assert secrets.unsigned(url) == "https://files.example/a.csv?versionId=7"
        assert "hush" not in secrets.stored_request(url) + str(secrets.without_secrets({"x-ms-copy-source": url}))
    for url in ("https://a.example/?sig=mining", "https://a.example/?design=1&se=2", "https://a.example/?md5=1"):
        assert secrets.stored_request(url) == url


def test_only_a_signed_redirect_changes_what_a_page_cites(project, server):
    server.routes |= {"/": linking("/moved", "/signed"), "/moved": redirect("/new/"), "/new/": linking("leaf")}
    server.routes |= {"/signed": redirect(f"/store/?{SIGNED[0]}"), "/store/": linking("leaf")}
    server.routes |= {"/new/leaf": "<p>One", "/store/leaf": "<p>Two"}
    pages = project.stored(crawl_site(server.url, depth=3))
    cited = {
        page["url"].removeprefix(server.url): (page["parent_url"] or "").removeprefix(server.url) for page in pages
    }
    assert cited == {"/": "", "/new/": "/", "/new/leaf": "/new/", "/signed": "/", "/store/leaf": "/signed"}
    assert not holds(project, "hush")


def test_an_import_that_names_a_signed_address_cites_the_file(project, server):
    outcome = project.crawl(file=Dataset(server, project).file(R1=1), url=f"{ASKED}?{SIGNED[0]}")
    assert [page["url"] for page in project.stored(outcome)] == [ASKED] and not holds(project, "hush")


def test_what_was_stored_under_a_signed_address_cites_the_asked_one(project, server):
    ledger = Ledger(server, project, count=2)
    ledger.rows["R2"]["links"] = [["detail", f"/record/R2?v=2&{SIGNED[2]}"]]
    server.routes |= {"/list": lambda hit: redirect(f"/stored?{hit.target[6:]}&{SIGNED[0]}"), "/stored": ledger.listing}
    outcome = project.crawl()
    asked = project.stored(outcome, "fetches")[0]["url"]
    cited = "SELECT url, parent_url FROM pages UNION SELECT source_url, NULL FROM versions ORDER BY ALL"
    expected = project.sql(cited)
    assert (f"{server.url}/record/R2?v=2", asked) in expected

    # As format 2 had them: pages name the address that answered, with its signature.
    signed = {row["url"]: row["final_url"] for row in project.stored(outcome, "fetches")}
    signed[f"{server.url}/record/R2?v=2"] = next(url for url in signed if "v=2" in url)
    for name, edit in {
        "pages": lambda row: {column: signed.get(row[column]) for column in ("url", "parent_url")},
        "crawls": lambda row: {"format_version": 2},
    }.items():
        [file] = project.data.glob(f"{name}/**/*.parquet")
        stored = pq.ParquetFile(file).read()
        pq.write_table(
            pa.Table.from_pylist([row | edit(row) for row in stored.to_pylist()], stored.schema.remove_metadata()), file
        )
    assert "sig=" in project.stored(outcome)[0]["url"] and project.sql(cited) == expected
    project.crawl()
    assert story(project) == [] and project.sql(cited) == expected


def test_a_202_is_asked_for_again_within_max_wait(server, monkeypatch):
    monkeypatch.setattr(network, "_FIRST_PAUSE", 0.01)
    waiting, url = Reply({"message": "Request processing"}, 202), f"{server.url}/rows"
    server.routes["/rows"] = in_turn(*[waiting] * 4, Reply([], 202, {"Retry-After": "0.3"}), [1])
    assert fetch(url).body == b"[1]" and server.hits()[-1].at - server.hits()[-2].at >= 0.29
    server.routes["/rows"] = waiting
    late = fetch(url, max_wait=0.1)
    assert late.fault is Fault.NOT_READY and "--max-wait" in late.error
    assert fetch(Request("POST", url)).ok
