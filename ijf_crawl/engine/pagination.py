"""Which listing comes next, which query it belongs to, and when the listings have ended.

This is the only writer of the crawler's `Scheduler`.
"""

from collections import Counter, defaultdict

from ijf_crawl.engine.evidence import Evidence
from ijf_crawl.engine.hashes import Hashes
from ijf_crawl.engine.model import NO_RECORD, Halt, Halted, ListingRead, QueryId, ResultKind, Results, Task
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.queries import Search, path_of
from ijf_crawl.engine.reader import Reading
from ijf_crawl.loading.hooks import Hooks
from ijf_crawl.protocol import Edge, Settings
from ijf_crawl.store.fetch import Role

_KEPT = (ResultKind.SAVED, ResultKind.SKIPPED)
_ROWS = (*_KEPT, ResultKind.DROPPED)


class Pagination:
    def __init__(self, hooks: Hooks, settings: Settings, plan: Plan, evidence: Evidence) -> None:
        self._hooks, self._settings, self._plan, self._evidence = hooks, settings, plan, evidence
        self.scheduler = hooks.scheduler(plan.scheduler)
        self._indexer, self._declared_size = self.scheduler.indexer, self.scheduler.indexer.page_size
        self._occurrences: Counter[str] = Counter()
        self._listing_labels: set[str] = set()
        self._saved: defaultdict[QueryId, Hashes] = defaultdict(Hashes)
        self._others: defaultdict[QueryId, dict[int, ResultKind]] = defaultdict(dict)
        self._results_by_scope: defaultdict[object, Hashes] = defaultdict(Hashes)
        self._rows: Counter[QueryId] = Counter()
        self._guesses: set[str | None] = set()
        self._totals: dict[QueryId, int] = {}
        self._seeds: list[Task] = []
        self._positions: list[int] = []
        self._barren_steps: set[object] = set()
        self._barren_unmarked_listings = 0
        self._is_by_page = self._has_new_results = self._may_have_more_pages = self._has_short_pages = False

    async def next_seeds(self) -> list[Task] | None:
        """Calls `seed`. None once the listings have ended."""
        scheduler, previous = self.scheduler, _requests(self._seeds)
        if scheduler.seeds:
            scheduler.barren = 0 if self._has_new_results else scheduler.barren + 1
        if self.has_stalled(scheduler.barren) or self._is_past_last_index():
            return None
        seeds = await self._call_seed()
        if seeds and _requests(seeds) == previous and self._is_by_page and self._may_have_more_pages:
            # A short page leaves the page number as it is, and short of a total only the next shows it was the last.
            self._indexer.page_correction += 1
            seeds = await self._call_seed()
            if seeds and _requests(seeds) != previous:
                seeds = [seed._replace(is_tentative=not self._has_short_pages) for seed in seeds]
        if seeds is None:
            return None
        # The same requests again, or round the same cycle. One form may prime two different phases.
        step = (previous, _requests(seeds))
        if seeds and scheduler.barren and (step[0] == step[1] or step in self._barren_steps):
            return None
        self._barren_steps = self._barren_steps | {step} if scheduler.barren else {step}
        self._has_new_results = self._may_have_more_pages = False
        self._seeds = self._with_queries(seeds)
        return self._seeds

    def has_stalled(self, iterations: int) -> bool:
        if has_stalled := iterations >= self._settings.max_barren:
            reason = f"{iterations} iterations in a row brought nothing new; see max_barren"
            self._evidence.record(Halted(Halt.NOTHING_NEW, reason))
        return has_stalled

    def placed(self, task: Task) -> Task:
        """Finds which occurrence of its request a task is, unless it is a page."""
        label = str(task.edge.label)
        if task.role is Role.PAGE:
            if label in self._listing_labels and not (task.record or self._settings.whole_site):
                return task._replace(is_unmarked_listing=True)
            self._barren_unmarked_listings = 0
            return task
        if task.role is Role.PRIME and task.call.stream:
            return task  # A file that is looked at first, and listed later, is downloaded once.
        if task.role is Role.LISTING:
            self._listing_labels.add(label)
        self._occurrences[task.call.key] += 1
        return task._replace(occurrence=self._occurrences[task.call.key] - 1)

    def is_in_bounds(self, task: Task, position: int, key: int) -> bool:
        """Whether an IDX crawl wants the result at this position of the response in hand."""
        first, last = self._plan.first or 1, self._plan.last
        return last is None or (first <= self._indexer.max_idx + position <= last and key not in self._scope(task))

    def is_past_the_end(self, task: Task) -> bool:
        """Whether a 404 to this listing may only mean that the page before it was the last."""
        is_known = task.query in self._saved or (task.query.guess and task.query.guess in self._guesses)
        is_later_page = is_known and not Search.of(task.call).asks_for_the_start
        return task.lineage is None and task.role is Role.LISTING and bool(self._settings.expect_404 or is_later_page)

    def pass_over(self, task: Task) -> None:
        """Moves the index for a seed that gave nothing."""
        if task.role is Role.PROBE:
            self._indexer.advance(1)
        elif task.is_tentative:
            self._indexer.page_correction -= 1

    def after_reading(self, task: Task, url: str, reading: Reading) -> list[Task]:
        """Counts the results of a response, and gives those of the listings that it links to that are to be fetched."""
        links = self._with_queries_of_links(task, reading.listings) if reading.listings else []
        if not (task.gives_results or task.is_unmarked_listing):
            return links
        results = reading.results
        new = self._add_results(task.query, results)
        had_reached_total = self._has_reached_total(task.query)
        if task.is_unmarked_listing:
            self._watch_unmarked_listing(new, reading.has_edges)
        else:
            self._rows[task.query] += sum(new[kind] for kind in _KEPT)
            self._advance(task, results, reading.total)
            is_page = task.role is Role.LISTING and not task.call.stream
            # A repeated request is a sign of trouble only by a size that the crawler declares.
            size = self._declared_size if task.occurrence else self._indexer.page_size
            kinds = results.kinds()
            is_full = is_page and sum(kinds[kind] for kind in _ROWS) >= (size or float("inf"))
            leads_on = any(link.gives_results and link.query != task.query for link in links)
            facts = (url, is_page, task.occurrence > 0, is_full, leads_on)
            self._evidence.record(ListingRead(task.query, reading.total, results, *facts))
        # Past its total, links that carry a token would make old rows look new for ever.
        is_barren = ResultKind.SAVED not in new and (had_reached_total or not any(kind in _ROWS for kind in new))
        if is_barren:
            links = [link for link in links if link.call.key != task.call.key]
            links = [link for link in links if not (had_reached_total and link.query == task.query)]
        barren = task.barren_listings + 1 if is_barren else 0
        if self._evidence.is_going_round or (links and self.has_stalled(barren)) or self._is_past_last_index():
            links = [link for link in links if link.role is Role.PRIME]
        return [link._replace(barren_listings=barren) for link in links]

    @property
    def expected_records(self) -> int | None:
        totals = {query.guess or query.name: total for query, total in self._totals.items()}
        return sum(totals.values()) if totals and self._plan.is_whole_window else None

    def _add_results(self, query: QueryId, results: Results) -> Counter[ResultKind]:
        """Counts the results that are new to the query, and gives each result the kind that it first had there."""
        others = self._others[query]
        new = {key: kind for key, kind in results.others if key not in others}
        dropped = [key for key, kind in new.items() if kind is ResultKind.DROPPED]
        if len(dropped) == 1 and not any(kind in _KEPT for kind in results.kinds()):
            new[dropped[0]] = ResultKind.UNCLEAR  # It may only say "no results".
        others |= new
        results.others = [(key, others[key]) for key, _ in results.others]
        return Counter(new.values()) + Counter({ResultKind.SAVED: self._saved[query].add_all(results.saved)})

    def _watch_unmarked_listing(self, new: Counter[ResultKind], leads_on: bool) -> None:
        """An unmarked next link is itself a skipped row, so skipped rows count only once a page of theirs is placed."""
        # A single dropped row may only say "no results".
        if ResultKind.SAVED in new or new[ResultKind.DROPPED] > 1:
            self._barren_unmarked_listings = 0
        elif leads_on:
            self._barren_unmarked_listings += 1
            self.has_stalled(self._barren_unmarked_listings)

    def _has_reached_total(self, query: QueryId) -> bool:
        return query in self._totals and self._rows[query] >= self._totals[query]

    def _advance(self, task: Task, results: Results, total: int | None) -> None:
        indexer, scope = self._indexer, self._scope(task)
        self._guesses.add(task.query.guess)
        if total is not None:
            self.scheduler.total = self._totals[task.query] = total
        new = [kind for key, kind in results.others if key not in scope]
        if scope.add_all(results.saved):
            new.append(ResultKind.SAVED)
        if new:
            scope.add_all([key for key, _ in results.others])
            self._has_new_results = True
            indexer.page_size = indexer.page_size or len(results)
            next_page = indexer.page_number + 1
            indexer.advance(len(results))
            if self._is_by_page and len(self._seeds) == 1 and task.lineage is None and task.role is Role.LISTING:
                # A page that is longer than PAGE_SIZE must not carry the number past the next page.
                indexer.page_correction -= max(indexer.page_number - next_page, 0)
                has_new_rows = any(kind in _ROWS for kind in new)
                self._may_have_more_pages = has_new_rows and not self._has_reached_total(task.query)
                self._has_short_pages |= task.is_tentative and self._may_have_more_pages

    def _scope(self, task: Task) -> Hashes:
        """An award may repeat a tender's rid, so a result is new for each label, path and declared query."""
        declared = None if task.query.guess else task.query.name
        return self._results_by_scope[str(task.edge.label), path_of(task.call), declared]

    def _is_past_last_index(self) -> bool:
        return 0 < (self._plan.last or 0) <= self._indexer.max_idx

    async def _call_seed(self) -> list[Task] | None:
        indexer, scheduler = self._indexer, self.scheduler
        indexer.asked_by_page = indexer.asked_by_index = False
        if self._plan.file:
            edges = None if scheduler.seeds else [self._hooks.import_edge(self._plan.file_name)]
        else:
            edges = await self._hooks.seed(scheduler)
        self._is_by_page, self._is_by_index = indexer.asked_by_page, indexer.asked_by_index
        if self._is_by_page and not (any(self._saved.values()) or any(self._others.values())):
            # Round down to the start of the page, or to 0 while its size is unknown.
            indexer.max_idx -= indexer.max_idx % indexer.page_size if indexer.page_size else indexer.max_idx
        scheduler.seeds += 1
        return None if edges is None else [Task(edge, call, _role_of_seed(edge)) for edge, call in edges]

    def _with_queries(self, seeds: list[Task]) -> list[Task]:
        """A seed belongs to the query of the last one if all that changed in it is the index that `seed` read."""
        index, page, size = self._indexer.max_idx, self._indexer.page_number, self._indexer.page_size or 0
        positions = [index, index + 1, page, page - 1, (page - 1) * size]
        steps, self._positions = set(zip(self._positions, positions, strict=False)), positions
        if (self._is_by_page or self._is_by_index) and len(seeds) == len(self._seeds) == 1:
            seed, last = seeds[0], self._seeds[0]
            is_next = seed.call.key == last.call.key or Search.of(seed.call).follows(Search.of(last.call), steps)
            if is_next and seed.role is last.role is Role.LISTING and seed.edge.query == last.edge.query:
                return [seed._replace(query=last.query)]
        return [seed._replace(query=_own_query(seed)) for seed in seeds]

    def _with_queries_of_links(self, task: Task, links: list[Task]) -> list[Task]:
        """An unnamed link of the listing's own label is its next page, unless such links branch or change a date."""
        links = [link._replace(query=_own_query(link)) for link in links]
        unnamed = {link.call.key: link for link in links if link.edge.label == task.edge.label and not link.edge.query}
        if not task.gives_results:
            return links
        unread = [link for key, link in unnamed.items() if key not in self._occurrences]
        leads_to_other_days = any(Search.of(link.call).changes_a_date_of(Search.of(task.call)) for link in unread)
        if len({link.query for link in unread}) <= 1 and not leads_to_other_days:
            return [link._replace(query=task.query) if link.call.key in unnamed else link for link in links]
        guess = task.query.guess or task.query.name
        return [
            link._replace(query=QueryId(link.query.name, guess)) if link.call.key in unnamed else link for link in links
        ]


def _own_query(task: Task) -> QueryId:
    if task.edge.query:
        return QueryId(task.edge.query)
    return QueryId(path_of(task.call)) if task.role is Role.PROBE else Search.of(task.call).query


def _requests(seeds: list[Task]) -> tuple[str, ...]:
    return tuple(seed.call.key for seed in seeds)


def _role_of_seed(edge: Edge) -> Role:
    if edge.listing is not None:
        return Role.LISTING if edge.listing else Role.PRIME
    return Role.LISTING if edge.p_rid in NO_RECORD else Role.PROBE
