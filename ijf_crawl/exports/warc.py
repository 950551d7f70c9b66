"""Writes archived requests, redirects and responses as WARC, the format of web archives."""

import io
import uuid
from collections.abc import Iterable
from http.client import responses
from itertools import pairwise, zip_longest
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import urlsplit

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from ijf_crawl.fetch.response import turns_into_get
from ijf_crawl.protocol.secrets import shareable, without_secrets
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.schemas import utc

FETCH_ID = "IJF-Fetch-Id"

# Bodies are stored with their transport coding undone, so these no longer describe them.
_TRANSPORT_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
# Each record says where it falls short of what crossed the wire.
_OF_A_REQUEST = "Rebuilt, less credentials. Its headers were not stored, and its body only as text, cut if long."
_OF_A_REDIRECT = "Rebuilt from the stored status and addresses. Its other headers, body and time were not stored."
_OF_A_MOVE = "Only the addresses were stored, and not how one led to the other."
_OF_A_304 = "The site answered 304. The body, and headers that the site did not repeat, are those of {}."
_OF_A_RENDERING = "The page as a browser had built it, and not the bytes that the site sent."
_OF_A_COPY = "The body of another record, under an address by which a viewer can find it."
_OF_AN_IMPORT = "A file that a person supplied. It was not fetched."


class Capture(NamedTuple):
    """Where the record that stands for a response is in the file."""

    url: str
    date: str
    is_revisit: bool
    mime: str
    status: int
    digest: str
    offset: int
    length: int
    method: str
    request_body: str


class _Request(NamedTuple):
    method: str = "GET"
    body: str = ""


_GET = _Request()


def write_warc(crawls: Iterable[tuple[Archive, str]], out: BinaryIO, compress: bool) -> None:
    warc = Warc(out, compress)
    for archive, crawl_id in crawls:
        for fetch in archive.fetches(crawl_id):
            # A failure is in `fetches`, and the hash of an erased body is in `purges`.
            if fetch.response.status is not None and fetch.fetch_id not in archive.purged.erased:
                warc.add(archive, fetch)


def addresses(fetch: Fetch) -> list[str]:
    """From the one that was asked for to the one that answered, or at which a browser ended."""
    response = fetch.response
    if fetch.is_import:
        return [shareable(fetch.url)]  # Under the address that it cites, a replay would pass it off as fetched.
    asked = response.redirects or ([] if fetch.final_url == fetch.url else [fetch.url])
    return [*map(shareable, [*asked, response.url])]


