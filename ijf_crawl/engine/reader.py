"""Reads one response through the crawler: saves its nodes, counts its results and names what is beneath."""

import asyncio
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from ijf_crawl.engine.findings import Findings
from ijf_crawl.engine.pages import Pages
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.supply import Supply
from ijf_crawl.engine.tally import Kind
from ijf_crawl.engine.visit import Visit
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.loading.hooks import CrawlerError, Hooks, Node
from ijf_crawl.protocol import STOP, Data, Download, Scheduler, Settings
from ijf_crawl.protocol.context import CURRENT, Current
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.text import content

# Sections are parsed a batch at a time before any is saved, so that a rejected response leaves nothing.
_BATCH = 1000


class Reading(NamedTuple):
    total: int | None
    results: list[tuple[int, Kind]]
    #: Sections on which the crawler raised.
    broken: int


class Reader:
    def __init__(
        self,
        calls: Hooks,
        scheduler: Scheduler,
        settings: Settings,
        plan: Plan,
        supply: Supply,
        pages: Pages,
        findings: Findings,
    ) -> None:
        self._calls, self._scheduler, self._settings, self._plan = calls, scheduler, settings, plan
        self._supply, self._pages, self._findings = supply, pages, findings
        # A module may pass a global from `sections` to `parse`, so one response is read at a time.
        self._reading = asyncio.Lock()

    async def read(self, visit: Visit, fetch: Fetch, follow: Callable[[Visit], None]) -> Reading:
        """Raises `Rejected`, `FetchError` or `CrawlerError` if the response as a whole is of no use."""
        async with self._reading:
            response = fetch.response
            data = Data(visit.edge.label, self._body(visit, fetch))
            status = response.status or 0
            CURRENT.set(Current(response.url, status, response.headers, visit.edge, visit.depth, self._scheduler))
            total = self._calls.total(data) if visit.gives_results else None
            results: list[tuple[int, Kind]] = []
            errors: list[CrawlerError] = []
            nodes = self._nodes(data, visit, response.url, errors)
            index = self._scheduler.indexer.max_idx
            try:
                while True:
                    for node in (batch := list(islice(nodes, _BATCH))):
                        is_whole_body = node.section.data is data.data
                        if visit.gives_results:
                            results.append(result := _result(node, is_whole_body))
                            if not _is_pager(node):
                                index += 1
                                if not self._is_in_bounds(visit, index, result[0]):
                                    continue
                        self._take(node, visit, fetch, is_whole_body, follow)
                    await self._pages.catch_up()
                    if len(batch) < _BATCH:
                        break
                    await asyncio.sleep(0)
            finally:
                self._pages.end_response()
            for error in errors:
                self._findings.problems.add(error.kind, str(error), fetch.url, fetch.fetch_id, is_error=True)
            if visit.gives_results:
                self._advance(visit, results, index)
            return Reading(total, results, len(errors))

    def _body(self, visit: Visit, fetch: Fetch) -> str | bytes | Download:
        if visit.call.stream:
            return Download(self._supply.file_of(fetch))
        response, settings = fetch.response, self._settings
        body = self._supply.file_of(fetch).read_bytes() if fetch.body_path else response.body
        encoding = None if response.rendered else settings.encoding
        return decoded(body, response.headers.get("content-type", ""), settings.max_bytes, encoding, fetch.text)

    def _nodes(self, data: Data, visit: Visit, url: str, errors: list[CrawlerError]) -> Iterator[Node]:
        count = 0
        try:
            for section in self._calls.sections(data):
                count += 1
                try:
                    yield self._calls.node(section, visit.edge, url)
                except CrawlerError as error:
                    errors.append(CrawlerError(error.kind, str(error)))  # A copy holds no frames.
                    yield Node(section, STOP, None, [])
        except CrawlerError as error:
            if not count:
                raise
            errors.append(error)  # A stream broke partway. The rows before that are kept.

    def _is_in_bounds(self, visit: Visit, index: int, key: int) -> bool:
        first, last = self._plan.first or 1, self._plan.last
        return last is None or (first <= index <= last and self._findings.tally.is_new(visit, key))

    def _advance(self, visit: Visit, results: list[tuple[int, Kind]], index: int) -> None:
        indexer = self._scheduler.indexer
        if any(self._findings.tally.is_new(visit, key) for key, _ in results):
            indexer.page_size = indexer.page_size or index - indexer.max_idx
            indexer.max_idx = index

    def _take(
        self, node: Node, visit: Visit, fetch: Fetch, is_whole_body: bool, follow: Callable[[Visit], None]
    ) -> None:
        if node.is_saved:
            is_new = self._pages.add(node, visit, fetch, is_whole_body, self._calls.has_fields)
            if not is_new and visit.occurrence and visit.gives_results:
                return  # The last page again: its links differ only by their tokens, if at all.
        if node.edges:
            url, lineage = fetch.final_url, (visit.call.key, visit.lineage)
            listing_date = node.rdate if visit.gives_results else visit.listing_date
            for edge, call in node.edges:
                role = Role.PAGE if edge.listing is None else Role.LISTING if edge.listing else Role.PRIME
                # A next page is beside this one, not beneath it, and belongs to the same query.
                is_next_page = role is Role.LISTING and visit.gives_results
                depth = visit.depth + (role is Role.PAGE)
                query = edge.query or (visit.query if is_next_page and edge.label == visit.edge.label else "")
                follow(Visit(edge, call, role, depth, url, lineage, query, listing_date))


def _is_pager(node: Node) -> bool:
    return not node.is_saved and bool(node.edges) and all(edge.listing is not None for edge, _ in node.edges)


def _result(node: Node, is_whole_body: bool) -> tuple[int, Kind]:
    """What tells this result from others: its rid, else its edges, else its content."""
    if node.is_saved:
        return hash(node.rid), Kind.SAVED
    if node.edges:
        return hash(tuple(call.key for _, call in node.edges)), (Kind.FURNITURE if _is_pager(node) else Kind.FOLLOWED)
    stored = content.stored_form(node.section.data)
    if is_whole_body:
        # Read as a reader would, or a token on a "no results" page would make it new each time.
        return hash((STOP, content.visible(stored) if isinstance(stored, str) else stored)), Kind.FURNITURE
    return hash((STOP, stored)), Kind.DROPPED
