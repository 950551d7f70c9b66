"""The one driver of a crawl, an expiry, a re-parse and a fixture: make the passes, get the verdict, publish."""

import dataclasses
import logging
from contextlib import ExitStack, closing

from ijf_crawl.engine.loop import Pass
from ijf_crawl.engine.model import Halt, Status
from ijf_crawl.engine.older_editions import with_earlier_dates
from ijf_crawl.engine.parsing.pages import Pages
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.engine.publishing.publication import Publication
from ijf_crawl.engine.recording.responses import LiveSource, ReplaySource
from ijf_crawl.engine.recording.workspace import Workspace
from ijf_crawl.engine.verdict.completeness import Origin, Policy, Verdict, decide
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.errors import UsageError
from ijf_crawl.history.passes import EarlierPass
from ijf_crawl.history.past import Past
from ijf_crawl.history.reuse import pages_of
from ijf_crawl.loading.loader import Crawler, loaded
from ijf_crawl.protocol import Settings
from ijf_crawl.store.parquet import Row
from ijf_crawl.text.documents.pool import DocumentPool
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
    #: None for a fixture, which has no history.
    past: Past | None = None

    async def finish(self) -> Outcome:
        plan, checkpoint = self.workspace.plan, self.workspace.checkpoint
        policy = Policy(self.settings, self.origin, bool(self.crawler.statement))
        publication = Publication(self.crawler, self.settings, self.workspace, self.origin, self.original)
        with ExitStack() as self._resources:
            self._text = None
            if not self.settings.no_text:
                self._text = self._resources.enter_context(closing(TextPool(self.extractor, checkpoint)))
            self._documents = self._resources.enter_context(closing(DocumentPool(not self.settings.no_text)))
            self._earlier: list[EarlierPass] = []
            replayed = await self._replay_earlier_passes()
            if isinstance(self.responses, LiveSource):
                await self._prepare_to_go_on(self.responses)
            if self._earlier and not self.original:
                self._hold_late_passes()
            if self.responses.is_live:
                checkpoint.outdate(self.workspace.reuse.outdated_fetches(checkpoint.held_passes))
            # A live run judges only the passes that it saw for itself.
            passes = [] if self.responses.is_live else replayed
            while True:
                facts, pages = await self._pass(self.responses, checkpoint.walk)
                if isinstance(self.responses, LiveSource) and self.responses.is_outdated:
                    log.info("Listing again: a listing has changed since the last run")
                else:
                    passes.append(facts)
                    verdict = decide(passes, plan, policy)
                    if not (verdict.relist and self._may_relist(len(passes))):
                        break
                    log.info("Listing again: %s", verdict.reason)
                self._set_aside(facts, pages)
                checkpoint.begin_pass()
            if not checkpoint.fetches and any(halt.cause is Halt.MODE_UNSUPPORTED for halt in facts.halts):
                checkpoint.storage.delete()
                raise ModeNotSupported(f"{verdict.reason}.")
            publication.gather(facts, pages, self._earlier)
            verdict = decide(passes, plan, policy, publication.compare(verdict, self.past))
            if publication.newer_records and verdict.status is Status.COMPLETE:
                if not self.workspace.archive.crawls(only=self.workspace.crawl_id):
                    checkpoint.storage.delete()
                raise with_earlier_dates(plan, publication.newer_records)
            self._prepare_next_run(verdict)
            return publication.publish(verdict)

    async def _replay_earlier_passes(self) -> list[PassFacts]:
        replay, passes = ReplaySource(self.workspace, self.settings, Progress()), []
        for number in range(self.workspace.checkpoint.walk):
            facts, pages = await self._pass(replay, number)
            self._set_aside(facts, pages)
            passes.append(facts)
        return passes

    async def _prepare_to_go_on(self, live: LiveSource) -> None:
        """A record that the last run left unfinished gets all its pages from this one, beneath a row that it saw."""
        checkpoint = self.workspace.checkpoint
        # Each page of a whole site is a record of its own, and a file does not change between runs.
        if not checkpoint.listings[checkpoint.walk] or self.settings.whole_site or self.workspace.plan.file:
            return
        facts, pages = await self._pass(ReplaySource(self.workspace, self.settings, Progress()), checkpoint.walk)
        begun = pages_of(facts.partial_records(with_gone_pages=False), pages.file.finish())
        if any(page["depth"] for page in begun) or any(failure.problem.is_error for failure in facts.failures):
            self._set_aside(facts, pages)
            checkpoint.begin_pass()
        else:
            live.to_confirm = {page["fetch_id"] for page in begun}

    def _hold_late_passes(self) -> None:
        """Keeps what a killed run saw out of the history if other crawls have gone past it, or it would undo events."""
        workspace, last_published = self.workspace, -1
        for row in workspace.archive.crawls(only=workspace.crawl_id):
            last_published = row["last_pass"]
            workspace.checkpoint.held_passes.update(row["held_passes"])
        workspace.checkpoint.held_passes.update(late for late in workspace.reuse.late_passes if late > last_published)

    async def _pass(self, responses: ReplaySource, number: int) -> tuple[PassFacts, Pages]:
        unchanged = self.responses.unchanged if isinstance(self.responses, LiveSource) else None
        stored_data = unchanged.stored_data if unchanged else set()
        pages = Pages(self.workspace, self.settings, number, self._text, self._documents, stored_data)
        self._resources.enter_context(closing(pages.file))
        responses.begin_pass(number)
        with loaded(self.crawler.source) as crawler:
            return await Pass(crawler, self.settings, self.workspace.plan, responses, pages).run(), pages

    def _may_relist(self, passes: int) -> bool:
        return self.responses.is_live and passes <= self.settings.max_relists and not self.workspace.plan.file

    def _set_aside(self, facts: PassFacts, pages: Pages) -> None:
        partial = facts.partial_records(with_gone_pages=True)
        self._earlier.append(EarlierPass(pages.pass_number, pages.file.finish(), partial, bool(pages.count)))
        broken = set() if self.settings.whole_site else facts.broken_records()
        self.workspace.reuse.note_pass(pages.pass_number, pages.file.path, broken)
        if facts.unanswered and isinstance(self.responses, LiveSource):
            self.responses.budget.note_stop(reached=len(facts.listings) + len(pages.rids) - len(broken))

    def _prepare_next_run(self, verdict: Verdict) -> None:
        checkpoint = self.workspace.checkpoint
        if verdict.is_wave:
            checkpoint.hold_pass()
        if self.responses.is_live and verdict.status in (Status.INCOMPLETE, Status.FAILED):
            checkpoint.begin_pass()  # The next run lists afresh.
        if verdict.status is not Status.COMPLETE:
            checkpoint.storage.flush()
