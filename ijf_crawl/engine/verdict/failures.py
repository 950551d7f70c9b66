"""Says what is lost when a request gives no usable response. What that means for the crawl is decided elsewhere."""

from ijf_crawl.engine.model import Failed, Loss, Task
from ijf_crawl.engine.problems import HttpStatus, Problem, ProblemKind
from ijf_crawl.fetch.response import Fault
from ijf_crawl.protocol import Settings
from ijf_crawl.store.fetch import Fetch, Role

_WHOLE_HOST = (Fault.DISALLOWED, Fault.NO_ROBOTS, Fault.HOST_DOWN)
_WHY_TENTATIVE = "It lies past the site's total, or was asked for to learn whether a short page was the last."


def bad_response(task: Task, fetch: Fetch, settings: Settings) -> Failed:
    response = fetch.response
    kind, status = response.fault or HttpStatus(response.status), response.status or 0
    is_page = task.role is Role.PAGE and not task.is_unmarked_listing
    is_link_of_site = settings.whole_site and task.lineage is not None
    is_dead_link = kind is Fault.REFUSED or (not response.fault and 400 <= status < 500 and status != 429)
    is_gone_or_disallowed = response.is_gone or kind is Fault.DISALLOWED
    if ((is_page or is_link_of_site) and is_gone_or_disallowed) or (is_link_of_site and is_dead_link):
        loss = Loss.NOTHING if response.is_gone and settings.expect_404 else Loss.GONE_PAGE
        return Failed(loss, Problem(kind, response.error or "", fetch.url, fetch.fetch_id, False), task.record)
    if status == 403 and task.role in (Role.LISTING, Role.PRIME):
        return failure(task, fetch, Fault.BLOCKED, response.error or "the site answered HTTP 403")
    return failure(task, fetch, kind, response.error or "")


def failure(task: Task, fetch: Fetch, kind: ProblemKind, message: str, loss: Loss | None = None) -> Failed:
    if loss is None and task.is_tentative and kind is not Fault.BLOCKED:
        loss, message = Loss.NOTHING, f"{_WHY_TENTATIVE} {message}"
    elif loss is None and (
        task.role in (Role.LISTING, Role.PRIME) or (task.role is Role.PROBE and kind in _WHOLE_HOST)
    ):
        loss = Loss.LISTING
    loss = loss or (Loss.RESULTS if task.is_unmarked_listing else Loss.PAGE)
    problem = Problem(kind, message, fetch.url, fetch.fetch_id, loss is not Loss.NOTHING)
    return Failed(loss, problem, task.record, task.call.stream)
