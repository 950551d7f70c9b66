"""The verdict on a crawl: one pure function of what its passes recorded. Nothing else decides any part of it.

A crawl is **complete** when
  - its listings ended by themselves, and every request was answered,
  - no listing failed, and failed and gone pages are within their tolerated shares,
  - each total that the site stated held still and was reached,
  - each listing without a total held still and was read with no gap, and
  - it is no **wave**: it would not make many known records missing at once, unless their removal is accepted.

A complete crawl is **verified** when every query that it asked stated a total, and distinct records, with the rows
that the crawler left out on purpose, add up to exactly that. Otherwise it is **assumed**. Pages that only a guess
makes into one query may complete a crawl, but never verify it. Nor is it verified if a page is gone that lies
beneath no record, as that page may have held one.

A complete crawl **covers** the finished days of its window, but for those that the crawler found unpublished.

A complete crawl **proves an absence** when it asked for a whole window and is verified, or read a whole snapshot,
and one pass stored every record listed with no error. A page that is gone beneath a record does not matter to that.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from ijf_crawl.day_ranges import ranges
from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.hashes import Hashes
from ijf_crawl.engine.model import Completeness, Halt, ListingRead, Loss, Status
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.problems import HttpStatus, Notice, Problem
from ijf_crawl.engine.verdict.facts import Count, PassFacts
from ijf_crawl.fetch.response import Fault
from ijf_crawl.history.past import Losses
from ijf_crawl.protocol import Settings, unread

# A whole site has some private pages, which are only warned of. Most of them refused is another matter.
_MANY_REFUSALS = 5
# A wave takes over half of the known records and at least the first number, or over max_removed_share and the second.
_LEAST_OF_MOST, _LEAST_OF_SHARE = 3, 50
_NAME_THEM = "name each query with Edge(query=...)"


class Origin(Enum):
    """Where the responses come from. A replay cannot see a listing shift or a cursor skip, so it needs telling."""

    LIVE = auto()
    #: A fixture, or a crawl that was complete.
    SOUND_RECORDING = auto()
    #: A crawl that was stopped, or that had errors, which a fixed crawler may not have.
    UNFINISHED_RECORDING = auto()
    #: A crawl that was incomplete although nothing failed.
    DOUBTFUL_RECORDING = auto()
    EXPIRED_CHECKPOINT = auto()


class Policy(NamedTuple):
    settings: Settings
    origin: Origin = Origin.LIVE
    #: A crawler with a STATEMENT may leave out on purpose what it has stored before.
    has_statement: bool = False


class Comparison(NamedTuple):
    """How the crawl's records compare with those that were stored before it."""

    with_history: tuple[Losses, ...] = ()
    #: For a re-parse.
    with_original: Losses | None = None
    is_history_unreadable: bool = False


class Verdict(NamedTuple):
    status: Status
    #: Why the crawl is not complete.
    reason: str | None = None
    #: Another pass over the listings may fix it.
    relist: bool = False
    completeness: Completeness | None = None
    #: Why a complete crawl is verified, or only assumed.
    completeness_reason: str | None = None
    #: It asked for every record of its window, so a record that it lacks is worth noticing.
    lists_everything: bool = False
    proves_absence: bool = False
    #: Why a complete crawl proves no absence.
    no_absence_reason: str | None = None
    #: The last day that it covers, and the days before that which it does not, as runs of first and last day.
    covered_through: date | None = None
    uncovered: tuple[tuple[date, date], ...] = ()
    is_wave: bool = False
    is_blocked: bool = False
    #: robots.txt disallows a listing or a file.
    is_barred: bool = False
    expected_records: int | None = None
    warnings: tuple[Problem, ...] = ()


