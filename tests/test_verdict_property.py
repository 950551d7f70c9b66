"""Properties of `decide` on generated sites, with no HTTP. Each site is made from its seed, which a failure names."""

import functools
import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

from ijf_crawl.engine.model import Completeness, Failed, ListingRead, Loss, QueryId, ResultKind, Results, Status
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.problems import HttpStatus, Problem
from ijf_crawl.engine.verdict.completeness import Policy, Verdict, decide
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.protocol import Settings

PLAN = Plan("date", "2024-03-05T00:00:00", "2024-03-05T23:59:59", "2024-03-06")
POLICY = Policy(Settings(max_failed_share=0.5, max_gone_share=0.5))
FAULTS = ("cap", "outage", "gone", "maintenance", "empty page", "shuffle", "repeat", "edit", "broken row", "lost page")
PROBLEM = Problem(HttpStatus(500), "")
HEADINGS = (-1, ResultKind.NOT_A_RESULT)


@dataclass
class Query:
    id: QueryId
    rows: list[int]
    #: The most rows that the site will list.
    cap: int | None = None
    #: One insertion and one removal would leave the total as it was, which nothing can detect.
    only_grows: bool = True
    #: The rows that have been there since the crawl began.
    lasting: set[int] = field(default_factory=set)


@dataclass
class Crawl:
    seed: int
    verdict: Verdict
    passes: list[PassFacts]
    listed_throughout: set[int]
    stored_by_pass: list[set[int]]

    @property
    def is_verified(self):
        return self.verdict.completeness is Completeness.VERIFIED


class Site:
    def __init__(self, seed, faults, pages_are_guessed=False):
        self.seed, self.dice, self.pages_are_guessed = seed, random.Random(seed), pages_are_guessed
        dice = self.dice
        self.faults = dice.sample(faults, dice.randint(1, 3)) if faults else []
        self.page_size, self.has_headings = dice.randint(1, 4), dice.random() < 0.3
        self.rows_are_skipped, self.records_per_row = dice.random() < 0.4, dice.randint(1, 2)
        self.states_total_once, self.asks_past_the_end = dice.random() < 0.3, dice.random() < 0.5
        self.new_ids, self.tokens = itertools.count(100), itertools.count(10_000)
        # Equal totals are what lets one query pass for another, so they are made common.
        usual_length, self.queries = dice.randint(0, 8), []
        for number in range(1 if pages_are_guessed else dice.randint(1, 3)):
            rows = dice.sample(range(20), dice.choice([usual_length, dice.randint(0, 8)]))
            name = QueryId(f"query {number}", dice.choice([None, "one search"]))
            cap = dice.randint(0, 6) if self.suffers("cap", 0.6) else None
            self.queries.append(Query(name, rows, cap, dice.random() < 0.5, set(rows)))

    def suffers(self, fault, chance=0.15):
        return fault in self.faults and self.dice.random() < chance

    def records_of(self, row):
        return {row + 1000 * number for number in range(self.records_per_row if self.rows_are_skipped else 1)}

    def crawl(self):
        """Lists again for as long as the verdict asks, as the engine does."""
        passes, stored = [], []
        while not passes or (decide(passes, PLAN, POLICY).relist and len(passes) < 4):
            passes.append(PassFacts())
            stored.append(set())
            for query in self.queries:
                self.list_query(query, passes[-1], stored[-1])
        lasting = {record for query in self.queries for row in query.lasting for record in self.records_of(row)}
        return Crawl(self.seed, decide(passes, PLAN, POLICY), passes, lasting, stored)

    def list_query(self, query, evidence, stored):
        for start in itertools.count(0, self.page_size):
            self.change(query)
            name = QueryId(f"page at {start}", "one search") if self.pages_are_guessed else query.id
            if self.suffers("outage", 0.05):
                evidence.record(Failed(self.dice.choice([Loss.LISTING, Loss.RESULTS]), PROBLEM))
                break
            if self.suffers("gone") or self.suffers("maintenance"):
                evidence.record(ListingRead(name, None, Results(), is_gone="gone" in self.faults))
                break
            shown = query.rows[: query.cap]
            rows = [] if self.suffers("empty page") else shown[start : start + self.page_size]
            if rows and self.suffers("repeat", 0.3):
                rows[0] = self.dice.choice(shown)
            results = [HEADINGS] * self.has_headings + [self.read(row, evidence, stored) for row in rows]
            total = None if start and self.states_total_once else len(query.rows)
            evidence.record(ListingRead(name, total, Results(results), is_full=len(rows) == self.page_size))
            if start + (0 if self.asks_past_the_end else self.page_size) >= len(shown):
                break

    def change(self, query):
        if self.suffers("shuffle", 0.5):
            self.dice.shuffle(query.rows)
        # An edit after the only page that states a total cannot be detected.
        if self.suffers("edit") and not self.states_total_once:
            if query.only_grows:
                query.rows.insert(self.dice.randint(0, len(query.rows)), next(self.new_ids))
            elif query.rows:
                query.lasting.discard(query.rows.pop(self.dice.randrange(len(query.rows))))

    def read(self, row, evidence, stored):
        evidence.pages_asked += 1
        if self.suffers("broken row"):
            evidence.record(Failed(Loss.PAGE, PROBLEM))
            return next(self.tokens), ResultKind.UNCLEAR
        if not self.rows_are_skipped:
            stored.add(row)
            return row, ResultKind.SAVED
        # The link carries a token, so the row's own key says nothing of which record it is.
        key = next(self.tokens)
        if self.suffers("lost page"):
            evidence.record(Failed(self.dice.choice([Loss.PAGE, Loss.GONE_PAGE]), PROBLEM))
        else:
            evidence.records_beneath[key] = self.records_of(row)
            stored.update(self.records_of(row))
        return key, ResultKind.SKIPPED


