"""Which listing comes next, which query it belongs to, and when the listings have ended.

With `seeds.py` and `page_numbers.py`, this is the only writer of the crawler's `Scheduler`.
"""

from collections import Counter, defaultdict

from ijf_crawl.engine.hashes import Hashes
from ijf_crawl.engine.model import Halt, Halted, ListingRead, QueryId, ResultKind, Results, Task
from ijf_crawl.engine.paging.page_numbers import PageNumbers
from ijf_crawl.engine.paging.queries import Search, own_query, path_of
from ijf_crawl.engine.paging.seeds import Seeds, requests_of
from ijf_crawl.engine.parsing.reader import ParsedResponse
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.fetch.call import Call
from ijf_crawl.loading.hooks import Hooks
from ijf_crawl.protocol import Settings
from ijf_crawl.store.fetch import Role

_KEPT = (ResultKind.SAVED, ResultKind.SKIPPED)
_ROWS = (*_KEPT, ResultKind.DROPPED)


class Pagination:
    def __init__(self, hooks: Hooks, settings: Settings, plan: Plan, facts: PassFacts) -> None:
        self._hooks, self._settings, self._plan, self._facts = hooks, settings, plan, facts
        self.scheduler = hooks.scheduler(plan.scheduler)
        self._indexer, self._declared_size = self.scheduler.indexer, self.scheduler.indexer.page_size
        self._occurrences: Counter[str] = Counter()
        self._listing_labels: set[str] = set()
        self._saved: defaultdict[QueryId, Hashes] = defaultdict(Hashes)
        self._others: defaultdict[QueryId, dict[int, ResultKind]] = defaultdict(dict)
        self._results_by_scope: defaultdict[object, Hashes] = defaultdict(Hashes)
        self._rows: Counter[QueryId] = Counter()
        #: It has each family that has answered, also one that stated no total.
        self._totals_of_family: defaultdict[str, set[int]] = defaultdict(set)
        self._first_pages: dict[QueryId, Call] = {}
        #: How often each page has come again, with links, since the last new result.
        self._repeats: Counter[int] = Counter()
        self._totals: dict[QueryId, int] = {}
        self._barren_steps: set[object] = set()
        self._barren_unmarked_listings = 0
        self._numbers = PageNumbers(self._indexer)
        self._seeds = Seeds(hooks, plan, self.scheduler, self._numbers)
        self._has_new_results = self._has_tentative_failed = False

    async def next_seeds(self) -> list[Task] | None:
        """Calls `seed`. None once the listings have ended."""
        scheduler, previous = self.scheduler, requests_of(self._seeds.last)
        if scheduler.seeds:
            scheduler.barren = 0 if self._has_new_results else scheduler.barren + 1
        if self.has_stalled(scheduler.barren) or self._is_past_last_index():
            return None
        if self._has_tentative_failed and not self._has_new_results:
            self._seeds.take_back_move()
        seeds = await self._seeds.of_next_page(has_results=any(self._saved.values()) or any(self._others.values()))
        if seeds is None:
            return None
        # The same requests again, or round the same cycle. One form may prime two different phases.
        step = (previous, requests_of(seeds))
        if seeds and scheduler.barren and (step[0] == step[1] or step in self._barren_steps):
            return None
        self._barren_steps = self._barren_steps | {step} if scheduler.barren else {step}
        self._has_new_results = self._has_tentative_failed = False
        self._seeds.last = seeds = [self._marked_if_past_total(seed) for seed in self._seeds.with_queries(seeds)]
        self._numbers.begin_iteration(seeds)
        return seeds

    def has_stalled(self, iterations: int) -> bool:
        if has_stalled := iterations >= self._settings.max_barren:
            reason = f"{iterations} iterations in a row brought nothing new; see max_barren"
            if not self._seeds.last:
                reason += ", and return None from `seed` to end, as an empty list does not"
            self._facts.record(Halted(Halt.NOTHING_NEW, reason))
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
        is_known = task.query in self._saved or task.query.guess in self._totals_of_family
        is_later_page = is_known and not Search.of(task.call).asks_for_the_start
        # A link promises its page, unless a form's `parse` made it from the page number.
        is_unpromised = task.lineage is None or (self._indexer.asked_by_page and self._numbers.may_be_in(task))
        return is_unpromised and task.role is Role.LISTING and (self._settings.expect_404 or is_later_page)

    def pass_over(self, task: Task) -> None:
        """Notes a seed that gave nothing."""
        if task.role is Role.PROBE:
            self._indexer.advance(1)
        elif task.is_tentative:
            self._has_tentative_failed = True
            # As an empty page, it keeps its query from being verified unless that has met a total.
            self._facts.record(ListingRead(task.query, None, Results()))

    def after_reading(self, task: Task, url: str, reading: ParsedResponse) -> list[Task]:
        """Counts the results of a response, and gives those of the listings that it links to that are to be fetched."""
        if not (task.gives_results or task.is_unmarked_listing):
            links = [link._replace(query=own_query(link), is_tentative=task.is_tentative) for link in reading.listings]
            self._numbers.expect(links if task.role is Role.PRIME else [])
            return links
        results = reading.results
        new = self._add_results(task.query, results)
        had_reached_total = self._has_reached_total(task.query)
        is_repeat = False
        if task.is_unmarked_listing:
            self._watch_unmarked_listing(new, reading.has_edges)
            links = [link._replace(query=own_query(link)) for link in reading.listings]
        else:
            self._rows[task.query] += sum(new[kind] for kind in _KEPT)
            self._note_total(task.query, reading.total)
            links = self._with_queries_of_links(task, reading.listings) if reading.listings else []
            is_repeat = not self._advance(task, results, links)
            self._record_listing(task, url, reading, links)
        # Past its total, links that carry a token would make old rows look new for ever.
        is_barren = ResultKind.SAVED not in new and (had_reached_total or not any(kind in _ROWS for kind in new))
        if is_barren:
            links = [link for link in links if link.call.key != task.call.key]
            links = [link for link in links if not (had_reached_total and link.query == task.query)]
        if is_repeat and links:
            links = self._links_of_repeated_page(task, reading, links)
        barren = task.barren_listings + 1 if is_barren else 0
        if self._facts.is_going_round or (links and self.has_stalled(barren)) or self._is_past_last_index():
            links = [link for link in links if link.role is Role.PRIME]
        return [link._replace(barren_listings=barren) for link in links]

    @property
    def expected_records(self) -> int | None:
        totals = {query.family: total for query, total in self._totals.items()}
        return sum(totals.values()) if totals and self._plan.is_whole_window else None

    def _record_listing(self, task: Task, url: str, reading: ParsedResponse, links: list[Task]) -> None:
        is_page = task.role is Role.LISTING and not task.call.stream
        # A repeated request is a sign of trouble only by a size that the crawler declares.
        size = self._declared_size if task.occurrence else self._indexer.page_size
        kinds = reading.results.kinds()
        is_full = is_page and sum(kinds[kind] for kind in _ROWS) >= (size or float("inf"))
        leads_on = any(link.gives_results and link.query != task.query for link in links)
        facts = (url, is_page, task.occurrence > 0, is_full, leads_on, task.leaves_gap, task.starts_midway)
        self._facts.record(ListingRead(task.query, reading.total, reading.results, *facts))
        if task.lineage is None:
            self._seeds.rows_of_last = len(reading.results) - kinds[ResultKind.NOT_A_RESULT]

    def _links_of_repeated_page(self, task: Task, reading: ParsedResponse, links: list[Task]) -> list[Task]:
        """Ends a pager that has several links on each page, and no last page or a new token each time."""
        family, total = task.query.family, reading.total
        is_all_seen = total and self._totals_of_family[family] == {total} and len(self._scope(task)) >= total
        has_rows = any(kind in _KEPT for kind in reading.results.kinds())
        if is_all_seen and not self._has_reached_total(task.query):
            # Its own query goes on while it has rows, as it may be a second search that overlaps the first.
            return [link for link in links if link.query.family != family or (has_rows and link.query == task.query)]
        if has_rows or total or self._rows[task.query]:
            self._repeats[page := reading.results.content()] += 1
            self.has_stalled(self._repeats[page])
        return links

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

    def _note_total(self, query: QueryId, total: int | None) -> None:
        totals = self._totals_of_family[query.family]
        if total is not None:
            self.scheduler.total = self._totals[query] = total
            totals.add(total)

    def _advance(self, task: Task, results: Results, links: list[Task]) -> bool:
        """Moves the index if the response has a new result, and says whether it has."""
        indexer, scope = self._indexer, self._scope(task)
        new = [kind for key, kind in results.others if key not in scope]
        if scope.add_all(results.saved):
            new.append(ResultKind.SAVED)
        if new:
            scope.add_all([key for key, _ in results.others])
            self._has_new_results = True
            self._repeats.clear()
            indexer.page_size = indexer.page_size or len(results)
            indexer.advance(len(results))
        has_new_rows = any(kind in _ROWS for kind in new) and not self._has_reached_total(task.query)
        # The rows of a directory are links to other queries.
        entries = [link for link in links if link.query != task.query and link.call.key not in self._occurrences]
        if entries and indexer.asked_by_page:
            indexer.page_size = indexer.page_size or len(entries)
        self._numbers.note_page(task, may_have_more=has_new_rows or bool(entries))
        return bool(new)

    def _scope(self, task: Task) -> Hashes:
        """An award may repeat a tender's rid, so a result is new for each label, path and declared query."""
        declared = None if task.query.guess else task.query.name
        return self._results_by_scope[str(task.edge.label), path_of(task.call), declared]

    def _is_past_last_index(self) -> bool:
        return 0 < (self._plan.last or 0) <= self._indexer.max_idx

    def _marked_if_past_total(self, seed: Task) -> Task:
        """Many sites answer the page after the last with an error."""
        is_new_listing = seed.role is Role.LISTING and seed.call.key not in self._occurrences
        is_past_total = is_new_listing and self._seeds.are_by_position and self._has_reached_total(seed.query)
        return seed._replace(is_tentative=True) if is_past_total else seed

    def _with_queries_of_links(self, task: Task, links: list[Task]) -> list[Task]:
        """An unnamed link of the listing's own label is its next page, unless such links branch or search anew."""
        links = [link._replace(query=own_query(link)) for link in links]
        unnamed = {link.call.key: link for link in links if link.edge.label == task.edge.label and not link.edge.query}
        unread = [link for key, link in unnamed.items() if key not in self._occurrences]
        if len({link.query for link in unread}) <= 1 and not any(self._searches_anew(task, link) for link in unread):
            return [link._replace(query=task.query) if link.call.key in unnamed else link for link in links]
        guess = task.query.family
        return [
            link._replace(query=QueryId(link.query.name, guess)) if link.call.key in unnamed else link for link in links
        ]

    def _searches_anew(self, task: Task, link: Task) -> bool:
        """A link to another date does, and so does one from the last page to another year, ministry or the like."""
        page, linked = Search.of(task.call), Search.of(link.call)
        first = Search.of(self._first_pages.setdefault(task.query, task.call))
        is_last_page = self._has_reached_total(task.query)
        return linked.changes_a_date_of(page) or (is_last_page and linked.changes_a_criterion_of(page, first))
