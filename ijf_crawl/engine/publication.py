"""The files of one crawl while it runs, and their publication: `fetches`, `pages`, and `crawls` last."""

import dataclasses
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.outcome import Outcome, Verdict
from ijf_crawl.engine.pages import Pages
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.supply import Supply
from ijf_crawl.engine.walk import Walk
from ijf_crawl.fetch.call import redacted
from ijf_crawl.fetch.response import Fault
from ijf_crawl.loading.loader import Crawler, loaded
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.parquet import ParquetFile, Row
from ijf_crawl.store.schemas import CRAWLS, FORMAT_VERSION, utc
from ijf_crawl.text.content import to_json
from ijf_crawl.text.pool import Extractor, TextPool


def new_header(plan: Plan) -> dict[str, Any]:
    now = time.time()
    crawl_id = f"{utc(now):%Y%m%dT%H%M%S}-{os.urandom(4).hex()}"
    return {"crawl_id": crawl_id, "started_at": now, "plan": plan.pinned()}


class Publication(ExitStack):
    def __init__(
        self,
        crawler: Crawler,
        settings: Settings,
        header: dict[str, Any],
        archive: Archive,
        scratch: Path,
        extractor: Extractor | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        super().__init__()
        self.plan, self.crawl_id = Plan(**header["plan"]), header["crawl_id"]
        self.stored_data: set[str] = set()
        self._crawler, self._settings, self._header = crawler, settings, header
        self._archive, self._scratch = archive, scratch
        self._parser = crawler.source.fingerprint()
        self._began = time.monotonic()
        self._text = None if settings.no_text else TextPool(extractor, checkpoint)
        self._pages: Pages | None = None
        self._partial: set[str] = set()
        if self._text:
            self.callback(self._text.close)
        self.callback(self._close_pages)

    async def walk(self, supply: Supply, number: int) -> Findings:
        """Walks the site. Its pages replace those of any earlier call."""
        self._close_pages()
        path = self._scratch / "pages"
        self._pages = Pages(path, self._crawler.source, self.crawl_id, self._text, self.stored_data)
        return await self._walk(supply, number, self._pages)

    async def keep_dropped(self, stored: Supply, number: int) -> list[Findings]:
        """Replays the walks before `number` for records that the site has dropped since."""
        assert self._pages
        found = []
        for earlier in reversed(range(number)):
            self._pages.settled = frozenset(self._pages.rids)
            found.append(findings := await self._walk(stored, earlier, self._pages))
            lacking = findings.partial | findings.partial_by_gone
            self._partial.update(rid for rid in lacking if hash(rid) not in self._pages.settled)
        return found

    def publish(self, findings: Findings, verdict: Verdict, fetches: ParquetFile | None, **columns: Any) -> Outcome:
        assert self._pages
        row = self._row(findings, verdict, self._pages) | columns
        crawls = ParquetFile(self._scratch / "crawls", CRAWLS)
        crawls.add(row)
        for table, file in (("fetches", fetches), ("pages", self._pages.file), ("crawls", crawls)):
            if file:
                self._archive.root.publish(file.finish(), self._archive.path(table, self.crawl_id))
        return Outcome(self._archive.db, self._archive.s, str(self.plan), row)

    async def _walk(self, supply: Supply, number: int, pages: Pages) -> Findings:
        with loaded(self._crawler.source) as crawler:
            return await Walk(crawler, self._settings, self.plan, supply, pages, number).run()

    def _close_pages(self) -> None:
        if self._pages:
            self._pages.file.close()

    def _row(self, findings: Findings, verdict: Verdict, pages: Pages) -> Row:
        plan, tally, crawler = self.plan, findings.tally, self._crawler
        is_complete = verdict.status is Status.COMPLETE
        is_verified = is_complete and tally.is_verified and not plan.first
        problems = [*findings.problems.all(), *pages.problems.all()]
        errors = sum(problem.count for problem in problems if problem.is_error)
        partial = self._partial | findings.partial | (set() if is_complete else findings.partial_by_gone)
        stand_in = self._settings.stand_in and redacted(self._settings.stand_in)
        # A crawler with a STATEMENT may leave out on purpose what it has already seen.
        saw_everything = tally.accounts_for_all and not (errors or findings.pages_gone or crawler.statement)
        return {
            "crawl_id": self.crawl_id,
            "mode": plan.mode,
            "from_date": plan.from_date,
            "to_date": plan.to_date,
            "started_at": utc(self._header["started_at"]),
            "finished_at": utc(time.time()),
            "seconds": time.monotonic() - self._began,
            "status": str(verdict.status),
            "reason": verdict.reason,
            "completeness": "verified" if is_verified else "assumed" if is_complete else None,
            "blocked": findings.blocked,
            "records": len(pages.rids),
            "expected_records": None if plan.first else tally.expected,
            "pages": pages.count,
            "text_bytes": pages.text_bytes,
            "errors": errors,
            "warnings": sum(problem.count for problem in problems) - errors,
            "disallowed": sum(problem.count for problem in problems if problem.kind == Fault.DISALLOWED),
            "problems": [dataclasses.asdict(problem) for problem in problems],
            "partial_rids": sorted(rid for rid in partial if hash(rid) in pages.rids),
            "is_whole_window": plan.is_whole_window,
            "covered_through": plan.covered_through if is_complete else None,
            "listed_at": utc(findings.listed_at or self._header["started_at"]),
            "proves_absence": is_verified and plan.is_whole_window and saw_everything,
            "archive_id": self.crawl_id,
            "supersedes": None,
            "parser": self._parser,
            "settings": to_json(dataclasses.asdict(self._settings) | {"stand_in": stand_in}),
            "field_types": to_json(list(crawler.field_types.items())),
            "pinned": to_json(plan.pinned()),
            "format_version": FORMAT_VERSION,
        }
