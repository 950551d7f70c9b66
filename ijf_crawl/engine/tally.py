"""Counts the distinct results of each query against the site's own total, and notices a shifting list."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.visit import Visit


class Kind(Enum):
    SAVED = auto()
    #: Not saved itself, but it leads to pages.
    FOLLOWED = auto()
    #: Neither saved nor followed.
    DROPPED = auto()
    #: A pager, or a whole page that says "no results": the site does not count it.
    FURNITURE = auto()


@dataclass
class _Query:
    totals: list[int] = field(default_factory=list)
    results: set[int] = field(default_factory=set)
    saved: int = 0
    dropped: int = 0
    #: Why pages may have been missed, if there is no total to tell.
    doubt: str | None = None
    had_empty_page: bool = False

    @property
    def is_met(self) -> bool:
        # A signal may be a row that the site counts, or a heading that it does not.
        return len(self.totals) == 1 and self.saved <= self.totals[0] <= len(self.results)


class Tally:
    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.saved = 0
        self._queries: defaultdict[str, _Query] = defaultdict(_Query)
        self._borrowed = False

    def add(self, visit: Visit, total: int | None, results: list[tuple[int, Kind]], is_page: bool) -> int:
        """Takes the results of one response, and says how many are new. `is_page`: a page of its own."""
        query, seen_before = self._queries[visit.query], len(self.seen)
        # Past the end, some sites state a total of 0.
        is_past_end = total == 0 and query.is_met
        if total is not None and query.totals[-1:] != [total] and not is_past_end:
            query.totals.append(total)
        repeats = any(kind is Kind.SAVED and key in query.results for key, kind in results)
        count_before = len(query.results)
        for key, kind in results:
            self.seen.add(key ^ visit.scope)
            if kind is not Kind.FURNITURE and key not in query.results:
                query.results.add(key)
                query.saved += kind is Kind.SAVED
                self.saved += kind is Kind.SAVED
                query.dropped += kind is Kind.DROPPED
        if is_page and len(query.results) > count_before:
            if repeats:
                query.doubt = "a page repeated results of an earlier one"
            elif query.had_empty_page and len(results) > 1:
                query.doubt = "an empty page came before a full one"
        query.had_empty_page |= is_page and not results and count_before > 1
        return len(self.seen) - seen_before

    def is_new(self, visit: Visit, key: int) -> bool:
        return key ^ visit.scope not in self.seen

    def borrow(self, earlier: "Tally") -> None:
        """Counts what an earlier walk saw too, where the total has not moved: ties may sort anyhow."""
        for name, query in self._queries.items():
            other = earlier._queries.get(name)
            if other and len(query.totals) == 1 and other.totals == query.totals and not query.is_met:
                union = query.results | other.results
                # Only rids are the same in each walk: a link or a dropped row may carry a token.
                are_all_rids = all(each.saved == len(each.results) for each in (query, other))
                if are_all_rids and len(union) <= query.totals[0]:
                    query.results, query.saved, self._borrowed = union, len(union), True
        self.seen |= earlier.seen

    def is_met(self, name: str) -> bool:
        return self._queries[name].is_met

    @property
    def expected(self) -> int | None:
        totals = [query.totals[-1] for query in self._queries.values() if query.totals]
        return sum(totals) if totals else None

    @property
    def is_verified(self) -> bool:
        asked = [query for query in self._queries.values() if query.totals or query.results]
        return bool(asked) and all(query.is_met for query in asked)

    @property
    def accounts_for_all(self) -> bool:
        """One walk saved or followed every result that the site counts."""
        counts = ((len(q.results) - q.dropped, q.totals[0]) for q in self._queries.values() if q.totals)
        return self.is_verified and not self._borrowed and all(kept >= total for kept, total in counts)

    @property
    def doubt(self) -> str | None:
        return next((query.doubt for query in self._queries.values() if query.doubt and not query.totals), None)

    @property
    def mismatch(self) -> str | None:
        for name, query in self._queries.items():
            if query.totals and not query.is_met:
                where = f" for {one_line(name)}" if len(self._queries) > 1 else ""
                if len(query.totals) > 1:
                    return (
                        f"the site's total{where} went from {query.totals[0]:,} to {query.totals[1]:,} during "
                        "the crawl (if these are separate queries, name them with Edge(query=...))"
                    )
                return f"the site lists {counted(query.totals[0], 'result')}{where}, {len(query.results):,} were seen"
        return None
