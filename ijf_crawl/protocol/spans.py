"""Lays the cells of a table out by column, following `rowspan` and `colspan`."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

# HTML's own limits.
_MAX_COLSPAN = 1000
_MAX_ROWSPAN = 65534


def grid(group: HtmlElement) -> Iterator[tuple[HtmlElement, list[HtmlElement]]]:
    """Each row of a `thead`, `tbody` or `tfoot` with its cells. A span ends with its group."""
    hanging: dict[int, tuple[HtmlElement, int]] = {}
    for number, row in enumerate(group.iterchildren("tr")):
        hanging = {column: held for column, held in hanging.items() if held[1] > number}
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in hanging:
                column += 1
            end = number + (_span(cell, "rowspan") or _MAX_ROWSPAN)
            for _ in range(min(_span(cell, "colspan") or 1, _MAX_COLSPAN)):
                hanging[column] = cell, end
                column += 1
        width = max(hanging, default=-1) + 1
        yield row, [hanging[at][0] if at in hanging else row.makeelement("td") for at in range(width)]


def has_rowspan(group: HtmlElement) -> bool:
    return group.find("tr/*[@rowspan]") is not None


def own_cells(row: HtmlElement) -> list[HtmlElement]:
    cells = row.iterchildren("td", "th")
    return [cell for cell in cells for _ in range(min(_span(cell, "colspan") or 1, _MAX_COLSPAN))]


def _span(cell: HtmlElement, name: str) -> int:
    stated = re.match(r"\s*\+?0*(\d{1,5})", cell.get(name, ""))
    return int(stated[1]) if stated else 1
