"""The facts that one pass records, and the counts that follow from them. Nothing here judges."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date

from ijf_crawl.engine.hashes import Hashes
from ijf_crawl.engine.model import CursorLost, Event, Failed, Halt, Halted, ListingRead, Loss, ResultKind, Unanswered
from ijf_crawl.engine.problems import Problem
from ijf_crawl.fetch.response import Fault
from ijf_crawl.history.tables import File
from ijf_crawl.store.fetch import Role


@dataclass
class Count:
    """What the pages of one query add up to."""

    name: str
    #: The pages were taken for one query by a guess.
    is_guessed: bool = False
    #: The crawler gave the query its name.
    is_declared: bool = False
    #: Each total that the site stated, in turn.
    totals: list[int] = field(default_factory=list)
    #: Distinct records, whether a row was saved as one or led to one.
    records: Hashes = field(default_factory=Hashes)
    saved: int = 0
    #: Distinct rows that the crawler left out on purpose.
    dropped: int = 0
    #: Distinct sections that may or may not be rows, and skipped rows that led to no record.
    unclear: int = 0
    #: Rows that gave a record, on all the distinct pages, however many share an id.
    rows: int = 0
    pages: int = 0
    #: The query has nothing of its own and leads to narrower ones, as a range over the site's cap does.
    was_split: bool = False
    leads_to_other_queries: bool = False
    pages_overlap: bool = False
    has_empty_page_before_full: bool = False
    has_gone_page_before_full: bool = False
    #: A page with new records whose offset lay beyond the end of the page before it.
    page_after_gap: ListingRead | None = None
    #: Its first request, if that asked for a later page than the first.
    late_start: ListingRead | None = None
    #: The last listing that was full, and the same as an earlier page.
    duplicate_page: ListingRead | None = None
    is_from_several_passes: bool = False


@dataclass
class PassFacts:
    listings: list[ListingRead] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    unanswered: list[Unanswered] = field(default_factory=list)
    lost_cursors: list[CursorLost] = field(default_factory=list)
    halts: list[Halted] = field(default_factory=list)
    #: Problems that are not the failure of a request.
    notices: list[Problem] = field(default_factory=list)
    #: By the key of each skipped row, the records that were saved beneath it.
    records_beneath: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    #: For each label of a form or a login: whether a response led on to further requests, did not, or both.
    forms_led_on: defaultdict[str, set[bool]] = field(default_factory=lambda: defaultdict(set))
    #: For each label of a saved section, the files that gave one, by query.
    files: defaultdict[str, dict[str, File]] = field(default_factory=lambda: defaultdict(dict))
    #: Of each table that was read: its response's label, its name, its headings, and the columns that it lacks.
    headings: set[tuple[str, str, tuple[str, ...], tuple[str, ...]]] = field(default_factory=set)
    #: Days for which the crawler found that the site has no data.
    unpublished_days: set[date] = field(default_factory=set)
    pages_asked: int = 0
    #: When the oldest listing was fetched.
    listed_at: float | None = None
    #: There is no use in calling `seed` again.
    has_ended_early: bool = False

    def record(self, event: Event) -> None:
        match event:
            case ListingRead():
                self.listings.append(event)
            case Failed():
                self.failures.append(event)
                self.has_ended_early |= event.loss is Loss.LISTING
            case Unanswered():
                self.unanswered.append(event)
                self.has_ended_early |= event.role is not Role.PAGE
            case CursorLost():
                self.lost_cursors.append(event)
                self.has_ended_early = True
            case Halted():
                self.halts.append(event)
                self.has_ended_early |= event.cause is Halt.NOTHING_NEW

    @property
    def is_going_round(self) -> bool:
        return any(halt.cause is Halt.NOTHING_NEW for halt in self.halts)

    def lost(self, loss: Loss) -> list[Failed]:
        return [failure for failure in self.failures if failure.loss is loss]

    def guessed_ends(self) -> list[ListingRead]:
        """Listings that are gone, and that only a guess makes later pages of a query that answered."""
        answered = {listing.query for listing in self.listings if not listing.is_gone}
        return [listing for listing in self.listings if listing.query not in answered]

    def problems(self) -> list[Problem]:
        return [*(failure.problem for failure in self.failures), *self.notices]

    def broken_records(self) -> set[str]:
        """Records that lack a page which the next pass will ask the site for."""
        gone = (failure for failure in self.lost(Loss.GONE_PAGE) if failure.problem.kind is not Fault.DISALLOWED)
        return self.partial_records(with_gone_pages=False) | {failure.record for failure in gone if failure.record}

    def partial_records(self, with_gone_pages: bool) -> set[str]:
        failures = (failure for failure in self.failures if with_gone_pages or failure.problem.is_error)
        events: list[Failed | Unanswered | CursorLost] = [*failures, *self.unanswered, *self.lost_cursors]
        return {event.record for event in events if event.record}

    def count(self, name: str, listings: list[ListingRead], ids_repeat: bool) -> Count:
        """With `ids_repeat`, each row of a page counts, although another on that page has its id."""
        count, record_of = Count(name), self._records_of_skipped_rows(listings)
        saved, unclear, dropped, pages = Hashes(), set[int](), Counter[int](), set[int]()
        had_empty_page = had_gone_page = False
        for listing in listings:
            results = listing.results
            led_to = array("q", (record_of[key] for key, _ in results.others if key in record_of))
            rows = results.saved + led_to if led_to else results.saved
            records, content = Hashes(_numbered(rows) if ids_repeat else rows), results.content()
            # Past the end, some sites state a total of 0.
            is_past_end = listing.total == 0 and bool(pages) and not rows
            if listing.total is not None and count.totals[-1:] != [listing.total] and not is_past_end:
                count.totals.append(listing.total)
            if listing.is_full and (content in pages or (rows and records <= count.records)):
                count.duplicate_page = listing
            had_empty_page |= listing.is_page and not listing.results and len(count.records) > 1
            had_gone_page |= listing.is_gone
            if content in pages or not listing.results:
                continue
            pages.add(content)
            if listing.is_page and not listing.is_repeat and not records <= count.records:
                count.pages_overlap |= not count.records.isdisjoint(records)
                count.has_empty_page_before_full |= had_empty_page and len(rows) > 1
                count.has_gone_page_before_full |= had_gone_page and len(rows) > 1
                count.page_after_gap = count.page_after_gap or (listing if listing.leaves_gap else None)
            count.records.add_all(records)
            count.rows += len(rows)
            saved.add_all(results.saved if led_to else records)
            dropped.update(_keys(listing, ResultKind.DROPPED))
            unclear.update(_keys(listing, ResultKind.UNCLEAR), _keys(listing, ResultKind.SKIPPED) - record_of.keys())
        # A dropped section that stands on several pages is a heading or a footer.
        once = {key for key, times in dropped.items() if times == 1}
        # One that comes before all the records, or after them, may be that too.
        doubtful = once.intersection([*_outside(listings, False), *_outside(listings[::-1], True)]) if once else once
        count.dropped = len(once - doubtful)
        unclear |= doubtful
        count.saved, count.unclear, count.pages = len(count.records if ids_repeat else saved), len(unclear), len(pages)
        is_empty = not (count.totals or count.records or count.dropped or count.unclear)
        count.was_split = is_empty and all(listing.leads_to_other_queries for listing in listings)
        count.late_start = listings[0] if listings[0].starts_midway else None
        count.is_declared = listings[0].query.guess is None
        count.leads_to_other_queries = any(listing.leads_to_other_queries for listing in listings)
        return count

    def _records_of_skipped_rows(self, listings: list[ListingRead]) -> dict[int, int]:
        """A link may carry a position or a token, so a skipped row is known by the record that it led to."""
        record_of: dict[int, int] = {}
        # A row may lead to several records. They all count as one of them, whichever row leads to them again.
        counted_as: dict[int, int] = {}
        for key, _ in (result for listing in listings for result in listing.results.others):
            if key not in record_of and (records := self.records_beneath.get(key)):
                new = records - counted_as.keys()
                record_of[key] = min(new) if new else counted_as[min(records)]
                counted_as |= dict.fromkeys(new, record_of[key])
        return record_of


def _outside(listings: list[ListingRead], at_end: bool) -> Iterator[int]:
    for listing in listings:
        yield from listing.results.keys_outside(at_end)
        if listing.results.saved or _keys(listing, ResultKind.SKIPPED):
            return


def _keys(listing: ListingRead, wanted: ResultKind) -> set[int]:
    return {key for key, kind in listing.results.others if kind is wanted}


def _numbered(rows: Iterable[int]) -> Iterable[int]:
    return (hash((row, number)) for row, times in Counter(rows).items() for number in range(times))