class Warc:
    def __init__(self, out: BinaryIO, compress: bool, is_indexed: bool = False) -> None:
        """An indexed file keeps its `captures`, and holds once a body that is stored once."""
        self._out, self._is_indexed = out, is_indexed
        self._writer = WARCWriter(out, gzip=compress, warc_version="1.1")
        self.captures: list[Capture] = []
        self._by_hash: dict[str | None, Capture] = {}

    def add(self, archive: Archive, fetch: Fetch) -> None:
        """Raises if the body is not the one that was fetched."""
        response = fetch.response
        facts = {"WARC-Date": f"{utc(response.fetched_at):%Y-%m-%dT%H:%M:%S.%fZ}", FETCH_ID: str(fetch.fetch_id)}
        answer = facts | {"WARC-Record-ID": _new_id(), "IJF-SHA256": str(fetch.sha256)}
        request = _GET if fetch.is_import else self._add_way_there(fetch, facts, answer["WARC-Record-ID"])
        with archive.open_body(fetch) as body:
            self._add_response(addresses(fetch)[-1], fetch, body, answer, request)

    def add_copy(self, url: str, archive: Archive, fetch: Fetch, original: Capture, by_reference: bool) -> None:
        """Gives a second address to a response that is in another file."""
        facts = {"WARC-Date": original.date, FETCH_ID: str(fetch.fetch_id), "IJF-SHA256": str(fetch.sha256)}
        facts["IJF-Note"] = _OF_A_COPY
        if by_reference:
            http = _head(original.status, fetch.response.headers, fetch.size)
            record = self._writer.create_revisit_record(url, original.digest, original.url, original.date, http, facts)
            self._capture(record, original.status)
        else:
            with archive.open_body(fetch) as body:
                self._capture(self._resource(url, fetch, body, facts), 200)

    def add_own_page(self, url: str, date: str, page: bytes) -> None:
        facts = {"WARC-Date": date, "IJF-Note": "Written by ijf-crawl. It was not fetched."}
        self._capture(self._record("resource", url, page, facts, warc_content_type="text/html; charset=utf-8"), 200)

    def _add_way_there(self, fetch: Fetch, facts: dict[str, str], answer_id: str) -> _Request:
        """Gives the request that was answered, or a GET if that is not known."""
        response, hops = fetch.response, addresses(fetch)
        method: str | None = fetch.method
        body = fetch.request_body
        # Where the last redirect led is not known if a script may have gone on from there.
        statuses = response.redirect_statuses[: -1 if response.rendered else None]
        for (url, target), status in zip_longest(pairwise(hops), statuses[: len(hops) - 1]):
            redirect_id = _new_id()
            asked = facts | {"WARC-Concurrent-To": redirect_id}
            request = self._add_request(method, url, body, asked) if method else _GET
            self._add_redirect(url, target, status, facts | {"WARC-Record-ID": redirect_id}, request)
            if status is None and method not in ("GET", "HEAD"):
                method = None  # It may or may not have become a GET.
            elif method and turns_into_get(method, status):
                method, body = "GET", None
        if method and (len(hops) == 1 or not response.rendered):
            return self._add_request(method, hops[-1], body, facts | {"WARC-Concurrent-To": answer_id})
        return _GET

    def _add_request(self, method: str, url: str, text: str | None, facts: dict[str, str]) -> _Request:
        host, body = urlsplit(url).netloc, shareable(text or "").encode()
        target = url.partition(f"//{host}")[2] or "/"
        headers = [("host", host), *([("content-length", str(len(body)))] if body else [])]
        http = StatusAndHeaders(f"{method} {target} HTTP/1.1", headers, is_http_request=True)
        facts = facts | {"IJF-Note": _OF_A_REQUEST}
        self._writer.write_record(self._record("request", url, body, facts, http_headers=http))
        return _Request(method, body.decode())

    def _add_redirect(
        self, url: str, target: str, status: int | None, facts: dict[str, str], request: _Request
    ) -> None:
        if status is None:
            fields = f"redirects-to: {target}\r\n".encode()
            self._writer.write_record(self._record("metadata", url, fields, facts | {"IJF-Note": _OF_A_MOVE}))
        else:
            facts, http = facts | {"IJF-Note": _OF_A_REDIRECT}, _head(status, {"location": target}, 0)
            self._capture(self._record("response", url, b"", facts, http_headers=http), status, request)

    def _add_response(self, url: str, fetch: Fetch, body: BinaryIO, facts: dict[str, str], request: _Request) -> None:
        response, status = fetch.response, fetch.response.status or 0
        earlier = self._by_hash.get(fetch.sha256) if fetch.same_as or fetch.body_path else None
        if fetch.is_not_modified:
            facts["IJF-Note"] = _OF_A_304.format(fetch.same_as)
        if fetch.is_import or response.rendered:
            facts["IJF-Note"] = _OF_AN_IMPORT if fetch.is_import else _OF_A_RENDERING
            record = self._resource(url, fetch, body, facts)
        elif earlier:
            http = _head(304 if fetch.is_not_modified else status, response.headers, fetch.size)
            record = self._writer.create_revisit_record(url, earlier.digest, earlier.url, earlier.date, http, facts)
            if fetch.is_not_modified:
                record.rec_headers.replace_header("WARC-Profile", _NOT_MODIFIED)
        else:
            http = _head(status, response.headers, fetch.size)
            record = self._writer.create_warc_record(url, "response", body, fetch.size, "", facts, http_headers=http)
        self._capture(record, status, request)
        # A revisit names its original by address and time alone, which does not lead a viewer to a POST.
        if self._is_indexed and request.method == "GET":
            self._by_hash.setdefault(fetch.sha256, self.captures[-1])

    def _resource(self, url: str, fetch: Fetch, body: BinaryIO, facts: dict[str, str]) -> Any:
        kind = fetch.response.headers.get("content-type", "application/octet-stream").partition("\n")[0]
        return self._writer.create_warc_record(url, "resource", body, fetch.size, kind, facts)

    def _record(self, kind: str, url: str, body: bytes, facts: dict[str, str], **more: Any) -> Any:
        return self._writer.create_warc_record(url, kind, io.BytesIO(body), len(body), warc_headers_dict=facts, **more)

    def _capture(self, record: Any, status: int, request: _Request = _GET) -> None:
        offset = self._out.tell() if self._is_indexed else 0
        self._writer.write_record(record)
        if self._is_indexed:
            url, date, digest = (
                record.rec_headers[f"WARC-{name}"] for name in ("Target-URI", "Date", "Payload-Digest")
            )
            mime = ((record.http_headers or record.rec_headers)["Content-Type"] or "").partition(";")[0]
            is_revisit, length = record.rec_type == "revisit", self._out.tell() - offset
            self.captures.append(Capture(url, date, is_revisit, mime, status, digest, offset, length, *request))


def _new_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


def _head(status: int, headers: dict[str, str], size: int) -> Any:
    kept = [(name, value) for name, value in without_secrets(headers).items() if name not in _TRANSPORT_HEADERS]
    lines = [(name, shareable(line)) for name, value in kept for line in value.split("\n")]
    line = f"{status} {responses.get(status, 'Unknown')}"
    return StatusAndHeaders(line, [*lines, ("content-length", str(size))], "HTTP/1.1")
