"""Gives the values of a row that is stored as its raw text, so that it can be paired with its readable self."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

from ijf_crawl.changes.values import canonical
from ijf_crawl.protocol import cents, unread, values

#: A stray separator, or a few of them, may have split one value into this many cells.
_MOST_PIECES = 6
_SEPARATORS = (",", ";", "|", "")


def cells_of(row: Any) -> list[str] | None:
    """None for any other row."""
    return row.get("cells") if isinstance(row, dict) and unread.TEXT in row else None


def values_in(cells: list[str], known: Container[str]) -> Iterator[str]:
    """Cells that together spell a value of `known` are that value. The others are values as they stand."""
    start = 0
    while start < len(cells):
        ends = range(min(start + _MOST_PIECES, len(cells)), start, -1)
        found = ((text, end) for end in ends for text in _spellings(cells[start:end]) if text and text in known)
        text, start = next(found, (canonical(cells[start]), start + 1))
        if text:
            yield text


def _spellings(cells: list[str]) -> Iterator[str]:
    if not all(cells):
        return
    for separator in _SEPARATORS if len(cells) > 1 else ("",):
        text = separator.join(cells)
        yield from map(canonical, (text, text.strip('"'), text.replace('"', "")))
    if len(text := ",".join(cells).strip('"')) < 40 and any(map(str.isdigit, text)):
        yield canonical(cents.text(text))
        for order in ("dmy", "mdy"):
            with suppress(ValueError):
                yield values.day(text, order).isoformat()
