"""Reads Excel's XML Spreadsheet 2003, which reporting programs send under the name .xls."""

import io
from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from typing import Any

from lxml import etree

from ijf_crawl.protocol.tables.books import shown
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet, discard, place
from ijf_crawl.protocol.tables.model import Cells

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_STYLE, _COLUMN, _ROW, _SHEET = (_SS + name for name in ("Style", "Column", "Row", "Worksheet"))
#: The other names, such as Fixed and Currency, stand for plain numbers.
_NAMED_FORMATS = {"Percent": "0.00%", "Euro Currency": "\\€#,##0.00"}
_DAY_OF_BARE_TIMES = date(1899, 12, 31)


def sheets(content: bytes) -> Iterator[StoredSheet]:
    formats, sheet, index = dict[str | None, str | None](), Content(), -1
    of_columns, column = dict[int, str | None](), -1
    file, tags = io.BytesIO(content.lstrip()), (_STYLE, _COLUMN, _ROW, _SHEET)
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag == _STYLE:
            formats[element.get(_SS + "ID")] = _format(element) or formats.get(element.get(_SS + "Parent"))
        elif element.tag == _COLUMN:
            of_columns[column := _position(element, column)] = element.get(_SS + "StyleID")
            column += int(element.get(_SS + "Span", 0))
        elif element.tag == _ROW:
            index = _position(element, index)
            sheet.put(index, _cells(element, sheet, index, formats, of_columns))
            index += int(element.get(_SS + "Span", 0))
            discard(element)
        else:
            is_visible = "Hidden" not in element.findtext("{*}WorksheetOptions/{*}Visible", "")
            yield StoredSheet(element.get(_SS + "Name", ""), is_visible, partial(lambda read: read, sheet))
            sheet, index, of_columns, column = Content(), -1, {}, -1


def _format(style: Any) -> str | None:
    code = next((each.get(_SS + "Format", "") for each in style.iter(_SS + "NumberFormat")), "")
    return _NAMED_FORMATS.get(code) or (code if "0" in code or '"' in code or "#" in code else None)


def _position(element: Any, previous: int) -> int:
    return max(int(element.get(_SS + "Index", 0)) - 1, previous + 1)


def _cells(
    row: Any, sheet: Content, index: int, formats: dict[str | None, str | None], of_columns: dict[int, str | None]
) -> Cells:
    cells, column = Cells(), -1
    for cell in row.iterchildren(_SS + "Cell"):
        column = _position(cell, column)
        if (data := cell.find(_SS + "Data")) is not None:
            style = cell.get(_SS + "StyleID") or row.get(_SS + "StyleID") or of_columns.get(column)
            place(cells, column, shown.text(_value(data), formats.get(style)))
        elif cell.get(_SS + "Formula"):
            sheet.uncalculated.append((index, column))
        if down := int(cell.get(_SS + "MergeDown", 0)):
            sheet.merged.append(Merged(index, index + down, column))
        column += int(cell.get(_SS + "MergeAcross", 0))
    return cells


def _value(data: Any) -> Any:
    kind, text = data.get(_SS + "Type"), "".join(data.itertext()).strip()
    if text and kind == "Number":
        return int(text) if text.isdigit() else float(text)
    if text and kind == "DateTime":
        moment = datetime.fromisoformat(text)
        return moment.time() if moment.date() == _DAY_OF_BARE_TIMES else moment
    return text == "1" if text and kind == "Boolean" else text