@functools.cache
def troubled_crawls():
    return [Site(seed, FAULTS).crawl() for seed in range(4000)]


def test_the_generated_sites_reach_every_verdict():
    seen = Counter(
        (crawl.verdict.status, crawl.verdict.completeness, crawl.verdict.proves_absence, len(crawl.passes) > 1)
        for crawl in troubled_crawls()
    )
    for is_relisted in (False, True):
        assert seen[Status.COMPLETE, Completeness.VERIFIED, True, is_relisted] >= 20
        assert seen[Status.COMPLETE, Completeness.ASSUMED, False, is_relisted] >= 20
        assert seen[Status.INCOMPLETE, None, False, is_relisted] >= 20
    assert seen[Status.COMPLETE, Completeness.VERIFIED, False, True] >= 20
    assert seen[Status.FAILED, None, False, False] >= 20


def test_a_verified_crawl_has_stored_every_record_that_was_listed_throughout():
    for crawl in troubled_crawls():
        if crawl.is_verified:
            assert crawl.listed_throughout <= set().union(*crawl.stored_by_pass), crawl.seed


def test_an_absence_is_proved_only_by_a_verified_crawl_whose_last_pass_has_every_record():
    for crawl in troubled_crawls():
        if crawl.verdict.proves_absence:
            assert crawl.is_verified, crawl.seed
            assert crawl.listed_throughout <= crawl.stored_by_pass[-1], crawl.seed


def test_every_verdict_gives_its_reason():
    for crawl in troubled_crawls():
        verdict, is_complete = crawl.verdict, crawl.verdict.status is Status.COMPLETE
        assert bool(verdict.completeness) == bool(verdict.completeness_reason) == is_complete, crawl.seed
        assert bool(verdict.reason) != is_complete, crawl.seed


def test_a_lost_listing_is_never_complete():
    for crawl in troubled_crawls():
        if crawl.passes[-1].lost(Loss.LISTING) or crawl.passes[-1].lost(Loss.RESULTS):
            assert crawl.verdict.status is not Status.COMPLETE, crawl.seed


def test_pages_that_are_one_query_only_by_a_guess_are_complete_but_never_verified():
    for seed in range(500):
        site = Site(seed, (), pages_are_guessed=True)
        if len(site.queries[0].rows) > site.page_size:
            verdict = site.crawl().verdict
            assert (verdict.completeness, verdict.proves_absence) == (Completeness.ASSUMED, False), seed


def test_a_healthy_site_is_verified_in_one_pass():
    for seed in range(1000):
        crawl = Site(seed, ()).crawl()
        assert (crawl.is_verified, crawl.verdict.proves_absence, len(crawl.passes)) == (True, True, 1), seed
