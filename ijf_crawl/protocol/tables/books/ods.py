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
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet, discard, place, require_few_cells
from ijf_crawl.protocol.tables.model import Cells, Shown, trimmed

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_SHEET, _ROW, _CELL, _PARAGRAPH = _TABLE + "table", _TABLE + "table-row", _TABLE + "table-cell", _TEXT + "p"
_TYPE, _COLUMNS, _ROWS = _OFFICE + "value-type", _TABLE + "number-columns-repeated", _TABLE + "number-rows-repeated"
_SPANNED = _TABLE + "number-rows-spanned"
_SPACES = {_TEXT + "s": " ", _TEXT + "tab": "\t", _TEXT + "line-break": "\n"}
_MOST_SPACES = 32_767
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
            discard(element)
        elif element.tag == _SHEET:
            is_visible = element.get(_TABLE + "style-name") not in hidden
            yield StoredSheet(element.get(_TABLE + "name", ""), is_visible, partial(lambda read: read, sheet))
            sheet, index = Content(), 0
        elif element.get(_TABLE + "display") == "false":
            hidden.add(element.getparent().get(_STYLE + "name"))


def _cells(row: Any, sheet: Content, index: int) -> Cells:
    cells, column = Cells(), 0
    for cell in row:
        stated = dict(cell.items())
        times = int(stated.get(_COLUMNS, 1))
        # The others lie under a merged cell.
        if cell.tag == _CELL:
            written = "\n".join([_words(child) for child in cell[:] if child.tag == _PARAGRAPH])
            if text := _text(stated, written):
                place(cells, column, text, times)
            elif _TABLE + "formula" in stated and not len(cell):
                sheet.uncalculated.append((index, column))
            if _SPANNED in stated:
                sheet.merged.append(Merged(index, index + int(stated[_SPANNED]) - 1, column))
        column += times
    return cells


def _text(stated: dict[str, str], written: str) -> str:
    if (kind := stated.get(_TYPE, "string")) == "string":
        return trimmed(written or stated.get(_OFFICE + "string-value", ""))
    if kind in ("float", "percentage", "currency") and not written.startswith(("#", "Err:")):
        return _number(stated[_OFFICE + "value"], written, kind == "percentage")
    if kind == "date":
        return shown.text(datetime.fromisoformat(stated[_OFFICE + "date-value"]))
    if kind == "boolean":
        return shown.text(stated[_OFFICE + "boolean-value"] == "true")
    if kind == "time" and (parts := _DURATION.fullmatch(stated[_OFFICE + "time-value"])):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
        length = timedelta(days, seconds, hours=hours, minutes=minutes)
        return shown.text(-length if parts[1] else length).zfill(8)
    return trimmed(written)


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
    words = [element.text or ""]
    for child in element[:]:
        space = _SPACES.get(child.tag, "") * min(int(child.get(_TEXT + "c", 1)), _MOST_SPACES)
        words += [space or _words(child), child.tail or ""]
    return "".join(words)
