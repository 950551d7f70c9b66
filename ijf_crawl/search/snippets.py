"""Cuts from a record the few lines in which a query's words stand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ijf_crawl.words import Query, Span, fold

BETWEEN_VALUES = " · "
_SPACES = re.compile(r"\s+")
_BEFORE, _LENGTH = 60, 190
# A long document is read a piece at a time. Pieces overlap so that a phrase is whole in one of them.
_PIECE, _OVERLAP = 3000, 1000


class Snippet(NamedTuple):
    text: str
    #: Where the matching words are in `text`.
    spans: list[Span]


def snippet(query: Query, *texts: str) -> Snippet:
    """From the first of the texts that shows the most of the query's words."""
    return max((_around_first_match(query, text) for text in texts), key=_distinct_words)


def _distinct_words(found: Snippet) -> int:
    return len({fold(found.text[start:end]) for start, end in found.spans})


def _around_first_match(query: Query, text: str) -> Snippet:
    for piece in _pieces(text):
        if spans := query.spans(piece):
            piece, spans = _single_spaced(piece, spans)
            first = spans[0]
            start = piece.find(" ", first.start - _BEFORE, first.start) + 1 or first.start
            start = start if first.start > _BEFORE else 0
            start += 2 * piece.startswith(BETWEEN_VALUES[1:], start)
            end = max(first.end, start + _LENGTH)
            end = end if end >= len(piece) else max(first.end, piece.rfind(" ", start, end + 1))
            shown = [Span(span.start - start, span.end - start) for span in spans if span.end <= end]
            return Snippet(piece[start:end].removesuffix(BETWEEN_VALUES[:2]), shown)
    return Snippet(text[:_LENGTH], [])


def _single_spaced(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """It follows the search, as the kind of a space may tell one number from two."""
    shown, moved, done = "", [], 0
    for start, end in spans:
        shown += _SPACES.sub(" ", text[done:start] if done else text[:start].lstrip())
        moved.append(Span(len(shown), len(shown) + end - start))
        shown, done = shown + text[start:end], end
    return shown + _SPACES.sub(" ", text[done:].rstrip()), moved


def _pieces(text: str) -> Iterator[str]:
    """Cut at spaces only, as half a word might match where the whole does not."""
    start = 0
    while (end := text.find(" ", start + _PIECE)) >= 0:
        yield text[start:end]
        start = text.find(" ", end - _OVERLAP)
    yield text[start:]
