"""Cheap facts about a section: its stored form, its visible text, and whether it is a whole page."""

import html
import re
from collections.abc import Iterator
from typing import Any

import orjson
from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from ijf_crawl.protocol import Download
from ijf_crawl.protocol.unread import UnreadCell
from ijf_crawl.store.parquet import well_formed
from ijf_crawl.words.markup import IN_TEXT, is_within_word

_JSON_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS
_MARKUP = re.compile(r"\s*<")
_DOCUMENT = re.compile(r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
_ROW = re.compile(r"\s*<(?:t[rdh]|tbody|li|option)[\s>]", re.IGNORECASE)
_TITLE = re.compile(r"<title(?:\s[^>]*)?>([^<]*)", re.IGNORECASE)
_AROUND_THE_CONTENT = (
    ":is(nav, footer, aside, #footer, .footer, [role=navigation], [role=banner], [role=contentinfo])"
    ":not(body, main *, article *)"
)
# Each alternative also ends at the end of the text, so that unclosed markup costs one pass.
_AFTER_BRACKET = (
    r"(?i:(?P<code>script|style)\b[^<]*+(?:<(?!/(?P=code))[^<]*+)*+(?:<[^>]*+>?)?)"
    r"|!--.*?(?:-->|\Z)|!\[CDATA\[|[a-zA-Z/!?][^>]*+>?"
)
_HIDDEN = re.compile(f"<(?:{_AFTER_BRACKET})", re.DOTALL)
_IN_TEXT = re.compile(f"<{IN_TEXT}")
_IN_TEXT_OR_HIDDEN = re.compile(f"<(?:(?P<in_text>{IN_TEXT})|{_AFTER_BRACKET})", re.DOTALL)


def stored_form(data: Any) -> str | bytes:
    """Text wherever the section is text. A `Download` stays in the archive alone."""
    if isinstance(data, str):
        return data
    if isinstance(data, (dict, list, tuple)):
        return _as_written(data)
    if isinstance(data, bytes):
        try:
            return data if data.startswith(b"%PDF-") or b"\0" in data else data.decode()
        except UnicodeDecodeError:
            return data
    if isinstance(data, etree._Element):
        return etree.tostring(data, encoding="unicode", method="html", with_tail=False)
    if isinstance(data, Download):
        return b""
    return str(data)


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value, _json_fallback, _JSON_OPTIONS).decode()
    except orjson.JSONEncodeError:
        return orjson.dumps(_within_json(well_formed(value)), _json_fallback, _JSON_OPTIONS).decode()


def is_whole_page(text: str, is_html_response: bool) -> bool:
    if not _MARKUP.match(text):
        return False
    return bool(_DOCUMENT.search(text, 0, 4096)) or (is_html_response and not _ROW.match(text))


def title_of(page: str) -> str | None:
    match = _TITLE.search(page)
    return (" ".join(html.unescape(match[1]).split()) or None) if match else None


def visible(text: str) -> str:
    """What a reader would see, so that a token in the markup is no change. JSON is all visible."""
    if _MARKUP.match(text):
        return "".join(html.unescape(_HIDDEN.sub(" ", piece)) for piece in _cut_within_words(text))
    if "\\u" in text and text[:1] in "[{":
        try:
            return to_json(orjson.loads(text))
        except orjson.JSONDecodeError:
            return text  # It only looked like JSON.
    return text


def main_text(markup: str) -> str:
    """As `visible`, without what a site puts around each of its pages."""
    if not _DOCUMENT.search(markup, 0, 4096):
        return visible(markup)
    page = LexborHTMLParser(markup)
    # Removing an element frees those within it, so the innermost go first.
    for element in reversed(page.css(_AROUND_THE_CONTENT)):
        element.decompose()
    return visible(page.html or "")


def _cut_within_words(markup: str) -> Iterator[str]:
    """Leaves out the tags that stand within a word. Only spaces depend on it, so no `visible_hash` does."""
    start = 0
    if _IN_TEXT.search(markup):
        for tags in _IN_TEXT_OR_HIDDEN.finditer(markup):
            if tags["in_text"] and is_within_word(tags):
                yield markup[start : tags.start()]
                start = tags.end()
    yield markup[start:]


def _as_written(section: Any) -> str:
    """As `to_json`, but a cell that could not be read has its text."""
    try:
        return orjson.dumps(section, _written, _JSON_OPTIONS | orjson.OPT_PASSTHROUGH_SUBCLASS).decode()
    except orjson.JSONEncodeError:
        return to_json(section)


def _written(value: Any) -> Any:
    if isinstance(value, UnreadCell):
        return value.text
    return orjson.Fragment(to_json(value)) if isinstance(value, str | int | dict | list) else _json_fallback(value)


def _json_fallback(value: Any) -> Any:
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def _within_json(value: Any) -> Any:
    """Spells out integers too large for 64 bits."""
    if isinstance(value, dict):
        return {str(key): _within_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_within_json(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= 1 << 63 else value
