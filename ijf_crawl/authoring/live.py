"""Tries a source against its site with a few requests, and says what came of it and what to do."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ijf_crawl import api, environment
from ijf_crawl.authoring import live_report, sample
from ijf_crawl.authoring.check import described, field_faults
from ijf_crawl.authoring.sample import Sample
from ijf_crawl.display import one_line
from ijf_crawl.engine import access
from ijf_crawl.engine.access import Route
from ijf_crawl.engine.model import Completeness, Status
from ijf_crawl.engine.run import ModeNotSupported
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.fetch.preview import CUT_HEADER, PreviewFetcher
from ijf_crawl.fetch.response import GONE, Fault
from ijf_crawl.history import headings
from ijf_crawl.history.current import current_crawls
from ijf_crawl.loading.loader import Crawler, describe
from ijf_crawl.loading.sources import Source
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.locate import is_s3, open_root

MAX_REQUESTS = 12
_NO_ANSWER = {*Fault, *(f"HTTP {status}" for status in (401, 403, 408, 429, *range(500, 600)))}
_GONE = {Fault.DISALLOWED, *(f"HTTP {status}" for status in GONE)}
_CHOICES_OF_MODE = ("from_date", "to_date", "hist", "file")


class Result(StrEnum):
    WORKS = "works"
    BARRED = "barred"
    BLOCKED = "blocked"
    LAYOUT_CHANGED = "layout changed"
    SERVED = "served, not read"
    NOT_PROVEN = "not proven"
    NOT_REACHABLE = "not reachable"
    IMPORT_ONLY = "import only"
    BROKEN = "broken"


@dataclass
class Finding:
    result: Result
    #: It follows the source's name.
    headline: str
    to_do: str
    #: These may quote the site, so they are for the terminal alone.
    details: list[str] = field(default_factory=list)
    #: What the report may say.
    seen: dict[str, Any] = field(default_factory=dict)

    @property
    def is_sound(self) -> bool:
        return self.result in (Result.WORKS, Result.IMPORT_ONLY)


def check(source: Source, **options: Any) -> Finding:
    """A wrong option is raised. Whatever is wrong with one source is its finding, so that the others are tried."""
    try:
        crawler = describe(source)
        if not options.get("file") and access.is_import_only(crawler):
            to_do = access.in_brief(crawler, Route.DOWNLOAD)
            return Finding(Result.IMPORT_ONLY, "has no site to try", to_do, [access.standing_advice(crawler)])
        with ExitStack() as stack:
            crawled = _crawl(crawler, options, stack)
            finding = _judged(crawled)
            finding.seen = live_report.seen(crawled)
            return finding
    except UsageError:
        raise
    except IjfError as error:
        return Finding(Result.BROKEN, "cannot be checked", "See the error above", [str(error)])


def _crawl(crawler: Crawler, options: dict[str, Any], stack: ExitStack) -> Sample:
    options = options | {"max_requests": options.get("max_requests") or MAX_REQUESTS}
    try:
        return stack.enter_context(sample.crawl(crawler, parts=api.Parts(http=PreviewFetcher), **options))
    except ModeNotSupported as error:
        if any(options.get(name) for name in _CHOICES_OF_MODE):
            raise IjfError(str(error)) from error
    return _crawl(crawler, options | {"hist": True}, stack)


def _judged(crawled: Sample) -> Finding:
    outcome, crawler = crawled.outcome, crawled.crawler
    problems = [described(problem) for problem in outcome.problems]
    if outcome.is_refused:
        result = Result.BLOCKED if outcome.blocked else Result.BARRED
        headline = "cannot be checked: the site refuses automated clients"
        return Finding(result, headline, access.next_step(crawler, outcome.blocked), [*problems, outcome.advice])
    fetches = list(crawled.archive.rows("fetches", outcome.crawl_id, ["status", "headers", "error_kind"]))
    is_cut = any(CUT_HEADER in (fetch["headers"] or "") for fetch in fetches)
    has_unread_file = any(fetch["status"] == 200 and fetch["error_kind"] == Fault.TOO_LARGE for fetch in fetches)
    errors = [error for error in crawled.errors if not (has_unread_file and error["kind"] == Fault.TOO_LARGE)]
    if errors and all(error["kind"] in _NO_ANSWER for error in errors):
        headline = "cannot be checked: the site gave no usable answer"
        return Finding(Result.NOT_REACHABLE, headline, "Check this machine's network, or try again later", problems)
    # The first rows of a file need not reach its total, nor fill each field.
    is_partial = (is_cut or has_unread_file) and not errors
    if faults := [] if is_partial else crawled.faults or [*field_faults(crawler, crawled)]:
        to_do = "Send the report to the maintainers, or fix the crawler; `try` shows what it makes of one page"
        warnings = [described(problem) for problem in outcome.problems if not problem["is_error"]]
        return Finding(Result.LAYOUT_CHANGED, "no longer matches its site", to_do, faults + warnings)
    if changes := list(_changed_columns(crawled)):
        to_do = "Check that the crawler reads the columns that you need, and send the report to the maintainers"
        return Finding(Result.LAYOUT_CHANGED, "still reads its site, whose columns have changed", to_do, changes)
    crawl = access.command(crawler, Route.CRAWL)
    if has_unread_file:
        headline = "is served a large file, whose start does not show its layout"
        return Finding(Result.SERVED, headline, f"Only a whole crawl shows more: {crawl}")
    if not outcome.records:
        more = f"`pipe check {outcome.db} {outcome.s} --live --max-requests {4 * max(outcome.requests, MAX_REQUESTS)}`"
        to_do = (
            f"Allow more requests: {more}" if outcome.status == Status.STOPPED else "Choose other days with -f and -t"
        )
        return Finding(Result.NOT_PROVEN, f"is not proven: {crawled.summary}", to_do, problems)
    if outcome.status == Status.STOPPED and outcome.records == len(outcome.partial_rids):
        headline = f"is not proven: {crawled.summary}, with pages missing"
        return Finding(Result.NOT_PROVEN, headline, "Raise --max-requests", problems)
    if outcome.status == Status.STOPPED and any(problem["kind"] in _GONE for problem in outcome.problems):
        headline = f"is not proven: {crawled.summary}, and some pages are gone"
        return Finding(Result.NOT_PROVEN, headline, "Raise --max-requests", problems)
    proof = ", as many as the site states" if outcome.completeness == Completeness.VERIFIED else ""
    proof += ", in the first rows of a large file" * is_cut
    return Finding(Result.WORKS, f"matches its site: {crawled.summary}{proof}", crawl, problems)


def _changed_columns(crawled: Sample) -> Iterator[str]:
    """Since the crawls in the user's data root, which is only read, and is not made if there is none."""
    outcome = crawled.outcome
    if outcome.headings and (is_s3(environment.DATA.text()) or (environment.DATA.folder() / "crawls").is_dir()):
        stored = current_crawls(Archive(open_root(), outcome.db, outcome.s).crawls())
        yield from (one_line(change, 1000) for change in headings.changes(outcome.headings, stored))
