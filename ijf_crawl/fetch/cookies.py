"""The crawl's cookies, by RFC 6265. aiohttp's jar unquotes values, drops odd names and keeps one path a name."""

import math
import re
import time
from collections.abc import Iterable
from http.cookiejar import http2time  # type: ignore[attr-defined]
from typing import NamedTuple
from urllib.parse import urlsplit

_MOST_A_DOMAIN = 180
_MOST_CHARACTERS = 4096
_NUMERIC_HOST = re.compile(r"[\d.]+|.*:.*")


class Cookie(NamedTuple):
    name: str
    value: str
    #: A host, or with a leading dot, a domain and all beneath it.
    domain: str
    path: str
    expires: float
    secure: bool
    http_only: bool


class Cookies:
    def __init__(self) -> None:
        self._by_domain: dict[str, dict[tuple[str, str], Cookie]] = {}

    @property
    def any_set(self) -> bool:
        return bool(self._by_domain)

    def accept(self, cookies: Iterable[tuple[str, str]], overwrite: bool = True) -> None:
        """Takes Set-Cookie lines, each with the URL that sent it."""
        for url, line in cookies:
            if cookie := _parsed(url, line):
                held, key = self._by_domain.setdefault(cookie.domain, {}), (cookie.name, cookie.path)
                if overwrite or key not in held:
                    held[key] = cookie
                if len(held) > _MOST_A_DOMAIN:
                    del held[min(held, key=lambda each: held[each].expires > time.time())]

    def header(self, url: str, own: str = "") -> str:
        """The Cookie header for `url`. The request's `own` cookies win over the jar's."""
        parts, now = urlsplit(url), time.time()
        named = {pair.partition("=")[0].strip() for pair in own.split(";") if pair}
        sent = [
            cookie
            for domain in _domains_of(parts.hostname or "")
            for cookie in self._by_domain.get(domain, {}).values()
            if cookie.expires > now and cookie.name not in named and (parts.scheme == "https" or not cookie.secure)
            if f"{parts.path}/".startswith(cookie.path.removesuffix("/") + "/") and len(parts.path) >= len(cookie.path)
        ]
        sent.sort(key=lambda cookie: -len(cookie.path))
        pairs = [f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in sent]
        return "; ".join([*pairs, own] if own else pairs)

    def all(self) -> list[Cookie]:
        now = time.time()
        return [cookie for held in self._by_domain.values() for cookie in held.values() if cookie.expires > now]

    def clear(self) -> None:
        self._by_domain.clear()


def _domains_of(host: str) -> list[str]:
    labels = host.split(".")
    parents = () if _NUMERIC_HOST.fullmatch(host) else range(len(labels) - 1)
    return [host, *("." + ".".join(labels[index:]) for index in parents)]


def _parsed(url: str, line: str) -> Cookie | None:
    """None for a cookie that a browser would refuse."""
    pair, *rest = line.split(";")
    name, value = (part.strip() for part in pair.split("=", 1)) if "=" in pair else ("", pair.strip())
    attributes = {key.strip().lower(): text.strip() for key, _, text in (each.partition("=") for each in rest)}
    parts = urlsplit(url)
    host, domains = parts.hostname or "", _domains_of(parts.hostname or "")
    stated = attributes.get("domain", "").lower().removeprefix(".")
    domain = f".{stated}" if f".{stated}" in domains else host if stated in ("", host) else None
    if domain is None or not 0 < len(name + value) <= _MOST_CHARACTERS:
        return None
    path = attributes.get("path", "")
    path = path if path.startswith("/") else parts.path.rpartition("/")[0] or "/"
    return Cookie(name, value, domain, path, _expiry(attributes), "secure" in attributes, "httponly" in attributes)


def _expiry(attributes: dict[str, str]) -> float:
    if re.fullmatch("-?[0-9]+", age := attributes.get("max-age", "")):
        return time.time() + float(age)
    date = attributes.get("expires", "")
    if re.search(r"[ -](0001|1[0-8]\d\d|19[0-6]\d) ", date):
        return 0  # The parser below takes a year before 1970 for no date, and servers delete cookies with one.
    try:
        moment: float | None = http2time(date) if date else None
    except ValueError:
        moment = None  # A malformed date makes a session cookie.
    return math.inf if moment is None else moment
