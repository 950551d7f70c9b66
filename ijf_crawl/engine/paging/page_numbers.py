"""Keeps a crawler's page number in step with the site's pages.

The number is the count of results divided by PAGE_SIZE. Left alone, it would stay on a page that is short, and would
pass over pages after one that is long, or when several queries add to the count.
"""

from collections import Counter

from ijf_crawl.engine.model import Task
from ijf_crawl.protocol.scheduler import Indexer
from ijf_crawl.store.fetch import Role


class PageNumbers:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        #: The page after a short one had results, so a failure of such a page is a loss.
        self.has_short_pages = False
        self.begin_iteration([])

    @property
    def current(self) -> int:
        """The page number, read without the indexer taking it that the crawler asked."""
        indexer, was_asked = self._indexer, self._indexer.asked_by_page
        number, indexer.asked_by_page = indexer.page_number, was_asked
        return number

    def begin_iteration(self, seeds: list[Task]) -> None:
        self._first_page = self.current
        #: The requests that may carry the number, and how many pages of each one's query have been read.
        self._numbered: set[str] = set()
        self._pages_read: Counter[str] = Counter()
        self._may_have_more = False
        self.expect(seeds)

    def expect(self, tasks: list[Task]) -> None:
        """Notes the listings that are seeds, or that a form leads to."""
        for task in tasks:
            if task.role is Role.LISTING:
                self._numbered.add(task.call.key)
                self._pages_read[task.query.family] += 0

    def may_be_in(self, task: Task) -> bool:
        return task.call.key in self._numbered

    def note_page(self, task: Task, may_have_more: bool) -> None:
        if task.query.family in self._pages_read:
            self._pages_read[task.query.family] += 1
        if may_have_more and self.may_be_in(task):
            self._may_have_more = True
            self.has_short_pages |= task.is_tentative

    @property
    def is_stuck(self) -> bool:
        """The number has not moved, although this iteration's page may not be the last."""
        return self._may_have_more and self.current == self._first_page

    @property
    def pages_passed_over(self) -> int:
        """How far the number has run ahead of the pages that this iteration read."""
        return max(self.current - self._next_page, 0) if self._pages_read.total() else 0

    @property
    def has_read_one_page(self) -> bool:
        return self._pages_read.total() == 1

    def hold_back(self) -> None:
        self._indexer.page_correction -= self.pages_passed_over

    def move_index_to_next_page(self) -> None:
        """For a crawler that works out the number from the index itself, and so sees no correction."""
        self._indexer.max_idx = (self._next_page - 1) * (self._indexer.page_size or 0)

    @property
    def _next_page(self) -> int:
        return self._first_page + max(self._pages_read.values(), default=0)
