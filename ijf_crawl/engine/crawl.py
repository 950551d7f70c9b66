"""A crawl from claim to publication: resume its checkpoint, walk until it is judged, and store it."""

import dataclasses
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from aiohttp.abc import AbstractResolver

from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.outcome import Outcome, Verdict, judge
from ijf_crawl.engine.plan import Plan, packed
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publication import Publication, new_header
from ijf_crawl.engine.supply import LiveSupply, Supply
from ijf_crawl.engine.unchanged import Unchanged
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.fetch.network import Network
from ijf_crawl.fetch.response import Fetcher
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import ParquetFile
from ijf_crawl.store.root import AlreadyRunning, Root
from ijf_crawl.store.schemas import FETCHES, folder, utc
from ijf_crawl.store.storage import CheckpointStorage
from ijf_crawl.text.pool import Extractor

log = logging.getLogger(__name__)

#: A checkpoint that is idle for this long is archived, and its crawl starts anew.
EXPIRY_SECONDS = 7 * 86400
#: After a longer pause, stored listings no longer fit those to come, and sessions have lapsed.
STALE_SECONDS = 600


class ModeNotSupported(UsageError):
    """`seed` raised NotImplementedError before any request."""


@dataclass
class Parts:
    """What a program may supply in place of the engine's own."""

    #: Makes one HTTP exchange. Robots, the rate limit, redirects and retries stay the engine's.
    fetcher: Fetcher | None = None
    extractor: Extractor | None = None
    checkpoint: CheckpointStorage | None = None
    resolver: AbstractResolver | None = None
    progress: Progress = field(default_factory=Progress)


