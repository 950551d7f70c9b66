"""What went wrong in a walk. A thousand equal failures are one line and one example."""

import logging
from dataclasses import dataclass

from ijf_crawl.store.fetch import Fetch

log = logging.getLogger(__name__)


@dataclass
class Problem:
    kind: str
    #: False for a warning, such as a page that is gone.
    is_error: bool
    count: int
    url: str | None
    message: str
    fetch_id: str | None


class Problems:
    def __init__(self) -> None:
        self._by_kind: dict[tuple[str, bool], Problem] = {}

    def add(self, kind: str, message: str, url: str | None, fetch_id: str | None, is_error: bool) -> None:
        log.debug("%s at %s: %s", kind, url, message)
        example = Problem(kind, is_error, 0, url, message[:1000], fetch_id)
        self._by_kind.setdefault((kind, is_error), example).count += 1

    def add_failed(self, fetch: Fetch, is_error: bool) -> None:
        self.add(failure_kind(fetch), fetch.response.error or "", fetch.url, fetch.fetch_id, is_error)

    def all(self) -> list[Problem]:
        return sorted(self._by_kind.values(), key=lambda problem: (not problem.is_error, -problem.count))

    def count(self, is_error: bool) -> int:
        return sum(problem.count for problem in self._by_kind.values() if problem.is_error == is_error)


def failure_kind(fetch: Fetch) -> str:
    return str(fetch.response.fault or f"HTTP {fetch.response.status}")
