"""Applies today's crawler to the responses that a crawl stored, with no network."""

import json
from contextlib import closing
from datetime import date
from typing import Any

from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.outcome import Outcome, Verdict, judge
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publication import Publication, new_header
from ijf_crawl.engine.supply import Supply, seed_name
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Role
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import folder, timestamp_of
from ijf_crawl.store.storage import LocalStorage

# Choices made for the original run, without which its requests or its verdict would differ.
_CARRIED = ("render_js", "max_gone_share", "max_failed_share", "ignore_robots")


def standing(archive: Archive, first: date | None, last: date | None) -> list[Row]:
    """For each archived crawl of these days, its latest complete parse, or else the crawl itself."""
    latest: dict[str, Row] = {}
    for row in archive.crawls():
        if row["status"] == Status.COMPLETE or row["archive_id"] == row["crawl_id"]:
            latest[row["archive_id"]] = row
    return [
        row
        for row in latest.values()
        if row["requests"] and row["to_date"] >= (first or date.min) and row["from_date"] <= (last or date.max)
    ]


async def reparse(
    crawler: Crawler, overrides: dict[str, Any], archive: Archive, old: Row, progress: Progress
) -> Outcome:
    original = json.loads(old["settings"])
    settings = crawler.settings.overridden({name: original[name] for name in _CARRIED}).overridden(overrides)
    name = f"{folder('checkpoints', archive.db, archive.s)}/reparse_{old['archive_id']}"
    header = new_header(Plan(**json.loads(old["pinned"])))
    with (
        archive.root.claim(name) as scratch,
        closing(LocalStorage(scratch / "log")) as storage,
        Publication(crawler, settings, header, archive, scratch) as publication,
    ):
        checkpoint = Checkpoint(storage, "of this re-parse")
        for fetch in archive.fetches(old["archive_id"]):
            checkpoint.add(fetch)
            checkpoint.walk = max(checkpoint.walk, fetch.walk)
            if fetch.role == Role.PROBE:
                checkpoint.records[seed_name(fetch.slot)] = fetch.slot
        stored = Supply(checkpoint, archive, scratch, progress)
        findings = await publication.walk(stored, checkpoint.walk)
        earlier = await publication.keep_dropped(stored, checkpoint.walk)
        findings.listed_at = findings.listed_at or timestamp_of(old["listed_at"])
        verdict = _judge(findings, earlier, publication.plan, settings, old)
        supersedes = old["crawl_id"] if verdict.status is Status.COMPLETE else None
        columns = {"archive_id": old["archive_id"], "supersedes": supersedes, "requests": checkpoint.fetches}
        return publication.publish(findings, verdict, None, **columns)


def _judge(findings: Findings, earlier: list[Findings], plan: Plan, settings: Settings, old: Row) -> Verdict:
    for other in earlier:
        if not (other.pages_failed or other.unanswered):
            findings.tally.borrow(other.tally)
    # Whether a listing without a total held still could only be seen while it was being fetched.
    verdict = judge(findings, plan, settings, is_live=False, is_stable=old["status"] == Status.COMPLETE)
    # Nor does a page that the server's cursor skipped show now. With no error to mend, only a total can clear it.
    is_doubted = old["status"] == Status.INCOMPLETE and not old["errors"] and not findings.tally.is_verified
    return Verdict(Status.INCOMPLETE, old["reason"]) if is_doubted and verdict.status is Status.COMPLETE else verdict
