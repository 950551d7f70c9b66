"""Halves a range that did not end complete until its bad days stand alone, so that the good ones can turn green."""

import logging
from collections import deque
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from ijf_crawl.display import counted
from ijf_crawl.engine.model import Status
from ijf_crawl.engine.problems import HttpStatus
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.fetch.response import Fault

log = logging.getLogger(__name__)

# Finding one bad day fetches the range about twice over.
BUDGET_FACTOR, LEAST_BUDGET = 3, 200
_MANY_FAILURES = 5
#: If the listings of this many parts fail before any part is complete, the site is down. That is two halvings.
_FAILED_PARTS_OF_OUTAGE = 4
#: These say nothing of any one day, or they ask us to stay away.
_OF_THE_HOST = {
    *(Fault.CONNECTION, Fault.TLS, Fault.REFUSED, Fault.DISALLOWED, Fault.NO_ROBOTS, Fault.HOST_DOWN),
    *(str(HttpStatus(code)) for code in (401, 429, 503)),
}


class Split(NamedTuple):
    #: In the order of their days. Where two overlap, the narrower one is the later word on its days.
    outcomes: list[Outcome]
    #: What the split cost, and why it ended early. None if nothing was split.
    account: str | None = None


def can_split(outcome: Outcome) -> bool:
    """Only what a few days may have caused. Asking again would not fix the rest, and would press the site."""
    return outcome.mode == "date" and outcome.from_date < outcome.to_date and _is_local_fault(outcome)


def default_budget(outcome: Outcome) -> int:
    return int(max(LEAST_BUDGET, BUDGET_FACTOR * outcome.requests))


def split(whole: Outcome, crawl: Callable[[date, date, int], Outcome], progress: Progress, budget: int) -> Split:
    """`crawl` takes two days and a limit on requests. Wide ranges go first, as they may clear the most days."""
    limit = progress.fetched + budget
    if whole.errors:
        # This fetches only what failed, which is far cheaper than a split if the fault has passed.
        whole = crawl(whole.from_date, whole.to_date, budget)
        if not can_split(whole):
            return Split([whole])
    waiting, early_end = deque(_halves(whole)), ""
    ended: list[Outcome] = []
    failed_parts = 0
    while waiting and not early_end:
        if progress.fetched >= limit:
            early_end = " The budget ran out: raise split_budget in the launchpad, or materialize fewer days."
            break
        first, last, parent = waiting.popleft()
        log.info("%s is incomplete. Crawling %s to %s apart.", parent.window, first, last)
        outcome = crawl(first, last, limit - progress.fetched)
        failed_parts += outcome.status == Status.FAILED
        if failed_parts >= _FAILED_PARTS_OF_OUTAGE and not any(each.is_complete for each in [*ended, outcome]):
            return Split([whole], f"{whole.window} was split, but the listings of its parts failed too.")
        if can_split(outcome):
            waiting += _halves(outcome)
        elif outcome.status == Status.STOPPED:
            waiting.append((first, last, parent))
            limit = min(limit, progress.fetched)
        else:
            ended.append(outcome)
            if outcome.blocked or outcome.is_wave or (outcome.status == Status.FAILED and not _is_local_fault(outcome)):
                early_end = f" It was not split further after {outcome.window}."
    ended += {parent.crawl_id: parent for *_, parent in waiting}.values()
    account = f"{whole.window} was split, with a budget of {counted(budget, 'request')}.{early_end}"
    return Split(sorted(ended, key=lambda each: (each.from_date, each.from_date - each.to_date)), account)


def _is_local_fault(outcome: Outcome) -> bool:
    if outcome.status == Status.FAILED:
        # A listing failed. It may be the search for one day, or one record may break each search that finds it.
        errors = [problem for problem in outcome.problems if problem["is_error"]]
        is_of_listing = all(error["fetch_id"] and error["kind"] not in _OF_THE_HOST for error in errors)
        return bool(errors) and is_of_listing and not outcome.is_refused
    failures = outcome.errors + outcome.warnings
    is_widespread = failures >= _MANY_FAILURES and failures > outcome.records / 2
    return outcome.status == Status.INCOMPLETE and not (outcome.blocked or outcome.is_wave or is_widespread)


def _halves(outcome: Outcome) -> list[tuple[date, date, Outcome]]:
    middle = outcome.from_date + timedelta((outcome.to_date - outcome.from_date).days // 2)
    return [(middle + timedelta(1), outcome.to_date, outcome), (outcome.from_date, middle, outcome)]
