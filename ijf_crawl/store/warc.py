"""Writes archived responses as WARC, the format of web archives."""

from collections.abc import Iterable
from http.client import responses
from typing import BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from ijf_crawl.store.archive import Archive
from ijf_crawl.store.schemas import utc

# Bodies are stored with their transport coding undone, so these no longer describe them.
_TRANSPORT_HEADERS = ("content-encoding", "transfer-encoding", "content-length")


def write_warc(crawls: Iterable[tuple[Archive, str]], out: BinaryIO, compress: bool) -> None:
    writer = WARCWriter(out, gzip=compress, warc_version="1.1")
    for archive, crawl_id in crawls:
        for fetch in archive.fetches(crawl_id):
            response = fetch.response
            if response.status is None:
                continue  # No answer came. The failure is in `fetches`.
            if fetch.fetch_id in archive.purged.erased:
                continue  # Its hash is in `purges`.
            kept = [(name, value) for name, value in response.headers.items() if name not in _TRANSPORT_HEADERS]
            headers = [(name, line) for name, value in kept for line in value.split("\n")]
            status = f"{response.status} {responses.get(response.status, 'Unknown')}"
            http = StatusAndHeaders(status, [*headers, ("content-length", str(fetch.size))], "HTTP/1.1")
            facts = {
                "WARC-Date": f"{utc(response.fetched_at):%Y-%m-%dT%H:%M:%S.%fZ}",
                "IJF-Fetch-Id": fetch.fetch_id,
            }
            # An imported file or a rendered page is not what a server sent.
            is_http = response.url.startswith("http") and not response.rendered
            with archive.open_body(fetch) as body:
                record = writer.create_warc_record(
                    response.url,
                    "response" if is_http else "resource",
                    body,
                    fetch.size,
                    warc_content_type=""
                    if is_http
                    else response.headers.get("content-type", "application/octet-stream"),
                    warc_headers_dict=facts,
                    http_headers=http if is_http else None,
                )
                writer.write_record(record)
