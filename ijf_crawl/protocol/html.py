"""Reads HTML strictly: a selector says how many matches it expects, so a redesign is an error."""

import re
from functools import lru_cache
from typing import Any, TypeAlias

import lxml.html
from lxml import etree
from lxml.cssselect import CSSSelector
from lxml.html import HtmlElement

from ijf_crawl.protocol.tree import Data

Markup: TypeAlias = Data | HtmlElement | str | bytes

_BREAKS = frozenset({"br", "p", "div", "li", "tr", "td", "th", "dt", "dd", "h1", "h2", "h3", "h4", "hr"})
# HTML's own limit.
_MAX_COLSPAN = 1000


class UnexpectedMarkup(ValueError):
    """The page is not shaped as the crawler expects."""


def document(markup: Markup) -> HtmlElement:
    """Parses a page or a fragment. Raises rather than return a tree that libxml2 cut short."""
    source: Any = markup.data if isinstance(markup, Data) else markup
    if isinstance(source, HtmlElement):
        return source
    # As bytes, because lxml refuses a str that has an XML encoding declaration.
    raw = source.encode(errors="replace") if isinstance(source, str) else source
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    root: Any = etree.fromstring(raw if raw.strip() else b"<html></html>", parser)
    for error in parser.error_log.filter_from_fatals():
        raise UnexpectedMarkup(f"the page cannot be read to its end: {error.message.strip()}")
    return document("") if root is None else root


def select(markup: Markup, css: str, at_least: int = 1, at_most: int | None = None) -> list[HtmlElement]:
    found: list[HtmlElement] = _selector(css)(document(markup))
    if len(found) < at_least or (at_most is not None and len(found) > at_most):
        expected = f"at least {at_least}" if len(found) < at_least else f"at most {at_most}"
        expected = f"exactly {at_least}" if at_least == at_most else expected
        raise UnexpectedMarkup(f"looked for {css!r}: expected {expected}, found {len(found)}")
    return found


def one(markup: Markup, css: str) -> HtmlElement:
    return select(markup, css, 1, 1)[0]


def maybe(markup: Markup, css: str) -> HtmlElement | None:
    return next(iter(select(markup, css, 0, 1)), None)


def has(markup: Markup, css: str) -> bool:
    """For conditions, as lxml takes an element with no children for false."""
    return bool(select(markup, css, at_least=0))


def text(markup: Markup, css: str | None = None) -> str:
    """The text of the one match, or of `markup` itself, with white space collapsed."""
    pieces = []
    element: Any = one(markup, css) if css else document(markup)
    for event, node in etree.iterwalk(element, events=("start", "end", "comment")):
        pieces.append(" " if node.tag in _BREAKS else "")
        if event == "start" and node.tag not in ("script", "style"):
            pieces.append(node.text or "")
        elif event != "start" and node is not element:
            pieces.append(node.tail or "")
    return " ".join("".join(pieces).split())


def texts(markup: Markup, css: str) -> list[str]:
    """The text of each match that has any. There may be none."""
    return [found for element in select(markup, css, at_least=0) if (found := text(element))]


def lines(element: HtmlElement) -> list[str]:
    """The text of an element, cut at each `<br>`."""
    return [found for piece in re.split(r"<br\b[^>]*>", outer(element)) if (found := text(piece))]


def cells(row: Markup, at_least: int) -> list[HtmlElement]:
    """The cells of a table row by column: one that spans several columns stands in each."""
    found = []
    for cell in select(row, "tr")[0].iterchildren("td", "th"):
        span = re.match(r"\s*\+?0*(\d{1,5})", cell.get("colspan", ""))
        found += [cell] * min(max(int(span[1]) if span else 1, 1), _MAX_COLSPAN)
    if len(found) < at_least:
        raise UnexpectedMarkup(f"looked for {at_least} cells in the row {text(row)!r:.80}, and found {len(found)}")
    return found


def matched(pattern: str, found_in: str) -> str:
    """The first group of a regular expression that must match, or else all that it matches."""
    if not (match := re.search(pattern, found_in)):
        raise UnexpectedMarkup(f"looked for {pattern!r} in {found_in!r:.120}")
    return match[1] if match.groups() else match[0]


def attribute(markup: Markup, css: str, name: str) -> str:
    if (value := one(markup, css).get(name)) is None:
        raise UnexpectedMarkup(f"looked for {name!r} on {css!r}, which has none")
    return str(value)


def outer(element: HtmlElement) -> str:
    return str(lxml.html.tostring(element, encoding="unicode", with_tail=False))


def rows(markup: Markup, css: str, label: str, empty: str | None = None) -> list[Data]:
    """A section for each match but a row of headings. None is an error unless the page has the words `empty`."""
    page = document(markup)
    found = [row for row in select(page, css, at_least=0) if {cell.tag for cell in row} != {"th"}]
    if not found and not (empty and empty.casefold() in text(page).casefold()):
        alternative = f" or the words {empty!r}" if empty else ""
        raise UnexpectedMarkup(f"looked for {css!r}{alternative}, and found none")
    return [Data(label, outer(element)) for element in found]


@lru_cache(maxsize=512)
def _selector(css: str) -> Any:
    return CSSSelector(css, translator="html")
