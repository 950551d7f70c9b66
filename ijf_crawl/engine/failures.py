"""What a request that gave no usable page means for the crawl: nothing, a warning, an error or its end."""

from ijf_crawl.engine.findings import Findings, Status
from ijf_crawl.engine.problems import failure_kind
from ijf_crawl.engine.supply import Supply
from ijf_crawl.engine.visit import NO_RECORD, Visit
from ijf_crawl.fetch.call import redacted
from ijf_crawl.fetch.response import GONE, Fault
from ijf_crawl.protocol import Scheduler, Settings
from ijf_crawl.store.fetch import Fetch, Role


class Failures:
    def __init__(self, findings: Findings, scheduler: Scheduler, settings: Settings, supply: Supply) -> None:
        self._findings, self._scheduler, self._settings, self._supply = findings, scheduler, settings, supply

    def not_ok(self, visit: Visit, fetch: Fetch) -> None:
        response, findings = fetch.response, self._findings
        is_gone = response.status in GONE and not response.fault
        is_seed = visit.lineage is None
        is_page = visit.role is Role.PAGE and not visit.is_like_listing
        is_optional = is_page or (self._settings.parse_errors and not is_seed)
        if is_gone and visit.role is Role.PROBE:
            self._scheduler.indexer.max_idx += 1  # Ids have gaps.
        elif is_gone and is_seed and visit.role is Role.LISTING and (self._settings.expect_404 or not visit.is_first):
            findings.tally.add(visit, None, [], is_page=True)  # Past the last page.
        elif is_optional and (is_gone or self._is_off_limits(fetch)):
            findings.problems.add_failed(fetch, is_error=False)
            findings.pages_gone += not (is_gone and self._settings.expect_404)
            _mark(findings.partial_by_gone, visit)
        elif response.status == 403 and visit.role in (Role.LISTING, Role.PRIME):
            self.fail(visit, fetch, Fault.BLOCKED, response.error or "the site answered HTTP 403")
        else:
            self.fail(visit, fetch, failure_kind(fetch), response.error or "")

    def _is_off_limits(self, fetch: Fetch) -> bool:
        fault, status = fetch.response.fault, fetch.response.status or 0
        # A crawl of a whole site takes its links as they come; a record's own page may not go missing so.
        is_dead_link = fault is Fault.REFUSED or (not fault and 400 <= status < 500 and status != 429)
        return fault is Fault.DISALLOWED or (self._settings.parse_errors and is_dead_link)

    def fail(self, visit: Visit, fetch: Fetch, kind: str, message: str) -> None:
        findings = self._findings
        findings.problems.add(str(kind), message, fetch.url, fetch.fetch_id, is_error=True)
        findings.pages_failed += 1
        _mark(findings.partial, visit)
        is_seed_lost = visit.role is Role.PROBE and kind in (
            Fault.DISALLOWED,
            Fault.NO_ROBOTS,
            Fault.HOST_DOWN,
        )
        is_fatal = visit.role in (Role.LISTING, Role.PRIME) or is_seed_lost
        self._scheduler.indexer.max_idx += visit.role is Role.PROBE
        if kind == Fault.BLOCKED:
            findings.blocked = True
            self._supply.halt()
            findings.end(Status.FAILED if is_fatal else Status.INCOMPLETE, "the site blocked the crawl", is_fatal)
        elif is_fatal:
            is_disallowed = kind == Fault.DISALLOWED
            findings.end(Status.FAILED, "robots.txt disallows a seed" if is_disallowed else "a listing failed")

    def unanswered(self, visit: Visit) -> None:
        self._findings.unanswered += 1
        _mark(self._findings.partial, visit)
        if not self._supply.is_live:
            self._findings.problems.add("not in the archive", "", redacted(visit.call.url), None, is_error=True)
        if visit.role is not Role.PAGE:
            if self._supply.is_live:
                self._findings.end(Status.STOPPED, "it reached max_requests")
            else:
                self._findings.end(Status.INCOMPLETE, "the archive lacks a listing")

    def broken_sections(self, visit: Visit, count: int) -> None:
        """Each section on which the crawler raised counts as one failed page."""
        self._findings.pages_failed += count
        self._findings.pages_asked += count - (visit.role is not Role.LISTING)
        _mark(self._findings.partial, visit)

    def lost_session(self, visit: Visit, why: str) -> None:
        self._findings.lost_place = f"the session expired ({why})"
        _mark(self._findings.partial, visit)


def _mark(records: set[str], visit: Visit) -> None:
    if visit.edge.p_rid not in NO_RECORD:
        records.add(str(visit.edge.p_rid))