def decide(passes: Sequence[PassFacts], plan: Plan, policy: Policy, comparison: Comparison = Comparison()) -> Verdict:  # noqa: B008
    """Judges the last of `passes`. The earlier ones show whether a shifting listing has settled."""
    facts = passes[-1]
    counts = _counts(passes, policy)
    totals = [count.totals[-1] for count in counts if count.totals and not plan.first]
    shortfall = next(_shortfalls(counts, plan, policy), None)
    obstacle = _unfinished(facts, policy)
    if not obstacle and (obstacle := _too_many_failures(facts, shortfall, policy.settings)):
        obstacle = _with_losses(obstacle, plan, policy, comparison)
    obstacle = obstacle or _unreliable_listing(passes, counts, shortfall, policy)
    verdict = obstacle or _after_losses(_complete(passes, counts, plan, policy), comparison, policy.settings)
    has_block_page = any(failure.problem.kind is Fault.BLOCKED for failure in facts.failures)
    return verdict._replace(
        is_blocked=has_block_page or (verdict.status is not Status.COMPLETE and bool(_many_refusals(facts))),
        expected_records=sum(totals) if totals else None,
        warnings=(*verdict.warnings, *_warnings(facts, counts)),
    )


def _unfinished(facts: PassFacts, policy: Policy) -> Verdict | None:
    if policy.origin is Origin.EXPIRED_CHECKPOINT:
        return Verdict(Status.INCOMPLETE, "it was interrupted, and its checkpoint expired")
    for failure in facts.failures:
        if failure.problem.kind is Fault.BLOCKED:
            status = Status.FAILED if failure.loss is Loss.LISTING else Status.INCOMPLETE
            return Verdict(status, "the site blocked the crawl")
    if any(failure.problem.kind is Fault.DISALLOWED for failure in facts.lost(Loss.LISTING)):
        return Verdict(Status.FAILED, "robots.txt disallows a seed", is_barred=True)
    if facts.lost(Loss.LISTING):
        return Verdict(Status.FAILED, "a listing failed")
    for halt in facts.halts:
        return Verdict(Status.INCOMPLETE if halt.cause is Halt.NOTHING_NEW else Status.FAILED, halt.reason)
    if facts.unanswered and policy.origin is Origin.LIVE:
        return Verdict(Status.STOPPED, f"it reached its limit of {policy.settings.max_requests} requests")
    if facts.unanswered:
        return Verdict(Status.INCOMPLETE, f"the archive lacks {counted(len(facts.unanswered), 'request')}")
    return None


def _too_many_failures(facts: PassFacts, shortfall: str | None, settings: Settings) -> Verdict | None:
    asked, gone = max(facts.pages_asked, 1), len(facts.lost(Loss.GONE_PAGE))
    failed = len(facts.lost(Loss.PAGE)) + len(facts.lost(Loss.RESULTS))
    if failed > settings.max_failed_share * asked or facts.lost(Loss.RESULTS):
        reason = f"{counted(failed, 'page')} failed" + (f", and {shortfall}" if shortfall else "")
    elif gone > settings.max_gone_share * asked:
        share = f"{gone:,} of {asked:,} pages beneath records are gone or disallowed"
        reason = f"{share}, and max_gone_share is {settings.max_gone_share:g}"
    elif refused := _many_refusals(facts):
        reason = f"the site refused {refused:,} of {asked:,} pages, which looks like a block"
    else:
        return None
    return Verdict(Status.INCOMPLETE, reason)


def _many_refusals(facts: PassFacts) -> int:
    """How many pages answered 403, if most did. Otherwise 0."""
    refused = sum(failure.problem.kind == HttpStatus(403) for failure in facts.failures)
    return refused if refused >= _MANY_REFUSALS and refused > facts.pages_asked / 2 else 0


def _with_losses(failed: Verdict, plan: Plan, policy: Policy, comparison: Comparison) -> Verdict:
    """A few failures must not hide that a snapshot also lacks many of its records."""
    if not policy.settings.snapshot or _narrowing(plan, policy):
        return failed
    for losses in comparison.with_history[:1]:
        if is_sudden(losses, policy.settings):
            lack = f"it lacks {losses.lost:,} of the {losses.known:,} known records"
            failed = failed._replace(reason=f"{failed.reason}, and {lack}")
    return failed._replace(lists_everything=True)


