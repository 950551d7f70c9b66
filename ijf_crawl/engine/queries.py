"""Tells which listings are pages of one query, for crawlers that do not name their queries."""

import json
import re
from typing import Any
from urllib.parse import parse_qsl

from ijf_crawl.fetch.call import Call, redacted

_PAGING_WORD = re.compile(
    r"(pag|pg|start|offset|skip|first|last|from|index|idx|row|draw|limit|size|length|begin|debut|curr|time|rand)\w*|"
    r"\w*page|num|number|count|end|pos|position|seq|max|min|since|before"
)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_PAGING_TEXT = re.compile(r"^__|cursor|token|after|next|scroll|marker|csrf|viewstate|nonce|page", re.I)
_NUMBER = re.compile(r"\d*")
_DATE = re.compile(r"(19|20)\d\d([01]\d[0-3]\d$|[-/]\d\d?[-/]\d\d?$)")
_DATE_IN_PATH = re.compile(r"(?:19|20)\d\d(?:[-/_]?[01]\d(?:[-/_]?[0-3]\d)?)?(?!\d)")
_PAGE_IN_PATH = re.compile(r"(?:[-_/]?(?:page|pg|offset))?[-_/]?\d+|/(?:index\.\w+)?$", re.IGNORECASE)


def path_of(call: Call) -> str:
    """The URL without its query string and its numbers."""
    return call.origin + _PAGE_IN_PATH.sub("", call.url.partition("?")[0][len(call.origin) :])


def query_of(call: Call, any_number_pages: bool = False) -> str:
    """The request without whatever only says which page is wanted."""
    path, _, query_string = call.url[len(call.origin) :].partition("?")
    values = [*parse_qsl(query_string), *_body_values(call)]
    criteria = sorted(f"{name}={value}" for name, value in values if not _is_paging(name, value, any_number_pages))
    dates = "".join(f" {found}" for found in _DATE_IN_PATH.findall(path))
    return redacted(path_of(call) + ("?" + "&".join(criteria) if criteria else "")) + dates


def _is_paging(name: str, value: str, any_number_pages: bool) -> bool:
    if _DATE.match(value):
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    is_named_so = len(name) <= 2 or (any(map(_PAGING_WORD.fullmatch, words)) and "year" not in words)
    is_count = _NUMBER.fullmatch(value) and (any_number_pages or is_named_so)
    return bool(is_count or _PAGING_TEXT.search(name))


def _body_values(call: Call) -> list[tuple[str, str]]:
    text = (call.body or b"").decode(errors="replace")
    try:
        return _flattened("", json.loads(text))
    except ValueError:
        return parse_qsl(text)


def _flattened(name: str, value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [pair for key, item in value.items() for pair in _flattened(key, item)]
    if isinstance(value, list):
        return [pair for item in value for pair in _flattened(name, item)]
    return [] if value is None else [(name, str(value))]
