"""Lists the responses that have no timestamp, and has the lists signed.

What is new follows from the stored stamps alone. So a run may be killed, and two at once only stamp something twice.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from ijf_crawl.custody.stamps.authority import Authority
from ijf_crawl.display import counted
from ijf_crawl.errors import IjfError
from ijf_crawl.store import stamps
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import DamagedFile
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import source_of
from ijf_crawl.store.stamps import DamagedStamp, Span, Stamp

log = logging.getLogger(__name__)

#: An evidence file carries whole lists, and this many lines are 2 MB.
LONGEST_LIST = 20_000


class _Response(NamedTuple):
    #: Its `db`, `s` and `crawl_id`.
    crawl: tuple[str, str, str]
    fetch_id: str
    sha256: str
    #: It answers for the fetches from `start` up to `end`: itself, and failures beside it, which have no hash.
    start: int
    end: int


def stamp(root: Root, authority: Authority) -> Iterator[str]:
    """Says what was signed, as each list is stored. A damaged crawl holds up no other, and is raised at the end."""
    stored, damage = stamps.paths(root), list[str]()
    previous = max(stored, default=None)
    responses = _responses(root, _unstamped(root, stored), damage)
    while batch := list(islice(responses, LONGEST_LIST)):
        listed = stamps.hash_list((each.fetch_id, each.sha256) for each in batch)
        token = authority.sign(listed)
        previous = stamps.write(root, Stamp(listed, token.content, _spans(batch), previous), token.signed_at)
        yield f"Stamped {counted(len(batch), 'response')} at {token.signed_at:%F %T} UTC, by {token.signer}."
    if damage:
        raise IjfError("\n  ".join(["Some responses cannot be read, and so have no timestamp.", *damage]))


def _unstamped(root: Root, stored: list[str]) -> Iterator[Span]:
    stamped: defaultdict[tuple[str, str, str], list[Span]] = defaultdict(list)
    for path in stored:
        try:
            for span in stamps.spans(root, path):
                stamped[span.db, span.s, span.crawl_id].append(span)
        except DamagedStamp:
            log.warning("%s is damaged, so its responses are stamped again. A backup has their earlier date.", path)
    for db, s in sorted({source_of(path) for path in root.fingerprints("crawls")}):
        # A re-parse has no responses of its own. A crawl that is resumed adds to the end of its own.
        for crawl in (each for each in Archive(root, db, s).crawls() if each["archive_id"] == each["crawl_id"]):
            key, start = (db, s, crawl["crawl_id"]), 0
            for span in [*sorted(stamped[key]), Span(*key, crawl["requests"], crawl["requests"])]:
                if start < span.start:
                    yield Span(*key, start, span.start)
                start = max(start, span.end)


def _responses(root: Root, spans: Iterator[Span], damage: list[str]) -> Iterator[_Response]:
    for span in spans:
        try:
            yield from _responses_in(Archive(root, span.db, span.s), span)
        except IjfError as error:
            damage.append(str(error))


def _responses_in(archive: Archive, span: Span) -> Iterator[_Response]:
    rows = islice(archive.rows("fetches", span.crawl_id, ["fetch_id", "sha256"]), span.start, span.end)
    latest: _Response | None = None
    number = span.start - 1
    for number, row in enumerate(rows, span.start):
        if row.get("fetch_id") != f"{span.crawl_id}/{number}" or "sha256" not in row:
            raise DamagedFile(archive.path("fetches", span.crawl_id), f"fetch {number} is not in its place")
        if row["sha256"]:
            if latest:
                yield latest
            start = latest.end if latest else span.start
            latest = _Response(span[:3], row["fetch_id"], row["sha256"], start, number + 1)
    if latest:
        yield latest._replace(end=number + 1)


def _spans(batch: list[_Response]) -> list[Span]:
    runs = (list(run) for _, run in groupby(batch, key=lambda each: each.crawl))
    return [Span(*run[0].crawl, run[0].start, run[-1].end) for run in runs]