def _unreliable_listing(
    passes: Sequence[PassFacts], counts: list[Count], shortfall: str | None, policy: Policy
) -> Verdict | None:
    for lost in passes[-1].lost_cursors:
        return Verdict(Status.INCOMPLETE, lost.reason, relist=True)
    unproven = [count for count in counts if not _is_exact(count)]
    for count in unproven:
        if (page := count.duplicate_page) and page.is_repeat and not _reaches_total(count, policy):
            return Verdict(Status.INCOMPLETE, f"the crawler is not paging: {page.url} gave a full page twice")
        if (page := count.page_after_gap) and not _reaches_total(count, policy):
            gap = f"rows were passed over: the offset of {page.url} lies beyond the end of the page before it"
            return Verdict(Status.INCOMPLETE, f"{gap} (check PAGE_SIZE, and give one section for each row, no more)")
        if (page := count.late_start) and not _reaches_total(count, policy):
            gap = f"rows were passed over: {page.url} begins a new query at the index that the one before it reached"
            return Verdict(Status.INCOMPLETE, f"{gap} (in `seed`, set scheduler.indexer.max_idx = 0 for each query)")
        if count.has_gone_page_before_full:
            return Verdict(Status.INCOMPLETE, f"a page in the middle of {one_line(count.name)} is gone")
    if shortfall:
        # One page that has as many rows as its total will say the same again.
        has_all_rows = any(count.pages == 1 and count.totals == [count.rows] for count in unproven)
        return Verdict(Status.INCOMPLETE, shortfall, relist=not has_all_rows)
    if policy.origin is Origin.DOUBTFUL_RECORDING and (unproven or not counts):
        return Verdict(Status.INCOMPLETE, "its listing was in doubt when it was fetched, and no total clears that")
    for count in unproven:
        if (count.pages_overlap or count.has_empty_page_before_full) and not _has_settled(count, passes, policy):
            sign = "a page repeated results of an earlier one" if count.pages_overlap else "a middle page was empty"
            return Verdict(Status.INCOMPLETE, f"the listing keeps shifting: {sign}", relist=True)
    return None


def _complete(passes: Sequence[PassFacts], counts: list[Count], plan: Plan, policy: Policy) -> Verdict:
    doubt = next(_doubts(passes, counts, plan), None)
    stated = counted(sum(count.totals[0] for count in counts if count.totals), "result")
    queries = f" for {len(counts):,} queries" if len(counts) > 1 else ""
    unpublished = passes[-1].unpublished_days
    covered_through = _last_covered(plan, unpublished)
    narrowing = _narrowing(plan, policy) or ("the site has no data for some of its days" if unpublished else None)
    gap = narrowing or next(_gaps(passes[-1], counts, doubt, policy.settings), None)
    return Verdict(
        Status.COMPLETE,
        completeness=Completeness.ASSUMED if doubt else Completeness.VERIFIED,
        completeness_reason=doubt or f"the site states {stated}{queries}, and as many distinct ones were seen",
        lists_everything=not narrowing,
        proves_absence=not gap,
        no_absence_reason=gap,
        covered_through=covered_through,
        uncovered=tuple(ranges(day for day in unpublished if covered_through and day < covered_through)),
    )


def _last_covered(plan: Plan, unpublished: set[date]) -> date | None:
    last = plan.covered_through
    while last and last in unpublished:
        last = last - timedelta(1) if last > plan.from_date else None
    return last


def _narrowing(plan: Plan, policy: Policy) -> str | None:
    """Why the crawl did not even ask for every record of its window."""
    if plan.first:
        return "only a range of indexes was asked for"
    if plan.file and not policy.settings.snapshot:
        return "an imported file may hold only some records, unless the crawler sets Settings(snapshot=True)"
    return "a crawler with a STATEMENT may leave out what it has stored before" if policy.has_statement else None


def _gaps(facts: PassFacts, counts: list[Count], doubt: str | None, settings: Settings) -> Iterator[str]:
    """Reasons why a record that the crawl lacks may still be listed."""
    if doubt and (not settings.snapshot or any(count.totals for count in counts)):
        yield doubt
    if any(failure.problem.is_error for failure in facts.failures):
        yield "some pages or rows failed"
    if any(len(outcomes) > 1 for outcomes in facts.forms_led_on.values()):
        yield "a form led to no results"
    if facts.guessed_ends():
        yield "a listing is gone, and only a guess takes it for the end of the pages"
    for count in counts:
        if count.is_from_several_passes:
            yield "no one pass saw every record"
        elif count.totals != [len(count.records)] and (count.totals or count.dropped or count.unclear):
            yield "the crawler left some rows out"
        elif not count.totals and (count.duplicate_page or count.pages_overlap or count.has_empty_page_before_full):
            yield "the pages of a listing without a total did not fit together"
    if settings.snapshot and any(each.loss is Loss.NOTHING and not each.record for each in facts.failures):
        yield "a request for further results failed"


