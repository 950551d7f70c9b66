"""The report of `pipe check --live`, which a user can send on.

It holds only what is listed here: counts, statuses, hosts, headings, and words from our code or the crawler's. A
message, an address or a file's name may quote a person's details, so none is copied.
"""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ijf_crawl import __version__
from ijf_crawl.authoring.sample import Sample
from ijf_crawl.engine import access
from ijf_crawl.exports.export import replacing
from ijf_crawl.fetch.preview import CUT_HEADER
from ijf_crawl.store.parquet import Row

_OF_THE_CRAWL = ("mode", "status", "completeness", "records", "expected_records", "parser_code")
_OF_A_REQUEST = ("label", "method", "host", "status", "content_type", "fault", "only_first_rows")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")


def seen(crawled: Sample) -> dict[str, Any]:
    outcome = crawled.outcome
    columns = ["label", "method", "url", "status", "headers", "error_kind"]
    requests = Counter(map(_request, crawled.archive.rows("fetches", outcome.crawl_id, columns)))
    return {name: outcome.row[name] for name in _OF_THE_CRAWL} | {
        "requests": [dict(zip(_OF_A_REQUEST, each, strict=True), count=count) for each, count in requests.items()],
        "problems": [{name: each[name] for name in ("kind", "is_error", "count")} for each in outcome.problems],
        "headings": [{name: each[name] for name in ("label", "names", "lacking")} for each in outcome.headings],
    }


def write(file: Path, sources: dict[str, dict[str, Any]], is_stand_in: bool) -> None:
    report = {
        "version": __version__,
        "checked_at": f"{datetime.now(UTC):%FT%TZ}",
        "agent_has_contact": access.has_contact(),
        "stand_in": is_stand_in,
        "sources": sources,
    }
    with replacing(file) as out:
        out.write(json.dumps(report, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")


def _request(fetch: Row) -> tuple[object, ...]:
    headers, address = json.loads(fetch["headers"] or "{}"), urlsplit(fetch["url"])
    host = address.hostname if address.scheme in ("http", "https") else None
    kind = _MEDIA_TYPE.match(headers.get("content-type", ""))
    answer = fetch["status"], kind and kind[0], fetch["error_kind"], CUT_HEADER in headers
    return fetch["label"], fetch["method"], host, *answer