class Crawl:
    def __init__(self, crawler: Crawler, settings: Settings, root: Root, parts: Parts) -> None:
        self._crawler, self._settings, self._root, self._parts = crawler, settings, root, parts
        self._archive = Archive(root, crawler.source.db, crawler.source.s)
        self._folder = folder("checkpoints", crawler.source.db, crawler.source.s)

    async def run(self, plan: Plan, query: Callable[[str], pa.Table], file: Path | None = None) -> Outcome:
        await self._archive_expired()
        with self._opened(f"{self._folder}/{plan.key}", self._settings.fresh, self._parts.checkpoint) as opened:
            checkpoint = opened.checkpoint
            if not checkpoint.header:
                if self._crawler.statement:
                    plan = dataclasses.replace(plan, rows=packed(query(self._crawler.statement)))
                checkpoint.begin(new_header(plan))
            elif finished := self._finished(checkpoint):
                checkpoint.storage.delete()  # The last run was killed just before it could.
                return finished
            else:
                log.info("Resuming with %s responses from the checkpoint", f"{checkpoint.fetches:,}")
            outcome = await self._crawl(opened, file)
            if outcome.is_complete:
                checkpoint.storage.delete()
            return outcome

    async def _crawl(self, opened: "_Opened", file: Path | None) -> Outcome:
        checkpoint, scratch, parts, settings = opened.checkpoint, opened.scratch, self._parts, self._settings
        with self._publication(opened) as publication:
            if serve := getattr(self._crawler.module, "stand_in", None):
                settings = dataclasses.replace(
                    settings, stand_in=settings.stand_in or publication.enter_context(serve())
                )
            unchanged = Unchanged(self._archive, publication.plan) if settings.conditional else None
            publication.stored_data = unchanged.stored_data if unchanged else set()
            stored = Supply(checkpoint, self._archive, scratch, parts.progress)
            network = Network(settings, scratch, parts.fetcher, parts.resolver)
            try:
                live = LiveSupply(stored, settings, network, opened.archive_fetch, unchanged, file)
                findings, verdict = await self._walk_until_judged(publication, live)
            finally:
                await network.close()
            if findings.is_mode_unsupported and not checkpoint.fetches:
                checkpoint.storage.delete()
                raise ModeNotSupported(f"{verdict.reason}.")
            await publication.keep_dropped(stored, checkpoint.walk)
            if verdict.status is not Status.COMPLETE:
                if verdict.status is not Status.STOPPED:
                    checkpoint.note({"kind": "walk"})  # The next run lists afresh.
                checkpoint.storage.flush()
            return publication.publish(findings, verdict, opened.fetches, requests=checkpoint.fetches)

    async def _walk_until_judged(self, publication: Publication, live: LiveSupply) -> tuple[Findings, Verdict]:
        checkpoint, settings = live.checkpoint, self._settings
        is_resumed = checkpoint.listings[checkpoint.walk] > 0
        is_stale = is_resumed and time.time() - checkpoint.last_fetched_at > STALE_SECONDS
        if is_stale or (is_resumed and settings.server_state):
            checkpoint.note({"kind": "walk"})
        earlier: Findings | None = None
        relists = 0
        while True:
            live.begin_walk()
            findings = await publication.walk(live, checkpoint.walk)
            is_stable = earlier is not None and findings.tally.seen <= earlier.tally.seen
            if earlier:
                findings.tally.borrow(earlier.tally)
            verdict = judge(findings, publication.plan, settings, True, is_stable)
            if not verdict.list_again or relists == settings.max_relists or publication.plan.file:
                return findings, verdict
            log.info("Listing again: %s", verdict.reason)
            checkpoint.note({"kind": "walk"})
            earlier, relists = findings, relists + 1

    def _finished(self, checkpoint: Checkpoint) -> Outcome | None:
        for row in self._archive.crawls(only=checkpoint.header["crawl_id"]):
            if row["status"] == Status.COMPLETE:
                return Outcome(self._archive.db, self._archive.s, str(Plan(**checkpoint.header["plan"])), row)
        return None

    async def _archive_expired(self) -> None:
        """Stores what abandoned crawls of this source had fetched, and removes their checkpoints."""
        for name, written_at in self._root.checkpoints(self._folder).items():
            if time.time() - written_at > EXPIRY_SECONDS:
                try:
                    with self._opened(name) as opened:
                        await self._abandon(opened)
                except AlreadyRunning:
                    continue  # Another run is seeing to it.
                except IjfError as error:
                    log.warning("An expired checkpoint was left in place. %s", error)

    async def _abandon(self, opened: "_Opened") -> None:
        checkpoint = opened.checkpoint
        if checkpoint.fetches:
            published = self._archive.crawls(only=checkpoint.header["crawl_id"])
            if not published or published[0]["requests"] < checkpoint.fetches:
                with self._publication(opened) as publication:
                    stored = Supply(checkpoint, self._archive, opened.scratch, Progress())
                    findings = await publication.walk(stored, checkpoint.walk)
                    await publication.keep_dropped(stored, checkpoint.walk)
                    verdict = Verdict(Status.INCOMPLETE, "it was interrupted, and its checkpoint expired")
                    ended = {"requests": checkpoint.fetches, "finished_at": utc(checkpoint.last_fetched_at)}
                    publication.publish(findings, verdict, opened.fetches, **ended)
        checkpoint.storage.delete()

    def _publication(self, opened: "_Opened") -> Publication:
        checkpoint, extractor = opened.checkpoint, self._parts.extractor
        return Publication(
            self._crawler, self._settings, checkpoint.header, self._archive, opened.scratch, extractor, checkpoint
        )

    @contextmanager
    def _opened(self, name: str, fresh: bool = False, storage: CheckpointStorage | None = None) -> Iterator["_Opened"]:
        with ExitStack() as stack:
            scratch = stack.enter_context(self._root.claim(name))
            storage = stack.enter_context(closing(storage or self._root.checkpoint_storage(name)))
            if fresh:
                storage.delete()
            fetches = stack.enter_context(closing(ParquetFile(scratch / "fetches", FETCHES)))
            opened = _Opened(Checkpoint(storage, f"{self._root.uri}/{name}"), fetches, scratch)
            if storage.exists():
                opened.checkpoint.load(opened.archive_fetch)
            yield opened


@dataclass
class _Opened:
    """A checkpoint that this run holds. `fetches` is the whole log again, so it only grows."""

    checkpoint: Checkpoint
    fetches: ParquetFile
    scratch: Path

    def archive_fetch(self, fetch: Fetch) -> None:
        self.fetches.add(fetch.row(self.checkpoint.header["crawl_id"]), len(fetch.response.body))
