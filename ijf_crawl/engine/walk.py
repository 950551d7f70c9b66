"""One walk of a site: seed, drain the queue, and seed again until the protocol says that it has ended."""

import asyncio
import dataclasses
from collections import Counter, deque
from urllib.parse import quote

from ijf_crawl.engine.failures import Failures
from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.frontier import Frontier
from ijf_crawl.engine.pages import Pages
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.queries import path_of, query_of
from ijf_crawl.engine.reader import Reader, Reading
from ijf_crawl.engine.supply import Supply, slot_of
from ijf_crawl.engine.tally import Kind
from ijf_crawl.engine.visit import NO_RECORD, Visit
from ijf_crawl.fetch.call import Call, prepare
from ijf_crawl.fetch.response import Fault, FetchError
from ijf_crawl.loading.hooks import CrawlerError, Hooks
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Blocked, Edge, Rejected, Request, SessionExpired, Settings
from ijf_crawl.store.fetch import Fetch, Role

#: How often a response that the crawler rejects is fetched again.
REJECTED_RETRIES = 3
_REJECTED_IN_A_ROW = 5
_RECORD_PAGES = (Role.PAGE, Role.PROBE)


class Walk:
    def __init__(
        self, crawler: Crawler, settings: Settings, plan: Plan, supply: Supply, pages: Pages, number: int
    ) -> None:
        self.findings = Findings()
        self._crawler, self._settings, self._plan = crawler, settings, plan
        self._supply, self._pages, self._number = supply, pages, number
        self._calls = Hooks(crawler, settings, offline=not supply.is_live)
        self._frontier = Frontier(self._visit, settings.concurrency, settings.breadth_first)
        self._followed: set[int] = set()
        self._occurrences: Counter[str] = Counter()
        self._listing_series: set[str] = set()
        self._listing_labels: set[str] = set()
        self._retried: set[str] = set()
        self._last_results: dict[str, int] = {}
        self._same_again: dict[str, Visit] = {}
        self._turns: dict[int, tuple[asyncio.Event | None, asyncio.Event]] = {}
        self._primers: list[Visit] = []
        self._priming = asyncio.Lock()
        self._rejected_in_a_row = 0

    async def run(self) -> Findings:
        try:
            self._scheduler = self._calls.scheduler(self._plan.scheduler)
            self._reader = Reader(
                self._calls,
                self._scheduler,
                self._settings,
                self._plan,
                self._supply,
                self._pages,
                self.findings,
            )
            self._failures = Failures(self.findings, self._scheduler, self._settings, self._supply)
            await self._iterate()
        except CrawlerError as error:
            is_unsupported = isinstance(error.__cause__, NotImplementedError)
            self.findings.is_mode_unsupported = is_unsupported and not self._occurrences
            self.findings.problems.add(error.kind, str(error), None, None, is_error=True)
            advice = str(error.__cause__).rstrip(".") or "use another mode"
            unsupported = f"{self._crawler.source} does not support {self._plan.mode.upper()} mode: {advice}"
            self.findings.end(Status.FAILED, unsupported if is_unsupported else "seed raised an exception")
        await self._pages.catch_up(wholly=True)
        del self._frontier  # It refers back to this walk, whose memory would then wait for the collector.
        return self.findings

    async def _iterate(self) -> None:
        scheduler, findings, limit = self._scheduler, self.findings, self._settings.max_barren
        previous: tuple[str, ...] | None = None
        barren_steps: set[tuple[object, object]] = set()
        going_round = 0
        while (visits := await self._seed()) is not None:
            requests = tuple(visit.call.key for visit in visits)
            # The same request again, or round the same cycle. One form may prime two different phases.
            if visits and scheduler.barren and (requests == previous or (previous, requests) in barren_steps):
                return
            has_new_results, has_only_old_records = await self._drain(visits)
            scheduler.barren = 0 if has_new_results else scheduler.barren + 1
            barren_steps = set() if has_new_results else barren_steps | {(previous, requests)}
            # Links that carry a token make old results look new. Their records show that they are not.
            going_round = going_round + 1 if has_only_old_records else 0
            if max(scheduler.barren, going_round) >= limit:
                findings.end(Status.INCOMPLETE, f"{limit} iterations in a row brought nothing new; see max_barren")
            if findings.is_over or findings.lost_place or self._is_past_last_index():
                return
            previous = requests

    async def _drain(self, seeds: list[Visit]) -> tuple[bool, bool]:
        """Says whether the seeds brought a new result, and whether they only led to pages of known records."""
        tally, pages = self.findings.tally, self._pages
        seen, stored, named = len(tally.seen), pages.count, (len(pages.rids), tally.saved)
        self._start(seeds)
        await self._frontier.drain()
        return len(tally.seen) > seen, pages.count > stored and (len(pages.rids), tally.saved) == named

    async def _seed(self) -> list[Visit] | None:
        scheduler, indexer = self._scheduler, self._scheduler.indexer
        edges = self._import_edges() if self._plan.file else await self._calls.seed(scheduler)
        if indexer.asked_by_page and not self.findings.tally.seen:
            # From the middle of a page, counting starts at its edge; at 0 if its size is yet unknown.
            indexer.max_idx -= indexer.max_idx % indexer.page_size if indexer.page_size else indexer.max_idx
        scheduler.seeds += 1
        if edges is None:
            return None
        return [Visit(edge, call, _seed_role(edge), query=edge.query or "") for edge, call in edges]

    def _import_edges(self) -> list[tuple[Edge, Call]] | None:
        request = Request("GET", "file:///" + quote(str(self._plan.file).rpartition("#")[0]))
        edge = Edge(str(self._settings.import_label), request, stream=True)
        return None if self._scheduler.seeds else [(edge, prepare(request, stream=True))]

    def _start(self, seeds: list[Visit]) -> None:
        # Without a marked primer, the first request is the one that opened the session.
        self._primers = [visit for visit in seeds if visit.role is Role.PRIME] or self._primers or seeds[:1]
        turn = None
        for visit in seeds:
            # Seeds are fetched together but read in order, so that indexes and globals are repeatable.
            self._turns[id(visit)] = turn, (turn := asyncio.Event())
            self._enqueue(visit)

    def _follow(self, visit: Visit) -> None:
        key = visit.call.key
        if visit.role is Role.LISTING and visit.lineage and visit.lineage[0] == key:
            self._same_again[key] = visit  # The server's cursor: followed while it brings new results.
            return
        if visit.role is not Role.PRIME:
            # Once for each record, so that two records that share a page both get it.
            rid = visit.edge.p_rid if visit.role is Role.PAGE else None
            identity = hash((key, str(visit.edge.label), str(rid)))
            if identity in self._followed:
                return
            self._followed.add(identity)
        if not (visit.is_beneath(key) or (visit.role is Role.LISTING and self._is_past_last_index())):
            self._enqueue(visit)

    def _is_past_last_index(self) -> bool:
        return 0 < (self._plan.last or 0) <= self._scheduler.indexer.max_idx

    def _enqueue(self, visit: Visit) -> None:
        if visit.role is not Role.PAGE:
            self._place(visit)
        elif visit.edge.p_rid in NO_RECORD and not self._settings.parse_errors:
            visit.is_like_listing = str(visit.edge.label) in self._listing_labels
        self.findings.pages_asked += visit.role in _RECORD_PAGES
        visit.slot = slot_of(visit, self._number, self._settings.server_state)
        self._frontier.add(visit)

    def _place(self, visit: Visit) -> None:
        """Finds which occurrence of its request a seed or a listing is, and of which query."""
        visit.occurrence = self._occurrences[visit.call.key]
        self._occurrences[visit.call.key] += 1
        if visit.gives_results:
            path = path_of(visit.call)
            visit.query = visit.query or (path if visit.role is Role.PROBE else query_of(visit.call))
            visit.scope = hash((str(visit.edge.label), path))
        if visit.role is Role.LISTING:
            series = query_of(visit.call, any_number_pages=True)
            visit.is_first = series not in self._listing_series
            self._listing_series.add(series)
            self._listing_labels.add(str(visit.edge.label))

    async def _visit(self, visit: Visit) -> None:
        fetch = await self._supply.get(visit)
        before, after = self._turns.pop(id(visit), (None, None))
        if before:
            await before.wait()
        await self._use(visit, fetch)
        if after:
            after.set()
        progress = self._supply.progress
        progress.records, progress.errors = len(self._pages.rids), self.findings.pages_failed

    async def _use(self, visit: Visit, fetch: Fetch | None, retries: int = REJECTED_RETRIES) -> None:
        if fetch is None:
            self._failures.unanswered(visit)
            return
        is_ok = fetch.response.ok
        if not (is_ok or (self._settings.parse_errors and visit.role is Role.PAGE and not fetch.response.fault)):
            self._failures.not_ok(visit, fetch)
            return
        try:
            reading = await self._reader.read(visit, fetch, self._follow)
        except Rejected as rejection:
            self._supply.reject(fetch)
            await self._retry(visit, fetch, rejection, retries)
        except (CrawlerError, FetchError) as error:
            self._supply.reject(fetch)
            self._failures.fail(
                visit, fetch, error.kind if isinstance(error, CrawlerError) else error.fault, str(error)
            )
        else:
            if visit.gives_results:
                self._count(visit, fetch, reading)
            if visit.role in _RECORD_PAGES:
                self._rejected_in_a_row = 0
            if reading.broken:
                self._supply.reject(fetch)
                self._failures.broken_sections(visit, reading.broken)
            elif not is_ok:
                self._failures.not_ok(visit, fetch)

    def _count(self, visit: Visit, fetch: Fetch, reading: Reading) -> None:
        findings, results, key = self.findings, reading.results, visit.call.key
        is_listing = visit.role is Role.LISTING
        is_own_page = is_listing and not visit.occurrence and not visit.call.stream
        new = findings.tally.add(visit, reading.total, results, is_own_page)
        if (again := self._same_again.pop(key, None)) and new and not self._is_past_last_index():
            self._enqueue(again)
        findings.listed_at = min(findings.listed_at or fetch.response.fetched_at, fetch.response.fetched_at)
        if reading.total is not None:
            self._scheduler.total = reading.total
            self._supply.progress.expected = findings.tally.expected if self._plan.is_whole_window else None
        if results == [(hash(str(visit.edge.p_rid)), Kind.SAVED)] and not is_listing:
            self._supply.keep(visit, fetch)
            return
        fingerprint = hash(tuple(result for result, _ in results))
        is_same_page, self._last_results[key] = self._last_results.get(key) == fingerprint, fingerprint
        if fetch.response.retried:
            self._retried.add(key)
        # A request that was sent twice, and whose answers differ, moves a cursor: a page may be lost.
        has_moved_on = key in self._retried and not is_same_page
        if visit.occurrence and (has_moved_on or self._supply.may_have_skipped(visit, fetch, is_same_page)):
            findings.lost_place = "a request for the server's next page was cut off"
        elif self._settings.server_state and fetch.response.retried and not findings.tally.expected:
            findings.lost_place = "a listing had to be asked for twice"
        is_full = len(results) >= (self._crawler.page_size or float("inf"))
        is_stuck = visit.occurrence and is_full and not new and not findings.lost_place
        if is_stuck and not findings.tally.is_met(visit.query):
            findings.end(Status.INCOMPLETE, f"the crawler is not paging: {fetch.url} gave a full page twice")

    async def _retry(self, visit: Visit, fetch: Fetch, rejection: Rejected, retries: int) -> None:
        has_expired = isinstance(rejection, SessionExpired)
        if isinstance(rejection, Blocked):
            self._failures.fail(visit, fetch, Fault.BLOCKED, str(rejection))
        elif has_expired and self._settings.server_state and self._supply.is_live:
            self._failures.lost_session(visit, str(rejection))
        elif not retries or not self._supply.is_live:
            self._failures.fail(visit, fetch, "rejected by the crawler", str(rejection))
            self._rejected_in_a_row += has_expired
            if self._rejected_in_a_row >= _REJECTED_IN_A_ROW:
                self._supply.halt()
                self.findings.end(Status.FAILED, "the session cannot be renewed", at_once=False)
        else:
            async with self._priming:
                if has_expired:
                    self._frontier.concurrency = 1  # Other workers would use up the new session.
                    await self._prime()
                again = await self._supply.again(visit)
            await self._use(visit, again, retries - 1)

    async def _prime(self) -> None:
        """Sends the priming requests again, reading each so that a login can pick up its new token."""
        queue = deque(Visit(primer.edge, primer.call, primer.role) for primer in self._primers)
        while queue:
            primer = queue.popleft()
            visit = dataclasses.replace(primer, role=Role.PRIME, slot=f"{primer.call.key}:again")
            fetch = await self._supply.again(visit)
            if fetch and fetch.response.ok and primer.role is Role.PRIME:
                beneath: list[Visit] = []
                try:
                    await self._reader.read(visit, fetch, beneath.append)
                except (Rejected, CrawlerError, FetchError) as error:
                    self.findings.problems.add("priming failed", str(error), fetch.url, fetch.fetch_id, False)
                queue += (v for v in beneath if v.role is Role.PRIME and not v.is_beneath(v.call.key))


def _seed_role(edge: Edge) -> Role:
    if edge.listing is not None:
        return Role.LISTING if edge.listing else Role.PRIME
    return Role.LISTING if edge.p_rid in NO_RECORD else Role.PROBE
