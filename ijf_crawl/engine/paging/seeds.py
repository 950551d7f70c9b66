"""Gets the requests for the next page from the crawler's `seed`, and finds which query they carry on."""

from typing import NamedTuple

from ijf_crawl.engine.imported_files import import_edges
from ijf_crawl.engine.model import NO_RECORD, Task
from ijf_crawl.engine.paging.page_numbers import PageNumbers
from ijf_crawl.engine.paging.queries import Search, own_query
from ijf_crawl.engine.plan import Plan
from ijf_crawl.loading.hooks import Hooks
from ijf_crawl.protocol import Edge
from ijf_crawl.protocol.scheduler import Scheduler
from ijf_crawl.store.fetch import Role


class _Position(NamedTuple):
    max_idx: int
    page: int
    page_size: int

    def spellings(self) -> list[int]:
        """The numbers by which a request may say it."""
        offset = (self.page - 1) * self.page_size
        return [self.max_idx, self.max_idx + 1, self.page, self.page - 1, offset, offset + 1]


class Seeds:
    def __init__(self, hooks: Hooks, plan: Plan, scheduler: Scheduler, numbers: PageNumbers) -> None:
        self._hooks, self._plan, self._scheduler, self._numbers = hooks, plan, scheduler, numbers
        self._indexer, self._declared_size = scheduler.indexer, scheduler.indexer.page_size
        #: The seeds of the last iteration, and how many rows the last of them gave.
        self.last: list[Task] = []
        self.rows_of_last = 0
        self._last_position = _Position(0, 1, 0)
        #: The index and the page correction as they were before the engine moved them past a short page.
        self._before_move = (0, 0)
        self._is_by_index = self._has_tokens = False
        #: The first request of each family of queries.
        self._starts: dict[str, Search] = {}

    async def of_next_page(self, has_results: bool) -> list[Task] | None:
        """Calls `seed`, and again if it asked for a short page once more, or passed over a page."""
        indexer, numbers, previous = self._indexer, self._numbers, requests_of(self.last)
        if was_by_page := indexer.asked_by_page:
            numbers.hold_back()
        if not (seeds := await self._call_seed(has_results)):
            return seeds
        # Short of a total, only the next page shows that a short one was the last.
        is_stuck = numbers.is_stuck and requests_of(seeds) == previous
        self._before_move = indexer.max_idx, indexer.page_correction
        if indexer.asked_by_page or was_by_page:
            if not is_stuck:
                return seeds
            indexer.page_correction += 1
            moved = await self._call_seed(has_results)
        elif self._may_derive_page_from_index and (is_stuck or self._skips(seeds)):
            numbers.move_index_to_next_page()
            if not (moved := await self._call_seed(has_results)) or requests_of(moved) == requests_of(seeds):
                self.take_back_move()
                return seeds
        else:
            return seeds
        if not (moved and is_stuck) or numbers.has_short_pages:
            return moved
        # A form is the same for each page, and hands the mark on to the listing that it leads to.
        are_forms = all(seed.role is Role.PRIME for seed in moved)
        return [seed._replace(is_tentative=are_forms or seed.call.key not in previous) for seed in moved]

    def take_back_move(self) -> None:
        self._indexer.max_idx, self._indexer.page_correction = self._before_move

    @property
    def are_by_position(self) -> bool:
        return self._indexer.asked_by_page or self._is_by_index

    @property
    def _may_derive_page_from_index(self) -> bool:
        """In a range of indexes, the index must stay true to the results."""
        return self._is_by_index and (self._declared_size or 0) > 1 and not self._plan.first

    def _skips(self, seeds: list[Task]) -> bool:
        """Whether the one seed carries a page number that has run ahead."""
        if not (self._numbers.pages_passed_over and len(seeds) == len(self.last) == 1):
            return False
        step = self._step(seeds[0], self._position())
        return step == self._numbers.current - self._last_position.page

    async def _call_seed(self, has_results: bool) -> list[Task] | None:
        indexer, scheduler = self._indexer, self._scheduler
        indexer.asked_by_page = indexer.asked_by_index = False
        if self._plan.file:
            edges = None if scheduler.seeds else import_edges(self._plan, self._hooks.settings)
        else:
            edges = await self._hooks.seed(scheduler)
        self._is_by_index = indexer.asked_by_index
        if indexer.asked_by_page and indexer.max_idx and not has_results:
            # Round down to the start of the page, or to 0 while its size is unknown.
            indexer.max_idx -= indexer.max_idx % indexer.page_size if indexer.page_size else indexer.max_idx
        scheduler.seeds += 1
        return None if edges is None else [Task(edge, call, _role_of_seed(edge)) for edge, call in edges]

    def with_queries(self, seeds: list[Task]) -> list[Task]:
        """A seed belongs to the query of the last one if all that changed in it is the index that `seed` read."""
        position, queried = self._position(), [seed._replace(query=own_query(seed)) for seed in seeds]
        if self.are_by_position and len(seeds) == len(self.last) == 1:
            seed, last = seeds[0], self.last[0]
            step = 0 if seed.call.key == last.call.key else self._step(seed, position)
            if step is not None and seed.role is last.role is Role.LISTING and seed.edge.query == last.edge.query:
                is_offset = step > position.page - self._last_position.page
                leaves_gap = is_offset and self._numbers.has_read_one_page and step > self.rows_of_last > 0
                queried = [seed._replace(query=last.query, leaves_gap=leaves_gap)]
        queried = [self._marked_if_midway(seed, position) for seed in queried]
        self._last_position = position
        return queried

    def _marked_if_midway(self, seed: Task, position: _Position) -> Task:
        """A `seed` that keeps its index for the next query passes over that query's first rows."""
        if seed.role is not Role.LISTING or not self.are_by_position or seed.query.family in self._starts:
            return seed
        search, first = Search.of(seed.call), next(iter(self._starts.values()), None)
        self._starts[seed.query.family] = search
        if not first or self._plan.first or not position.max_idx or not (self._is_by_index or position.page > 1):
            return seed
        if not search.says_one_of(set(position.spellings()[0 if self._is_by_index else 2 :]), first):
            return seed
        # Without names, a token that changes on each page makes the next page look like another query.
        has_ended = self._scheduler.barren or self.rows_of_last < position.page_size
        self._has_tokens |= not (seed.edge.query or has_ended)
        return seed._replace(starts_midway=bool(seed.edge.query) or not self._has_tokens)

    def _position(self) -> _Position:
        return _Position(self._indexer.max_idx, self._numbers.current, self._indexer.page_size or 0)

    def _step(self, seed: Task, position: _Position) -> int | None:
        steps = set(zip(self._last_position.spellings(), position.spellings(), strict=True))
        return Search.of(seed.call).step_from(Search.of(self.last[0].call), steps)


def requests_of(seeds: list[Task]) -> tuple[str, ...]:
    return tuple(seed.call.key for seed in seeds)


def _role_of_seed(edge: Edge) -> Role:
    if edge.listing is not None:
        return Role.LISTING if edge.listing else Role.PRIME
    return Role.LISTING if edge.p_rid in NO_RECORD else Role.PROBE