def _after_losses(verdict: Verdict, comparison: Comparison, settings: Settings) -> Verdict:
    """Holds back a complete crawl that is a wave. If it proves no absence anyway, the loss is only warned of."""
    if comparison.is_history_unreadable and verdict.proves_absence:
        reason = "the earlier crawls could not be read, so a wave would have gone unnoticed"
        return verdict._replace(proves_absence=False, no_absence_reason=reason)
    if settings.accept_removals:
        return verdict
    if (losses := comparison.with_original) and is_sudden(losses, settings):
        reason = f"a wave: the re-parse lacks {losses.lost:,} of the {losses.known:,} records that the crawl has"
        return Verdict(Status.INCOMPLETE, reason, is_wave=True)
    for losses in comparison.with_history:
        if is_sudden(losses, settings) and losses.label != unread.LABEL:
            kind = f" labelled {losses.label!r}" if losses.label else ""
            loss = f"{losses.lost:,} of the {losses.known:,} known records{kind} are no longer listed"
            if losses.is_afterwards:
                loss = f"{losses.lost:,} of its {losses.known:,} records are not in the stored snapshot that follows it"
            if verdict.proves_absence:
                return Verdict(Status.INCOMPLETE, f"a wave: {loss}", is_wave=True)
            message = f"{loss}. None is marked as missing. Check the site and the crawler."
            return verdict._replace(warnings=(Problem(Notice.SUDDEN_LOSS, message, is_error=False),))
    return verdict


def is_sudden(losses: Losses, settings: Settings) -> bool:
    is_most = losses.lost > losses.known / 2 and losses.lost >= _LEAST_OF_MOST
    return is_most or (losses.lost > settings.max_removed_share * losses.known and losses.lost >= _LEAST_OF_SHARE)


def _doubts(passes: Sequence[PassFacts], counts: list[Count], plan: Plan) -> Iterator[str]:
    """Reasons why a complete crawl is only assumed."""
    if plan.first:
        yield "only a range of indexes was asked for"
    if not any(count.totals for count in counts):
        yield "the site states no total"
    for count in counts:
        name = one_line(count.name)
        if not count.totals:
            yield f"the site stated no total for {name}"
        elif count.is_guessed:
            yield f"its listings reach the total only if they are pages of one query; to verify that, {_NAME_THEM}"
        elif not _is_exact(count):
            yield f"the total for {name} is reached only by counting sections that may not be distinct results"
    asked = {listing.query for listing in passes[-1].listings}
    for listing in (listing for facts in passes[:-1] for listing in facts.listings):
        if listing.total and not listing.query.guess and listing.query not in asked:
            yield f"an earlier pass found results for {one_line(listing.query.name)}, and the last did not ask for it"
    for label, outcomes in passes[-1].forms_led_on.items():
        if len(outcomes) > 1:
            yield f"one response labelled {label!r} led to further requests, and another to none"
    if any(not failure.record for failure in passes[-1].lost(Loss.GONE_PAGE)):
        yield "a page that lies beneath no record is gone, and may have held one"


def _shortfalls(counts: list[Count], plan: Plan, policy: Policy) -> Iterator[str]:
    for count in counts:
        if plan.first or not count.totals or _reaches_total(count, policy):
            continue
        total, where = count.totals[0], f" for {one_line(count.name)}" if len(counts) > 1 else ""
        if len(count.totals) > 1:
            moved = f"the site's total{where} went from {total:,} to {count.totals[1]:,} during the crawl"
            yield f"{moved} (if these are separate queries, {_NAME_THEM})"
            continue
        seen = len(count.records) + count.dropped + count.unclear
        yield f"the site lists {counted(total, 'result')}{where}, {seen:,} were seen{_advice(count, counts)}"


