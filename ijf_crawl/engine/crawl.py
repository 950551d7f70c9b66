"""A live crawl: resume its checkpoint or begin one, run it, and see to checkpoints that were abandoned."""

import dataclasses
import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa
from aiohttp.abc import AbstractResolver

from ijf_crawl.engine.imported_files import require_tables, with_tables
from ijf_crawl.engine.model import Status
from ijf_crawl.engine.older_editions import refuse_earlier_bytes
from ijf_crawl.engine.plan import Plan, packed
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.engine.recording.responses import LiveSource, ReplaySource
from ijf_crawl.engine.recording.workspace import Workspace, resumable
from ijf_crawl.engine.run import Run
from ijf_crawl.engine.verdict.completeness import Origin
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.http import HttpFetcher
from ijf_crawl.fetch.network import Network
from ijf_crawl.fetch.parts import clear
from ijf_crawl.fetch.response import Fetcher
from ijf_crawl.history.moments import USUAL_DIFFERENCE
from ijf_crawl.history.past import Past
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import rewrite
from ijf_crawl.store.erasure import erased_line
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.root import AlreadyRunning
from ijf_crawl.store.schemas import PARTS, folder, timestamp_of, utc
from ijf_crawl.store.storage import CheckpointStorage
from ijf_crawl.text.pool import Extractor

log = logging.getLogger(__name__)

#: A checkpoint that is idle for this long is archived, and its crawl starts anew.
EXPIRY_SECONDS = 7 * 86400
#: After a longer pause, stored listings no longer fit those to come, and sessions have lapsed.
STALE_SECONDS = 600


@dataclass
class Parts:
    """What a program may supply in place of the engine's own."""

    #: Makes one HTTP exchange. Robots, the rate limit, redirects and retries stay the engine's.
    fetcher: Fetcher | None = None
    extractor: Extractor | None = None
    checkpoint: CheckpointStorage | None = None
    resolver: AbstractResolver | None = None
    progress: Progress = field(default_factory=Progress)
    #: The engine's own fetcher, which is made where none is supplied.
    http: type[HttpFetcher] = HttpFetcher


