"""Judges a crawl from its findings, and says what happened and what to do next."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.plan import Plan
from ijf_crawl.protocol import Settings
from ijf_crawl.store.parquet import Row

# A whole site has some private pages, which are only warned of. Most of them refused is another matter.
_MANY_REFUSALS = 5


class Verdict(NamedTuple):
    status: Status
    reason: str | None = None
    #: Walking the listings again may mend it.
    list_again: bool = False


def judge(findings: Findings, plan: Plan, settings: Settings, is_live: bool, is_stable: bool) -> Verdict:
    """`is_stable`: this walk found no result that the one before had not."""
    if findings.cut_short and findings.cut_short[0] is not Status.STOPPED:
        return Verdict(*findings.cut_short)
    if findings.unanswered:
        if is_live:
            return Verdict(Status.STOPPED, f"it reached its limit of {settings.max_requests} requests")
        return Verdict(Status.INCOMPLETE, f"the archive lacks {counted(findings.unanswered, 'request')}")
    asked = max(findings.pages_asked, 1)
    mismatch = None if plan.first else findings.tally.mismatch
    if findings.pages_failed > settings.max_failed_share * asked:
        failures = f"{counted(findings.pages_failed, 'page')} failed"
        return Verdict(Status.INCOMPLETE, f"{failures}, and {mismatch}" if mismatch else failures)
    if findings.pages_gone > settings.max_gone_share * asked:
        share = f"{findings.pages_gone:,} of {asked:,} pages beneath records are gone or disallowed"
        return Verdict(Status.INCOMPLETE, f"{share}, and max_gone_share is {settings.max_gone_share:g}")
    refused = sum(problem.count for problem in findings.problems.all() if problem.kind == "HTTP 403")
    if refused >= _MANY_REFUSALS and refused > asked / 2:
        return Verdict(Status.INCOMPLETE, f"the site refused {refused:,} of {asked:,} pages, which looks like a block")
    if reason := findings.lost_place or mismatch:
        return Verdict(Status.INCOMPLETE, reason, list_again=True)
    if findings.tally.doubt and not is_stable:
        return Verdict(Status.INCOMPLETE, f"the listing keeps shifting: {findings.tally.doubt}", list_again=True)
    return Verdict(Status.COMPLETE)


@dataclass(frozen=True)
class Outcome:
    """A crawl's row of `crawls`; its columns are attributes."""

    db: str
    s: str
    window: str
    row: Row

    def __getattr__(self, column: str) -> Any:
        if column == "row" or column not in self.row:
            raise AttributeError(column)
        return self.row[column]

    @property
    def is_complete(self) -> bool:
        return bool(self.status == Status.COMPLETE)

    @property
    def is_failure(self) -> bool:
        return self.status in (Status.INCOMPLETE, Status.FAILED)

    def __str__(self) -> str:
        stored = f"{counted(self.records, 'record')} in {counted(self.pages, 'page')}"
        name = f"{self.db}/{self.s} {self.window}"
        if self.is_complete:
            proof = "verified against the site's total" if self.completeness == "verified" else "assumed"
            lines = [f"{name} is complete ({proof}): {stored}, from {counted(self.requests, 'request')}."]
        else:
            verb = "is incomplete" if self.status == Status.INCOMPLETE else self.status
            lines = [f"{name} {verb}: {one_line(self.reason, 600)}. Stored so far: {stored}."]
        for problem in self.problems:
            example = f", for example {one_line(problem['url'])}" if problem["url"] else ""
            lines.append(f"  {problem['count']:,} x {one_line(problem['kind'])}{example}")
            if problem["message"]:
                lines.append(f"      {one_line(problem['message'], 600)}")
            if problem["fetch_id"] and problem["is_error"]:
                lines.append(f"      What the site sent: pipe show {problem['fetch_id']}")
        return "\n".join(lines if self.is_complete else [*lines, self._next_step()])

    def _next_step(self) -> str:
        if self.blocked:
            return "The block is not worked around. Ask the site's operator for access, or for a bulk file."
        if self.archive_id != self.crawl_id:
            return "The earlier crawl still stands. Mend the crawler and re-parse, or crawl these days again."
        if self.status == Status.STOPPED:
            return "Run the same command again to go on from there."
        if any(", label " in problem["kind"] for problem in self.problems):
            return f"Mend the crawler, then run this again, or with no network: pipe {self.db} {self.s} reparse"
        return "Mend the cause if it is yours, then run the same command again: it fetches only what it lacks."