def _advice(count: Count, counts: list[Count]) -> str:
    """How a crawler may have caused a shortfall on a site that withholds nothing."""
    if count.totals == [count.rows]:
        setting = "Settings(total_counts_rows=True)"
        return f" in {count.rows:,} rows (if the total counts rows, and ids repeat, set {setting})"
    if count.leads_to_other_queries:
        return f" (if it links to its own pages, {_NAME_THEM}; if to the searches that it counts, give no total)"
    if not count.is_declared and sum(other.totals == count.totals for other in counts) > 1:
        return f" (if the listings that state this total are pages of one query, {_NAME_THEM})"
    return ""


def _warnings(facts: PassFacts, counts: list[Count]) -> Iterator[Problem]:
    for listing in facts.guessed_ends():
        message = f"If it is another search or file, its records are missing. To settle that, {_NAME_THEM}."
        yield Problem(Notice.GUESSED_END, message, listing.url, is_error=False)
    for count in counts:
        if count.duplicate_page and not count.totals:
            message = "The site may ignore which page is asked for, and then later results are missing."
            yield Problem(Notice.SAME_PAGES, message, count.duplicate_page.url, is_error=False)


def _is_exact(count: Count) -> bool:
    """The one total is the number of records, or of records and the rows that were left out on purpose."""
    return count.totals in ([len(count.records)], [len(count.records) + count.dropped])


def _reaches_total(count: Count, policy: Policy) -> bool:
    """The one total is possible, as a section that was not saved may be a row that the site counts, or not."""
    records = count.rows if policy.settings.total_counts_rows else len(count.records)
    return len(count.totals) == 1 and count.saved <= count.totals[0] <= records + count.dropped + count.unclear


def _has_settled(count: Count, passes: Sequence[PassFacts], policy: Policy) -> bool:
    """The last pass found no record that the earlier ones had not."""
    known = (earlier.records for facts in passes[:-1] for earlier in _counts_of_pass(facts, policy))
    return policy.origin is Origin.SOUND_RECORDING or count.records <= Hashes(chain.from_iterable(known))


def _counts(passes: Sequence[PassFacts], policy: Policy) -> list[Count]:
    """A count for each query of the last pass, other than those that were split into narrower ones."""
    counts = [count for count in _counts_of_pass(passes[-1], policy) if not count.was_split]
    if len(passes) == 1 or policy.origin not in (Origin.LIVE, Origin.SOUND_RECORDING):
        return counts
    previous = {count.name: count for count in _counts(passes[:-1], policy)}
    return [_merge_previous_pass(count, previous.get(count.name)) for count in counts]


def _counts_of_pass(facts: PassFacts, policy: Policy) -> Iterator[Count]:
    ids_repeat = policy.settings.total_counts_rows
    groups: defaultdict[str, list[ListingRead]] = defaultdict(list)
    for listing in facts.listings:
        groups[listing.query.family].append(listing)
    for guess, listings in groups.items():
        queries: defaultdict[str, list[ListingRead]] = defaultdict(list)
        for listing in listings:
            queries[listing.query.name].append(listing)
        apart = [facts.count(name, pages, ids_repeat) for name, pages in queries.items()]
        with_total = [count for count in apart if count.totals]
        if len(apart) == 1 or (with_total and all(_reaches_total(count, policy) for count in with_total)):
            yield from apart
        else:
            yield dataclasses.replace(facts.count(guess, listings, ids_repeat), is_guessed=True)


def _merge_previous_pass(count: Count, previous: Count | None) -> Count:
    """Where ties sort differently on each request, no one pass sees every record, but several together may."""
    if previous and previous.totals and not count.totals:
        # An outage during the last pass does not cancel what the site stated before it.
        count = dataclasses.replace(count, totals=previous.totals[-1:], is_from_several_passes=True)
    if not previous or len(count.totals) != 1 or previous.totals != count.totals or _is_exact(count):
        return count
    records = Hashes(chain(count.records, previous.records))
    if count.dropped or count.unclear or len(records) > count.totals[0]:
        return count
    return dataclasses.replace(count, records=records, is_from_several_passes=True)
