"""Reads LibreOffice's .ods and .fods, which store each cell's value beside the text that shows."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import IO, Any

from lxml import etree

from ijf_crawl.protocol.tables.books import shown
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet, place, require_few_cells
from ijf_crawl.protocol.tables.model import Cells, Shown

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_SHEET, _ROW, _CELL, _PARAGRAPH = _TABLE + "table", _TABLE + "table-row", _TABLE + "table-cell", _TEXT + "p"
_TYPE, _COLUMNS, _ROWS = _OFFICE + "value-type", _TABLE + "number-columns-repeated", _TABLE + "number-rows-repeated"
_SPANNED = _TABLE + "number-rows-spanned"
_SPACES = {_TEXT + "s": " ", _TEXT + "tab": "\t", _TEXT + "line-break": "\n"}
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T(\d+)H(\d+)M([\d.]+)S")


def sheets(content: bytes) -> Iterator[StoredSheet]:
    if not content.startswith(b"PK"):
        yield from _sheets(io.BytesIO(content))
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open("content.xml") as file:
        yield from _sheets(file)


def _sheets(file: IO[bytes]) -> Iterator[StoredSheet]:
    hidden, sheet, index = set(), Content(), 0
    tags = (_STYLE + "table-properties", _SHEET, _ROW)
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag == _ROW:
            times = int(element.get(_ROWS, 1))
            if cells := _cells(element, sheet, index):
                require_few_cells(times * len(cells))
                for repeat in range(times):
                    sheet.put(index + repeat, cells)
            index += times
            element.getparent().remove(element)
        elif element.tag == _SHEET:
            is_visible = element.get(_TABLE + "style-name") not in hidden
            yield StoredSheet(element.get(_TABLE + "name", ""), is_visible, partial(lambda read: read, sheet))
            sheet, index = Content(), 0
        elif element.get(_TABLE + "display") == "false":
            hidden.add(element.getparent().get(_STYLE + "name"))


def _cells(row: Any, sheet: Content, index: int) -> Cells:
    cells, column = Cells(), 0
    for cell in row:
        times = int(cell.get(_COLUMNS, 1))
        # The others lie under a merged cell.
        if cell.tag == _CELL:
            if text := _text(cell):
                place(cells, column, text, times)
            if spanned := cell.get(_SPANNED):
                sheet.merged.append(Merged(index, index + int(spanned) - 1, column))
        column += times
    return cells


def _text(cell: Any) -> str:
    kind, written = cell.get(_TYPE), "\n".join([_words(child) for child in cell if child.tag == _PARAGRAPH])
    if kind in ("float", "percentage", "currency") and not written.startswith(("#", "Err:")):
        return _number(cell.get(_OFFICE + "value"), written, kind == "percentage")
    if kind == "date":
        return shown.text(datetime.fromisoformat(cell.get(_OFFICE + "date-value")))
    if kind == "boolean":
        return shown.text(cell.get(_OFFICE + "boolean-value") == "true")
    if kind == "time" and (parts := _DURATION.fullmatch(cell.get(_OFFICE + "time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
        length = timedelta(days, seconds, hours=hours, minutes=minutes)
        return shown.text(-length if parts[1] else length).zfill(8)
    return shown.text(written or cell.get(_OFFICE + "string-value", ""))


def _number(value: str, written: str, is_percent: bool) -> str:
    if value == written:
        return shown.text(int(value) if value.isdigit() else float(value))
    text = shown.text(float(value), shown.format_like(written or "0%" * is_percent))
    if type(text) is not Shown or is_percent or not (digits := re.sub(r"\D", "", written)):
        return text
    if digits.lstrip("0") == re.sub(r"\D", "", text).lstrip("0"):
        return text
    # The format has digits of its own, as in 2024-0012, or it drops some, as in 1.2M.
    return Shown.of(written, text.stored) if digits.endswith(text.stored) else text.stored


def _words(element: Any) -> str:
    if not len(element):
        return _SPACES.get(element.tag, "") * min(int(element.get(_TEXT + "c", 1)), 32_767) or element.text or ""
    return "".join([element.text or "", *(_words(child) + (child.tail or "") for child in element)])
