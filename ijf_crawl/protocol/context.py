"""Facts about the response in hand, for which the two fields of `Data` have no room."""

from contextvars import ContextVar
from typing import NamedTuple

from ijf_crawl.protocol.scheduler import Scheduler
from ijf_crawl.protocol.tree import Edge


class Current(NamedTuple):
    #: Where the response came from, after redirects.
    url: str
    status: int
    #: Names are in lower case.
    headers: dict[str, str]
    edge: Edge
    depth: int
    scheduler: Scheduler


CURRENT: ContextVar[Current] = ContextVar("current")


def current() -> Current:
    """The response that `total`, `sections`, `parse` or `fields` was called for."""
    try:
        return CURRENT.get()
    except LookupError:
        raise RuntimeError("current() is only known while a response is being parsed.") from None
