"""What a fetcher gives back, and the interface that every fetcher has."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from ijf_crawl.fetch.call import Call

GONE = (404, 410)
BUSY = (429, 502, 503, 504)


class Fault(StrEnum):
    """Why there is no usable response, when an HTTP status does not say."""

    CONNECTION = "connection failed"
    TIMEOUT = "timed out"
    PROTOCOL = "invalid HTTP"
    TLS = "TLS failed"
    TOO_LARGE = "body too large"
    REDIRECTS = "too many redirects"
    REFUSED = "address not allowed"
    DISALLOWED = "disallowed by robots.txt"
    NO_ROBOTS = "robots.txt unreachable"
    HOST_DOWN = "host unavailable"
    NOT_READY = "answer not ready"
    BLOCKED = "blocked"
    RENDER = "rendering failed"


class FetchError(Exception):
    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(slots=True)
class Response:
    url: str
    #: None if the server gave no answer.
    status: int | None
    #: Names are in lower case; the values of a repeated header are joined by line breaks.
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    #: Holds the body instead, when that is large or streamed.
    file: Path | None = None
    fetched_at: float = field(default_factory=time.time)
    redirects: list[str] = field(default_factory=list)
    #: Each Set-Cookie on the way here, with the URL that sent it.
    cookies: list[tuple[str, str]] = field(default_factory=list)
    #: An attempt failed first, so the server may have seen the request twice.
    retried: bool = False
    rendered: bool = False
    fault: Fault | None = None
    error: str | None = None
    #: The status with which each of `redirects` answered. Earlier releases did not store it.
    redirect_statuses: list[int] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.fault is None and self.status is not None and 200 <= self.status < 300

    @property
    def is_gone(self) -> bool:
        return self.fault is None and self.status in GONE

    def content(self) -> bytes:
        return self.file.read_bytes() if self.file else self.body


def turns_into_get(method: str, status: int | None) -> bool:
    """Whether a redirect with this status is followed by a GET with no body, as a browser does."""
    return (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST")


class Fetcher(Protocol):
    async def fetch(self, call: Call) -> Response:
        """Returns any HTTP status as it is. Raises `FetchError` if there is no answer."""

    async def close(self) -> None: ...
