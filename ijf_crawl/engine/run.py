"""The one driver of a crawl, an expiry, a re-parse and a fixture: make the passes, get the verdict, publish."""

import dataclasses
import logging
import time
from contextlib import ExitStack, closing
from typing import Any

from ijf_crawl.engine.completeness import Origin, Policy, Verdict, decide
from ijf_crawl.engine.evidence import Evidence
from ijf_crawl.engine.loop import Pass
from ijf_crawl.engine.model import Halt, Status
from ijf_crawl.engine.outcome import Outcome
from ijf_crawl.engine.pages import Pages
from ijf_crawl.engine.problems import Problem, grouped
from ijf_crawl.engine.responses import LiveSource, ReplaySource
from ijf_crawl.engine.workspace import Workspace
from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.call import redacted
from ijf_crawl.fetch.response import Fault
from ijf_crawl.loading.hooks import CrawlerFault
from ijf_crawl.loading.loader import Crawler, loaded
from ijf_crawl.protocol import Settings
from ijf_crawl.store.parquet import ParquetFile, Row
from ijf_crawl.store.schemas import CRAWLS, FORMAT_VERSION, utc
from ijf_crawl.text.content import to_json
from ijf_crawl.text.pool import Extractor, TextPool

log = logging.getLogger(__name__)


class ModeNotSupported(UsageError):
    """`seed` raised NotImplementedError before any request."""


@dataclasses.dataclass
class Run:
    crawler: Crawler
    settings: Settings
    workspace: Workspace
    responses: ReplaySource
    origin: Origin
    extractor: Extractor | None = None
    #: For a re-parse, the row of the crawl whose responses it reads.
    original: Row | None = None

    async def finish(self) -> Outcome:
        self._began, self._parser, checkpoint = (
            time.monotonic(),
            self.crawler.source.fingerprint(),
            self.workspace.checkpoint,
        )
        plan, policy = self.workspace.plan, Policy(self.settings, self.origin, bool(self.crawler.statement))
        with ExitStack() as stack:
            text = None if self.settings.no_text else stack.enter_context(closing(TextPool(self.extractor, checkpoint)))
            passes: list[Evidence] = []
            while True:
                pages = stack.enter_context(closing(self._new_pages(text)))
                passes.append(await self._pass(self.responses, checkpoint.walk, pages))
                verdict = decide(passes, plan, policy)
                if (
                    not (verdict.relist and self.responses.is_live)
                    or len(passes) > self.settings.max_relists
                    or plan.file
                ):
                    break
                log.info("Listing again: %s", verdict.reason)
                checkpoint.begin_pass()
                pages.close()
            if not checkpoint.fetches and any(halt.cause is Halt.MODE_UNSUPPORTED for halt in passes[-1].halts):
                checkpoint.storage.delete()
                raise ModeNotSupported(f"{verdict.reason}.")
            earlier = await self._keep_dropped_records(pages)
            if not self.responses.is_live:
                verdict = decide([*earlier, passes[-1]], plan, policy)
            elif verdict.status in (Status.INCOMPLETE, Status.FAILED):
                checkpoint.begin_pass()  # The next run lists afresh.
            if verdict.status is not Status.COMPLETE:
                checkpoint.storage.flush()
            return self._publish(passes[-1], verdict, pages)

    def _new_pages(self, text: TextPool | None) -> Pages:
        unchanged = self.responses.unchanged if isinstance(self.responses, LiveSource) else None
        return Pages(self.workspace, self.settings, text, unchanged.stored_data if unchanged else set())

    async def _pass(self, responses: ReplaySource, number: int, pages: Pages) -> Evidence:
        responses.begin_pass(number)
        with loaded(self.crawler.source) as crawler:
            return await Pass(crawler, self.settings, self.workspace.plan, responses, pages).run()

    async def _keep_dropped_records(self, pages: Pages) -> list[Evidence]:
        """Replays the earlier passes, latest first, for records that the site has dropped since."""
        replay, earlier = ReplaySource(self.workspace, self.settings, self.responses.progress), list[Evidence]()
        for number in reversed(range(self.workspace.checkpoint.walk)):
            pages.settled = frozenset(pages.rids)
            earlier.insert(0, await self._pass(replay, number, pages))
            pages.mark_partial(earlier[0].partial_records(with_gone_pages=True))
        return earlier

    def _publish(self, evidence: Evidence, verdict: Verdict, pages: Pages) -> Outcome:
        """The `crawls` row comes last, as it is what makes the crawl visible."""
        workspace, archive = self.workspace, self.workspace.archive
        problems = [*evidence.problems(), *verdict.warnings, *pages.warnings]
        row = self._row(evidence, verdict, pages, problems)
        crawls = ParquetFile(workspace.scratch / "crawls", CRAWLS)
        crawls.add(row)
        for table, file in (("fetches", workspace.fetches), ("pages", pages.file), ("crawls", crawls)):
            if file:
                archive.root.publish(file.finish(), archive.path(table, workspace.crawl_id))
        raised = [problem.kind for problem in problems if isinstance(problem.kind, CrawlerFault) and problem.is_error]
        return Outcome(archive.db, archive.s, str(workspace.plan), row, any(fault.label for fault in raised))

    def _row(self, evidence: Evidence, verdict: Verdict, pages: Pages, problems: list[Problem]) -> Row:
        workspace, plan, checkpoint = self.workspace, self.workspace.plan, self.workspace.checkpoint
        is_complete, started_at = verdict.status is Status.COMPLETE, utc(checkpoint.header["started_at"])
        original: dict[str, Any] = self.original or {}
        errors = sum(problem.is_error for problem in problems)
        partial = pages.partial | evidence.partial_records(with_gone_pages=not is_complete)
        stand_in = self.settings.stand_in and redacted(self.settings.stand_in)
        return {
            "crawl_id": workspace.crawl_id,
            "mode": plan.mode,
            "from_date": plan.from_date,
            "to_date": plan.to_date,
            "started_at": started_at,
            "finished_at": utc(checkpoint.last_fetched_at if self.origin is Origin.EXPIRED_CHECKPOINT else time.time()),
            "seconds": time.monotonic() - self._began,
            "status": str(verdict.status),
            "reason": verdict.reason,
            "completeness": verdict.completeness and str(verdict.completeness),
            "completeness_reason": verdict.completeness_reason,
            "blocked": verdict.is_blocked,
            "records": len(pages.rids),
            "expected_records": verdict.expected_records,
            "pages": pages.count,
            "text_bytes": pages.text_bytes,
            "requests": checkpoint.fetches,
            "errors": errors,
            "warnings": len(problems) - errors,
            "disallowed": sum(problem.kind is Fault.DISALLOWED for problem in problems),
            "problems": grouped(problems),
            "partial_rids": sorted(rid for rid in partial if hash(rid) in pages.rids),
            "is_whole_window": plan.is_whole_window,
            "covered_through": plan.covered_through if is_complete else None,
            "listed_at": utc(evidence.listed_at) if evidence.listed_at else original.get("listed_at", started_at),
            "proves_absence": verdict.proves_absence,
            "archive_id": original.get("archive_id", workspace.crawl_id),
            "supersedes": original.get("crawl_id") if is_complete else None,
            "parser": self._parser,
            "settings": to_json(dataclasses.asdict(self.settings) | {"stand_in": stand_in}),
            "field_types": to_json(list(self.crawler.field_types.items())),
            "pinned": to_json(plan.pinned()),
            "format_version": FORMAT_VERSION,
        }
