"""One pass over a site: fetch, read, record what happened and queue what is beneath, until the listings end."""

import asyncio
import logging
from collections import deque

from ijf_crawl.engine.access import download_advice
from ijf_crawl.engine.frontier import Frontier
from ijf_crawl.engine.model import (
    CursorLost,
    Failed,
    Halt,
    Halted,
    ListingRead,
    Loss,
    ResultKind,
    Results,
    Task,
    Unanswered,
)
from ijf_crawl.engine.paging.cursors import CursorWatch
from ijf_crawl.engine.paging.pagination import Pagination
from ijf_crawl.engine.parsing.pages import Pages
from ijf_crawl.engine.parsing.reader import ParsedResponse, Reader
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.problems import Notice, Problem
from ijf_crawl.engine.recording.responses import ReplaySource
from ijf_crawl.engine.verdict import failures
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.fetch.response import Fault, FetchError
from ijf_crawl.loading.hooks import CrawlerError, Hooks
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Blocked, Rejected, SessionExpired, Settings
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.store.fetch import Fetch, Role

log = logging.getLogger(__name__)

#: How often a response that the crawler rejects is fetched again.
REJECTED_RETRIES = 3
_MOST_EXPIRED_IN_A_ROW = 5


class Pass:
    def __init__(self, crawler: Crawler, settings: Settings, plan: Plan, responses: ReplaySource, pages: Pages) -> None:
        self._crawler, self._settings, self._plan = crawler, settings, plan
        self._responses, self._pages, self._facts = responses, pages, PassFacts()
        self._hooks = Hooks(crawler, settings, offline=not responses.is_live)
        if responses.withheld.purged.uids:
            self._hooks.is_purged = responses.withheld.purged.has
        self._frontier = Frontier(self._work, settings.concurrency, settings.breadth_first)
        self._cursors = CursorWatch(responses, settings.server_state)
        self._followed: set[int] = set()
        self._turns: dict[int, tuple[asyncio.Event | None, asyncio.Event]] = {}
        self._primers: list[Task] = []
        self._renewing = asyncio.Lock()
        self._expired_in_a_row = self._listings_without_new_records = 0
        self._stored_at_last_listing = (0, 0)

    async def run(self) -> PassFacts:
        facts, hooks = self._facts, self._hooks
        try:
            self._pagination = pagination = Pagination(hooks, self._settings, self._plan, facts)
            self._reader = Reader(
                hooks,
                pagination.scheduler,
                self._settings,
                self._pages,
                facts,
                file_of=self._responses.file_of,
                is_in_bounds=pagination.is_in_bounds,
                follow=self._follow,
                withheld=self._responses.withheld,
                progress=self._responses.progress,
            )
            while not facts.has_ended_early and (seeds := await pagination.next_seeds()) is not None:
                self._start(seeds)
                await self._frontier.drain()
            facts.unpublished_days = pagination.scheduler.unpublished_days
        except CrawlerError as error:
            facts.notices.append(Problem(error.kind, str(error)))
            if isinstance(error.__cause__, NotImplementedError):
                advice = str(error.__cause__).rstrip(".") or "use another mode"
                reason = f"{self._crawler.source} does not support {self._plan.mode.upper()} mode: {advice}"
                if self._crawler.settings.download:
                    reason += f". {download_advice(self._crawler).rstrip('.')}"
                facts.record(Halted(Halt.MODE_UNSUPPORTED, reason))
            else:
                facts.record(Halted(Halt.SEED_RAISED, "seed raised an exception"))
        await self._pages.end_pass()
        vars(self).clear()  # Its parts refer back to it, so its memory would otherwise wait for the collector.
        return facts

    def _start(self, seeds: list[Task]) -> None:
        # Without a marked primer, the first request is the one that opened the session.
        self._primers = [seed for seed in seeds if seed.role is Role.PRIME] or self._primers or seeds[:1]
        turn = None
        for seed in seeds:
            # Seeds are fetched together but read in order, so that indexes and globals are repeatable.
            self._turns[id(self._enqueue(seed))] = turn, (turn := asyncio.Event())

    def _follow(self, task: Task) -> None:
        is_servers_cursor = task.role is Role.LISTING and task.lineage and task.lineage[0] == task.call.key
        # A page is followed once for each record, so that two records that share it both get it.
        identity = hash((task.call.key, str(task.edge.label), str(task.edge.p_rid) if task.role is Role.PAGE else ""))
        if is_servers_cursor or not (identity in self._followed or task.is_beneath_itself()):
            self._enqueue(task)
            if task.role is not Role.PRIME:
                self._followed.add(identity)

    def _enqueue(self, task: Task) -> Task:
        task = self._pagination.placed(task)
        self._facts.pages_asked += task.role is Role.PAGE or task.role is Role.PROBE
        self._frontier.add(task)
        return task

    async def _work(self, task: Task) -> None:
        is_purged = task.role is Role.PROBE and self._responses.withheld.owner(task)
        fetch = None if is_purged else await self._responses.get(task)
        previous_seed_is_read, this_is_read = self._turns.pop(id(task), (None, None))
        if previous_seed_is_read:
            await previous_seed_is_read.wait()
        if is_purged:
            itself = Results([(hash(task.record), ResultKind.SAVED)])
            self._pagination.after_reading(task, task.call.url, ParsedResponse(None, itself))
        else:
            await self._use(task, fetch)
        if this_is_read:
            this_is_read.set()

    async def _use(self, task: Task, fetch: Fetch | None, retries: int = REJECTED_RETRIES) -> None:
        if fetch is None:
            return self._unanswered(task)
        response = fetch.response
        if response.fault is Fault.DISALLOWED and task.edge.if_disallowed:
            edge, call = self._hooks.allowed_route(task.edge, task.call)
            other = task._replace(edge=edge, call=call)
            return await self._use(other, await self._responses.get(other))
        if response.is_gone and task.role is Role.PROBE:
            return self._pagination.pass_over(task)  # Ids have gaps.
        if response.is_gone and self._pagination.is_past_the_end(task):
            return self._facts.record(
                ListingRead(task.query, None, Results(), fetch.url, is_gone=not self._settings.expect_404)
            )
        if not (response.ok or (self._settings.parse_errors and task.role is Role.PAGE and not response.fault)):
            return self._fail(task, failures.bad_response(task, fetch, self._settings))
        try:
            reading = await self._reader.read(task, fetch)
        except Rejected as rejection:
            self._responses.reject(fetch)
            return await self._retry(task, fetch, rejection, retries)
        except (CrawlerError, FetchError) as error:
            self._responses.reject(fetch)
            kind = error.kind if isinstance(error, CrawlerError) else error.fault
            return self._fail(task, failures.failure(task, fetch, kind, str(error)))
        if task.is_tentative and reading.errors and len(reading.errors) == len(reading.results):
            return self._fail(task, failures.failure(task, fetch, reading.errors[0].kind, str(reading.errors[0])))
        self._record_errors(task, fetch, reading)
        return self._go_on(task, fetch, reading)

    def _go_on(self, task: Task, fetch: Fetch, reading: ParsedResponse) -> None:
        facts, fetched_at = self._facts, fetch.response.fetched_at
        for listing in self._pagination.after_reading(task, fetch.url, reading):
            self._follow(listing)
        if task.role is Role.PRIME:
            facts.forms_led_on[str(task.edge.label)].add(reading.has_edges)
        elif task.role is not Role.LISTING:
            self._expired_in_a_row = 0
        if task.gives_results or task.is_unmarked_listing:
            self._watch_for_circles(reading)
        if task.gives_results:
            facts.listed_at = min(facts.listed_at or fetched_at, fetched_at)
            self._responses.progress.expected = self._pagination.expected_records
            if task.role is Role.PROBE and len(reading.results) == 1 and hash(task.record) in reading.results.saved:
                self._responses.keep(fetch)
            elif lost := self._cursors.check(task, fetch, reading, self._pagination.scheduler.total is not None):
                facts.record(lost)

    def _watch_for_circles(self, reading: ParsedResponse) -> None:
        """Links that carry a token make old rows look new. The records that they lead to show that they are not."""
        (pages, records), now = self._stored_at_last_listing, (self._pages.count, len(self._pages.rids))
        if now[1] > records or reading.results.saved:
            self._listings_without_new_records = 0
        elif now[0] > pages:
            self._listings_without_new_records += 1
            self._pagination.has_stalled(self._listings_without_new_records)
        self._stored_at_last_listing = now

    def _record_errors(self, task: Task, fetch: Fetch, reading: ParsedResponse) -> None:
        """Each section on which the crawler raised counts as one failed page."""
        broken = [(error, Loss.PAGE) for error in reading.errors]
        if reading.cut_short_by:
            broken.append((reading.cut_short_by, Loss.RESULTS if task.gives_results else Loss.PAGE))
        for error, loss in broken:
            self._record_failure(failures.failure(task, fetch, error.kind, str(error), loss))
        if broken:
            self._responses.reject(fetch)
            self._facts.pages_asked += len(broken) - (task.role is not Role.LISTING)
        elif not fetch.response.ok:
            self._record_failure(failures.bad_response(task, fetch, self._settings))

    def _fail(self, task: Task, failed: Failed) -> None:
        self._record_failure(failed)
        self._pagination.pass_over(task)

    def _record_failure(self, failed: Failed) -> None:
        log.debug("%s at %s: %s", failed.problem.kind, failed.problem.url, failed.problem.message)
        self._facts.record(failed)
        self._responses.progress.errors += failed.problem.is_error
        if failed.problem.kind is Fault.BLOCKED:
            self._responses.halt()

    def _unanswered(self, task: Task) -> None:
        if task.is_tentative and not self._responses.is_live:
            self._pagination.pass_over(task)  # The recording ended at the short page.
            return
        self._facts.record(Unanswered(task.role, task.record))
        if not self._responses.is_live:
            self._facts.notices.append(Problem(Notice.NOT_ARCHIVED, "", redacted(task.call.url)))

    async def _retry(self, task: Task, fetch: Fetch, rejection: Rejected, retries: int) -> None:
        has_expired, is_live = isinstance(rejection, SessionExpired), self._responses.is_live
        if isinstance(rejection, Blocked):
            self._fail(task, failures.failure(task, fetch, Fault.BLOCKED, str(rejection)))
        elif has_expired and self._settings.server_state and is_live and not task.is_tentative:
            self._facts.record(CursorLost(f"the session expired ({rejection})", task.record))
        elif not (retries and is_live):
            self._fail(task, failures.failure(task, fetch, Notice.REJECTED, f"{self._crawler.source}: {rejection}"))
            self._expired_in_a_row += has_expired
            if self._expired_in_a_row >= _MOST_EXPIRED_IN_A_ROW:
                self._responses.halt()
                self._facts.record(Halted(Halt.SESSION_LOST, "the session cannot be renewed"))
        else:
            async with self._renewing:
                if has_expired:
                    self._frontier.concurrency = 1  # Other workers would use up the new session.
                    await self._renew_session()
                again = await self._responses.fetch_again(task)
            await self._use(task, again, retries - 1)

    async def _renew_session(self) -> None:
        """Sends the priming requests again, reading each so that a login can pick up its new token."""
        queue = deque(self._primers)
        while queue:
            primer = queue.popleft()
            fetch = await self._responses.fetch_again(primer._replace(role=Role.PRIME), renews_session=True)
            if fetch and fetch.response.ok and primer.role is Role.PRIME:
                try:
                    links = (await self._reader.read(primer, fetch)).listings
                    queue += (link for link in links if link.role is Role.PRIME and not link.is_beneath_itself())
                except (Rejected, CrawlerError, FetchError) as error:
                    problem = Problem(Notice.PRIMING_FAILED, str(error), fetch.url, fetch.fetch_id, is_error=False)
                    self._facts.notices.append(problem)
