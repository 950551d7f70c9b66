"""What a response's headers say: whether its file is the one that was sent before, and when to ask again."""

import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from ijf_crawl.protocol.secrets import REDACTED, redacted, unsigned


class Validator(NamedTuple):
    #: The address that gave it, as `place_of` writes it. Elsewhere the same value may stand for another file.
    place: str
    #: `etag` or `last-modified`.
    name: str
    value: str

    @property
    def is_strong(self) -> bool:
        """A weak ETag promises the same meaning, and not the same bytes."""
        return not self.value.upper().startswith("W/")

    @property
    def can_prove_unchanged(self) -> bool:
        """A token may be all that tells two files apart, and a server answers 304 to any date that is late enough."""
        return self.name == "etag" or REDACTED not in self.place

    def condition(self, url: str) -> dict[str, str]:
        header = "if-none-match" if self.name == "etag" else "if-modified-since"
        return {header: self.value} if place_of(url) == self.place else {}

    def is_contradicted_by(self, headers: Mapping[str, str]) -> bool:
        stated = first(headers, self.name) or self.value
        return stated.removeprefix("W/") != self.value.removeprefix("W/")


def place_of(url: str) -> str:
    """An address without what changes each time that it is signed."""
    return redacted(unsigned(url))


def validator_of(url: str, headers: Mapping[str, str], received_at: float) -> Validator | None:
    if etag := first(headers, "etag"):
        return Validator(place_of(url), "etag", etag)
    modified = http_date(value := first(headers, "last-modified"))
    # A file that was sent within the second of its date may have changed again in that second (RFC 9110, 8.8.2.2).
    if modified and modified + 1 <= (http_date(first(headers, "date")) or received_at):
        return Validator(place_of(url), "last-modified", value)
    return None


def retry_after(headers: Mapping[str, str]) -> float:
    value = first(headers, "retry-after")
    if value.replace(".", "", 1).isdecimal():
        return min(float(value), 86400.0)
    # A date is measured on the server's own clock, which may differ from ours.
    moment = http_date(value)
    return min(moment - (http_date(headers.get("date", "")) or time.time()), 86400) if moment else 0


def first(headers: Mapping[str, str], name: str) -> str:
    return headers.get(name, "").partition("\n")[0].strip()


def http_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None  # A malformed date counts as none.
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
