"""What one walk of a site found out, from which the crawl is judged."""

from dataclasses import dataclass, field
from enum import StrEnum

from ijf_crawl.engine.problems import Problems
from ijf_crawl.engine.tally import Tally


class Status(StrEnum):
    COMPLETE = "complete"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
    FAILED = "failed"


@dataclass
class Findings:
    tally: Tally = field(default_factory=Tally)
    problems: Problems = field(default_factory=Problems)
    #: Why the walk ended before its listings did.
    cut_short: tuple[Status, str] | None = None
    #: Why the server's cursor cannot be trusted, so that the listings must be walked again.
    lost_place: str | None = None
    blocked: bool = False
    #: Pages beneath records that were asked for, and those of them that failed or are gone.
    pages_asked: int = 0
    pages_failed: int = 0
    pages_gone: int = 0
    #: Requests with no answer, as the budget was spent or the archive lacks them.
    unanswered: int = 0
    #: Records that lack a page because it failed, and because it is gone.
    partial: set[str] = field(default_factory=set)
    partial_by_gone: set[str] = field(default_factory=set)
    #: When the oldest listing was fetched.
    listed_at: float | None = None
    is_mode_unsupported: bool = False
    is_over: bool = False

    def end(self, status: Status, reason: str, at_once: bool = True) -> None:
        """Not `at_once`, the walk goes on through the listings that are stored, so that their rows are kept."""
        self.cut_short = self.cut_short or (status, reason)
        self.is_over |= at_once
