"""Reads a bare HTML table, which many sites send under the name .xls for Excel to open."""

import re
from collections.abc import Iterator
from typing import Any

import lxml.html
from lxml import etree

from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet, place
from ijf_crawl.protocol.tables.model import Cells, UnexpectedTable, trimmed

#: With more text than this outside its tables, a file is a page of a site.
_LONGEST_TITLE = 500
_WIDEST_SPAN, _BREAK = 1000, "\u2028"


def sheets(text: str) -> Iterator[StoredSheet]:
    # A parser closes what a broken download left open.
    if len(re.findall(r"(?i)<table\b", text)) > len(re.findall(r"(?i)</table\b", text)):
        raise UnexpectedTable("the file seems to be cut short: its HTML table has no end. Download it again")
    page: Any = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    if _letters(page.xpath("//body//text()[not(ancestor::table)]")) > _LONGEST_TITLE:
        raise UnexpectedTable("the file is a web page, not a table. Download it again, or save its table as CSV")
    # LibreOffice puts a cell's note in the cell.
    etree.strip_elements(page, "comment", "style", "script", with_tail=False)
    content, spanned = Content(), dict[int, int]()
    for index, row in enumerate(page.xpath("//tr[not(.//table)]")):
        cells, column = Cells(), 0
        for cell in row.xpath("td | th"):
            while spanned.get(column, -1) >= index:
                column += 1
            place(cells, column, _text(cell))
            across, down = _span(cell, "colspan"), _span(cell, "rowspan")
            if down > 1:
                content.merged.append(Merged(index, index + down - 1, column))
                spanned |= dict.fromkeys(range(column, column + across), index + down - 1)
            column += across
        content.put(index, cells)
    yield StoredSheet("Sheet1", True, lambda: content)


def _letters(texts: Any) -> int:
    return sum(len(text.strip()) for text in texts)


def _span(cell: Any, name: str) -> int:
    count = cell.get(name, "").strip()
    return min(max(int(count), 1), _WIDEST_SPAN) if count.isdecimal() else 1


def _text(cell: Any) -> str:
    for block in cell.iter("br", "p", "div", "li"):
        block.tail = _BREAK + (block.tail or "")
    lines = (re.sub(r"[ \t\r\n]+", " ", line) for line in cell.text_content().split(_BREAK))
    return "\n".join(filter(None, map(trimmed, lines)))
