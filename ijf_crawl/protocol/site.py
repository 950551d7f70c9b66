"""A crawler for any site: it follows links breadth-first, and each page is a record."""

import hashlib
import html
import logging
import re
from collections.abc import Sequence
from typing import Any, Protocol
from urllib.parse import urljoin, urlsplit

from ijf_crawl.errors import UsageError
from ijf_crawl.protocol.context import current
from ijf_crawl.protocol.links import links_in, web_url
from ijf_crawl.protocol.scheduler import Scheduler
from ijf_crawl.protocol.secrets import has_signature, redacted
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import SKIP, STOP, Data, Edge, Parsed, Request
from ijf_crawl.protocol.urls import Domains, Extensions, Patterns, canonical

log = logging.getLogger(__name__)

DEPTH = 3
MAX_PAGES = 1000
_NOT_DOCUMENTS = "css js png jpg jpeg gif webp svg ico woff woff2 ttf mp3 mp4 avi mov webm exe dmg iso"
# A pattern, because real sitemaps are often not well formed. Entities are not read in CDATA, nor without their `;`.
_LOCATION = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:(?!image|video)\w+:)?loc>\s*+(?:<!\[CDATA\[([^<]*?)]]>|([^<]+)<)", re.DOTALL
)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);")
_URL_LINE = re.compile(r"^https?://\S+", re.MULTILINE)
_SITEMAP_INDEX = re.compile(r"<(?:\w+:)?sitemapindex\b")
_SITEMAP_LINE = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)


class Filter(Protocol):
    def should_crawl(self, url: str) -> bool: ...


class Site:
    """In a crawler module: `seed, sections, parse, links, SETTINGS = Site(URL).crawler()`."""

    def __init__(
        self,
        url: str,
        *,
        depth: int = DEPTH,
        max_pages: int = MAX_PAGES,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        skip_extensions: Sequence[str] = (),
        domains: Sequence[str] = (),
        follow_external: bool = False,
        sitemaps: bool = False,
        filters: Sequence[Filter] = (),
    ) -> None:
        start = web_url(url if "://" in url else f"https://{url}", None)
        if start is None:
            raise UsageError(f"{url!r} is not an http or https URL. Write one such as https://example.org/.")
        if depth < 0 or max_pages < 1:
            raise UsageError("The depth must be 0 or more, and max_pages 1 or more.")
        self.url = start
        login, _, self.host = urlsplit(start).netloc.rpartition("@")
        self._login = login and f"{login}@"
        start = start.replace(self._login, "", 1)
        self._origin = "/".join(start.split("/")[:3]) + "/"
        self.SETTINGS = Settings(
            whole_site=True, parse_errors=True, breadth_first=True, max_gone_share=1, catch_up_days=1, host=self.host
        )
        # One string would otherwise be read as a list of letters.
        include, exclude, skip_extensions, domains = (
            [each] if isinstance(each, str) else each for each in (include, exclude, skip_extensions, domains)
        )
        self._depth, self._max_pages, self._sitemaps = depth, max_pages, sitemaps
        self._follow_external, self._domains = follow_external, Domains(domains)
        skipped = Extensions([*_NOT_DOCUMENTS.split(), *skip_extensions])
        self._filters: list[Filter] = [Patterns(include, exclude), skipped, *filters]
        self._own_sites = {_site_of(start)}
        self._queued, self._saved, self._maps = {canonical(start)}, set[str](), set[str]()
        self._links: list[str] = []
        self._is_full = False

    def crawler(self, **settings: Any) -> tuple[Any, ...]:
        return self.seed, self.sections, self.parse, self.links, self.SETTINGS.overridden(settings)

    def seed(self, scheduler: Scheduler) -> Edge | None:
        return None if scheduler.seeds else Edge("page", Request("GET", self.url))

    def sections(self, data: Data) -> list[Data]:
        return [data]

    def parse(self, data: Data, p_rid: object, p_rdate: object) -> Parsed:
        page, text = current(), data.data if isinstance(data.data, str) else ""
        if data.label == "robots":
            return SKIP, None, self._to_sitemaps(_SITEMAP_LINE.findall(text))
        if data.label == "sitemap":
            listed = _locations(text) or _URL_LINE.findall(text)
            return SKIP, None, (self._to_sitemaps if _SITEMAP_INDEX.search(text) else self._to_pages)(listed)
        rid = canonical(page.url)
        if page.depth == 0:
            self._own_sites.add(_site_of(page.url))  # The start page may have moved.
        elif rid in self._saved or not self._is_wanted(page.url):
            return STOP, None, []  # A redirect led to a page that we have, or off the site.
        self._saved.add(rid)
        self._links = links_in(text, page.url, page.headers)
        edges = self._to_pages(self._links) if page.depth < self._depth and page.status < 400 else []
        if self._sitemaps and page.depth == 0:
            robots = Edge("robots", self._request(urljoin(page.url, "/robots.txt")), listing=False, render=False)
            edges += [robots, *self._to_sitemaps(["/sitemap.xml"])]
        if has_signature(page.url):  # It would be another record each time that it is signed.
            rid = canonical(page.edge.req.url)
        if (shown := redacted(rid)) != rid:  # The digest keeps apart pages that differ only in a secret.
            rid = f"{shown}#{hashlib.sha256(rid.encode()).hexdigest()[:12]}"
        return rid, None, edges

    def links(self, data: Data) -> list[str]:
        return self._links

    def _to_pages(self, links: list[str]) -> list[Edge]:
        edges = []
        for url in filter(None, (web_url(link, current().url) for link in links)):
            key = canonical(url)
            if key in self._queued or key in self._saved or not self._is_wanted(url):
                continue
            if len(self._queued) >= self._max_pages:
                if not self._is_full:
                    log.warning("The limit of %s pages is reached; further links are left", self._max_pages)
                self._is_full = True
                break
            self._queued.add(key)
            edges.append(Edge("page", self._request(url), SKIP))
        return edges

    def _to_sitemaps(self, links: list[str]) -> list[Edge]:
        urls = dict.fromkeys(web_url(link, current().url) for link in links)
        new = [url for url in urls if url and url not in self._maps and len(self._maps) < self._max_pages]
        self._maps.update(new)
        return [Edge("sitemap", self._request(url), listing=False, render=False) for url in new]

    def _request(self, url: str) -> Request:
        """A login in the start URL holds for its origin, as in a browser."""
        return Request("GET", url.replace("://", f"://{self._login}", 1) if url.startswith(self._origin) else url)

    def _is_wanted(self, url: str) -> bool:
        is_other_allowed = self._domains.should_crawl(url) if self._domains.allowed else self._follow_external
        is_in_reach = is_other_allowed or _site_of(url) in self._own_sites
        return is_in_reach and all(each.should_crawl(url) for each in self._filters)


def _locations(sitemap: str) -> list[str]:
    found = _LOCATION.findall(sitemap)
    urls = (literal or _ENTITY.sub(lambda entity: html.unescape(entity[0]), escaped) for literal, escaped in found)
    return [url.strip() for url in urls if url.strip()]


def _site_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].removeprefix("www.")
