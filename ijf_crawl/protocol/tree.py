"""A site is a tree: `Data` are its nodes, and `Edge`s the requests that join them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

SKIP = "__SKIP"
STOP = "__STOP"


class Data(NamedTuple):
    """A response, or a section of one. Text is `str`, a binary file `bytes`, a stream `Download`."""

    label: str
    data: Any


@dataclass(frozen=True, slots=True)
class Download:
    """A body kept in a file, so that `sections` can read it piece by piece."""

    path: Path


@dataclass(slots=True)
class Request:
    """Arguments are named, and encoded, as in `requests`."""

    method: str = "GET"
    url: str = ""
    params: Any = None
    data: Any = None
    json: Any = None
    headers: Mapping[str, Any] | None = None
    cookies: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Render:
    """Asks for the page as a browser shows it, once `wait_until` holds and `wait_for` matches."""

    wait_until: Literal["domcontentloaded", "load", "networkidle"] = "networkidle"
    wait_for: str | None = None


@dataclass(slots=True)
class Edge:
    """A request, the label of its response, and the record that it lies beneath."""

    label: str
    req: Request
    p_rid: str | None = None
    p_rdate: date | None = None
    _: KW_ONLY
    #: True: its sections are results, as a seed's are. False: it only primes a form or a login.
    listing: bool | None = None
    #: Listings that share a name are pages of one query, and are checked against one `total`.
    query: str | None = None
    #: Hand the body over as a `Download`.
    stream: bool = False
    #: Overrides the crawler's `render_js` for this request.
    render: Render | bool | None = None
    #: Sent instead if robots.txt disallows `req`. A block by a firewall is never worked around.
    if_disallowed: Request | None = None


Parsed = tuple[str | None, date | None, Sequence[Edge]]


class Rejected(Exception):
    """Raise when a response is not the page asked for. It is fetched again, and never reused."""


class SessionExpired(Rejected):
    """Raise when a login or cookie has lapsed. The priming requests are sent again first."""


class Blocked(Rejected):
    """Raise when the site refuses automated clients. The crawl sends nothing more."""
