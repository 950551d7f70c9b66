"""Facts about the response in hand, for which the two fields of `Data` have no room."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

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

    @property
    def file_name(self) -> str:
        """The name of an imported file, or the end of the address that was asked for."""
        return file_name(self.edge.req.url)


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]


def file_stem(name: str) -> str:
    """In lower case, without its suffixes, and without the number that a browser adds to a second download."""
    return re.sub(r"( ?\(\d+\))?(\.[a-z][a-z0-9]{1,3})*$", "", name.rpartition("/")[2].casefold(), count=1)


CURRENT: ContextVar[Current] = ContextVar("current")
#: Collects what helpers have to say of the response in hand.
WARNINGS: ContextVar[list[str]] = ContextVar("warnings")
#: Collects the headings of its tables, each with the name of its table within the response.
HEADINGS: ContextVar[set[tuple[str, tuple[str, ...]]]] = ContextVar("headings")


def current() -> Current:
    """The response that `total`, `sections`, `parse` or `fields` was called for."""
    try:
        return CURRENT.get()
    except LookupError:
        raise RuntimeError("current() is only known while a response is being parsed.") from None


def note_headings(names: Iterable[str], part: str = "") -> None:
    """Only for what is surely a header: headings are kept with the crawl, where no purge looks."""
    # A portal's own columns are in its dump or its API, and not in the publisher's file.
    own = tuple(" ".join(name.split()) for name in names if name and name != "_id" and not name.startswith(":"))
    if own and (collected := HEADINGS.get(None)) is not None:
        collected.add((part, own))


@contextmanager
def quiet() -> Iterator[None]:
    """Drops the warnings of a reading that is only a first look."""
    token = WARNINGS.set([])
    try:
        yield
    finally:
        WARNINGS.reset(token)


def warn(message: str) -> None:
    """Adds a warning to the crawl's problems, or logs it outside a crawl."""
    if (collected := WARNINGS.get(None)) is None:
        logging.getLogger(__name__).warning(message)
    elif message not in collected:
        collected.append(message)