class Crawl:
    def __init__(
        self, crawler: Crawler, settings: Settings, archive: Archive, parts: Parts, past: Past | None = None
    ) -> None:
        self._crawler, self._settings, self._parts, self._past = crawler, settings, parts, past
        self._archive = archive
        self._folder = folder("checkpoints", crawler.source.db, crawler.source.s)

    async def run(self, plan: Plan, query: Callable[[str], pa.Table], files: Sequence[Path] = ()) -> Outcome:
        await self._archive_expired()
        archive, name = self._archive, f"{self._folder}/{plan.key}"
        if files:
            # After a failure the same bytes may come under a better name or address, which a resume would ignore.
            how = repr((plan.file, plan.url, require_tables(self._crawler)))
            name += f"_{hashlib.sha256(how.encode(errors='replace')).hexdigest()[:8]}"
        with resumable(archive, name, self._settings.fresh, self._parts.checkpoint) as workspace:
            if plan.as_of or workspace.checkpoint.last_fetched_at <= time.time() + USUAL_DIFFERENCE.total_seconds():
                return await self._begin_or_resume(workspace, name, plan, query, files)
            # A crawl's responses are ordered by their times, so newer ones would pass for the older.
            log.warning("The unfinished crawl is dated later than this machine's clock, so a new one begins.")
            await self._publish_abandoned(workspace)
            workspace.checkpoint.storage.delete()
        return await self.run(plan, query, files)

    async def _begin_or_resume(
        self, workspace: Workspace, name: str, plan: Plan, query: Callable[[str], pa.Table], files: Sequence[Path]
    ) -> Outcome:
        archive, checkpoint = self._archive, workspace.checkpoint
        if not checkpoint.header:
            rows = packed(query(self._crawler.statement)) if self._crawler.statement else None
            plan = dataclasses.replace(plan, rows=rows)
            if files:
                plan = with_tables(self._crawler, plan, files)
                if not plan.as_of and self._settings.snapshot:
                    refuse_earlier_bytes(archive, plan, files)
            workspace.begin(plan)
        elif (published := archive.crawls(only=workspace.crawl_id)) and published[0]["status"] == Status.COMPLETE:
            checkpoint.storage.delete()  # The last run was killed just before it could do this.
            return Outcome(archive.db, archive.s, str(workspace.plan), published[0])
        else:
            log.info("Resuming with %s responses from the checkpoint", f"{checkpoint.fetches:,}")
            self._prepare_resume(workspace, name)
        clear(archive.root.home / PARTS, EXPIRY_SECONDS)
        if self._settings.fresh and not files:
            clear(archive.root.home / folder(PARTS, archive.db, archive.s))
        outcome = await self._run_live(workspace, files)
        if outcome.is_complete or workspace.withheld.has_erased:
            workspace.parts.remove_used()
        if outcome.is_complete:
            checkpoint.storage.delete()
        elif workspace.withheld.has_erased:
            rewrite(archive.root, name, workspace.scratch / "draft", partial(erased_line, purged=archive.purged))
        return outcome

    def _prepare_resume(self, workspace: Workspace, name: str) -> None:
        """Lists afresh unless the stored listings can be trusted to fit the pages that are still to come."""
        checkpoint, plan, archive = workspace.checkpoint, workspace.plan, self._archive
        others, started_at = self._note_other_crawls(workspace), checkpoint.header["started_at"]
        if plan.as_of:
            return  # A dated file has its own place in the history, however long the break was.
        last_writes = [timestamp_of(row["finished_at"]) for row in others]
        last_writes += [at for other, at in archive.root.checkpoints(self._folder).items() if other != name]
        # A pass has one place in the history, so it must not span a break in which other crawls may have seen edits.
        has_history = max(last_writes, default=0) > started_at or any(
            self._settings.snapshot or (row["from_date"] <= plan.to_date and plan.from_date <= row["to_date"])
            for row in others
        )
        has_history &= not self._settings.whole_site  # Each of its records is one page.
        is_stale = time.time() - checkpoint.last_fetched_at > STALE_SECONDS
        if checkpoint.listings[checkpoint.walk] and (is_stale or has_history or self._settings.server_state):
            checkpoint.begin_pass()

    def _note_other_crawls(self, workspace: Workspace) -> list[Row]:
        """Gives the source's other crawls, and notes what those that ended since this one began saw."""
        others = [row for row in self._archive.crawls() if row["archive_id"] == row["crawl_id"] != workspace.crawl_id]
        started_at = utc(workspace.checkpoint.header["started_at"])
        workspace.reuse.note_other_crawls(self._archive, [row for row in others if row["finished_at"] > started_at])
        return others

    async def _run_live(self, workspace: Workspace, files: Sequence[Path]) -> Outcome:
        settings, parts = self._settings, self._parts
        async with AsyncExitStack() as stack:
            if not settings.stand_in and (serve := getattr(self._crawler.module, "stand_in", None)):
                settings = dataclasses.replace(settings, stand_in=stack.enter_context(serve()))
            network = Network(settings, workspace.scratch, parts.fetcher, parts.resolver, parts.http)
            stack.push_async_callback(network.close)
            live = LiveSource(workspace, settings, parts.progress, network, files)
            return await self._finish(workspace, live, Origin.LIVE)

    async def _finish(self, workspace: Workspace, responses: ReplaySource, origin: Origin) -> Outcome:
        extractor = self._parts.extractor
        return await Run(
            self._crawler, self._settings, workspace, responses, origin, extractor, past=self._past
        ).finish()

    async def _archive_expired(self) -> None:
        """Stores what abandoned crawls of this source had fetched, and removes their checkpoints."""
        for name, written_at in self._archive.root.checkpoints(self._folder).items():
            if time.time() - written_at > EXPIRY_SECONDS:
                try:
                    with resumable(self._archive, name) as workspace:
                        await self._publish_abandoned(workspace)
                        workspace.checkpoint.storage.delete()
                except AlreadyRunning:
                    continue  # Another run is seeing to it.
                except IjfError as error:
                    log.warning("An expired checkpoint was left in place. %s", error)

    async def _publish_abandoned(self, workspace: Workspace) -> None:
        fetches, origin = workspace.checkpoint.fetches, Origin.EXPIRED_CHECKPOINT
        if fetches and all(row["requests"] < fetches for row in self._archive.crawls(only=workspace.crawl_id)):
            self._note_other_crawls(workspace)
            replay = ReplaySource(workspace, self._settings, Progress())
            await self._finish(workspace, replay, origin)
