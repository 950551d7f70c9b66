"""Finds the links of a page, and resolves them as a browser would."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import ada_url
from lxml import etree
from w3lib.encoding import http_content_type_encoding

from ijf_crawl.protocol.html import UnexpectedMarkup

_LINK_ATTRIBUTE = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_REFRESH = re.compile(r"\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
_NOT_ASCII = re.compile("[^\x00-\x7f]+")


def web_url(link: str, base: str | None) -> str | None:
    """The link without its fragment, or None unless it leads to an http or https address."""
    try:
        url = ada_url.join_url(base, link) if base else ada_url.normalize_url(link)
    except ValueError:
        return None  # A browser would not follow it either.
    return url.partition("#")[0] if url.startswith(("http://", "https://")) else None


def links_in(page: str, url: str, headers: Mapping[str, str]) -> list[str]:
    kind = headers.get("content-type", "text/html")
    found: Any = _Collector()
    found.refresh(headers.get("refresh", ""))
    if "html" in kind.lower() and page.strip():
        parser: Any = etree.HTMLParser(target=found, encoding="utf-8", huge_tree=True)
        etree.fromstring(page.encode(errors="replace"), parser)
        for error in parser.error_log.filter_from_fatals():
            raise UnexpectedMarkup(f"the page cannot be read to its end: {error.message.strip()}")
    base = web_url(found.base or "", url) or url
    encoding = http_content_type_encoding(kind) or found.encoding or "utf-8"
    urls = (web_url(link if link.isascii() else _with_query_in(encoding, link), base) for link in found.links)
    return [each for each in dict.fromkeys(urls) if each]


class _Collector:
    """A parser's target. It builds no tree, so no page is too deep for it."""

    def __init__(self) -> None:
        self.links: dict[str, None] = {}
        self.base: str | None = None
        self.encoding: str | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _LINK_ATTRIBUTE:
            self._add(attributes.get(_LINK_ATTRIBUTE[tag]))
        elif tag == "link" and {"next", "prev"} & set(attributes.get("rel", "").lower().split()):
            self._add(attributes.get("href"))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "meta":
            role, content = attributes.get("http-equiv", "").lower(), attributes.get("content", "")
            self.refresh(content if role == "refresh" else "")
            declared = content if role == "content-type" else f"charset={attributes.get('charset', '')}"
            self.encoding = self.encoding or http_content_type_encoding(declared)

    def refresh(self, content: str) -> None:
        if match := _REFRESH.match(content):
            self._add(match[1])

    def close(self) -> None:
        """The parser asks for this."""

    def _add(self, link: str | None) -> None:
        if link is not None:
            self.links[link.partition("#")[0]] = None


def _with_query_in(encoding: str, link: str) -> str:
    """A browser escapes a link's path as UTF-8, but its query in the page's own encoding."""
    if encoding.startswith("utf"):
        return link
    path, mark, query = link.partition("?")
    return path + mark + _NOT_ASCII.sub(lambda run: quote(run[0].encode(encoding, "xmlcharrefreplace")), query)
