"""Compares URLs, and picks them by pattern."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote, urlsplit

import ada_url

from ijf_crawl.errors import UsageError

_ESCAPE = re.compile("%[0-9a-fA-F]{2}")
_TRACKING = re.compile("(utm_[a-z]+|fbclid|gclid|phpsessid|jsessionid)=", re.IGNORECASE)
_PATH_SESSION = re.compile(";jsessionid=[^/;]*", re.IGNORECASE)


def normalized(url: str) -> str:
    """One spelling of a URL's escapes, for comparing. The wire keeps the site's own."""
    return _ESCAPE.sub(_normal_escape, url) if "%" in url else url


def canonical(url: str) -> str:
    """One spelling of a page's address: no fragment, no tracking or session, and parameters in order of name."""
    address, _, query = normalized(url.partition("#")[0]).partition("?")
    pairs = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    return _PATH_SESSION.sub("", address) + (
        "?" + "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0])) if pairs else ""
    )


@dataclass(frozen=True)
class Patterns:
    """Keeps URLs that match any of `include` and none of `exclude`.

    A pattern is `re:` and a regular expression, a glob of the whole URL or of its path, or plain text.
    """

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def __post_init__(self) -> None:
        for pattern in (*self.include, *self.exclude):
            try:
                _matches(pattern, "")
            except re.error as error:
                raise UsageError(f"{pattern!r} is not a regular expression: {error}. Correct it.") from error

    def should_crawl(self, url: str) -> bool:
        is_included = not self.include or any(_matches(pattern, url) for pattern in self.include)
        return is_included and not any(_matches(pattern, url) for pattern in self.exclude)


@dataclass(frozen=True)
class Extensions:
    """Drops URLs whose path ends in one of these."""

    skipped: Sequence[str]

    def should_crawl(self, url: str) -> bool:
        endings = tuple(f".{name.strip().lstrip('.').lower()}" for name in self.skipped)
        return not urlsplit(url).path.lower().endswith(endings)


@dataclass(frozen=True)
class Domains:
    """Keeps URLs on these domains and their subdomains."""

    allowed: Sequence[str]

    def __post_init__(self) -> None:
        for name in self.allowed:
            _domain_ending(name)

    def should_crawl(self, url: str) -> bool:
        return f".{urlsplit(url).hostname}".endswith(tuple(map(_domain_ending, self.allowed)))


@cache
def _domain_ending(name: str) -> str:
    try:
        return "." + ada_url.URL(name if "://" in name else "http://" + name.lstrip("*.")).hostname
    except ValueError:
        raise UsageError(f"{name!r} is not a domain. Write one such as example.org.") from None


def _matches(pattern: str, url: str) -> bool:
    if pattern.startswith("re:"):
        return re.search(pattern[3:], url) is not None
    parts = urlsplit(url)
    if "*" not in pattern:
        return pattern in url or pattern in unquote(url)
    spellings = (url, unquote(url), parts.path, unquote(parts.path), f"{parts.path}?{parts.query}")
    return any(fnmatch.fnmatchcase(spelling, pattern) for spelling in spellings)


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    unreserved = character.isascii() and (character.isalnum() or character in "-._~")
    return character if unreserved else match[0].upper()
