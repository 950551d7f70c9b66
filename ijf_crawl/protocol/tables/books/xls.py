"""Reads .xls with xlrd, which gives number formats, as calamine does not."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import xlrd

from ijf_crawl.protocol.context import warn
from ijf_crawl.protocol.tables.books import shown
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet

_DURATION = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)


def sheets(content: bytes) -> Iterator[StoredSheet]:
    opened = partial(xlrd.open_workbook, file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    try:
        book = opened(formatting_info=True)
    except Exception as error:  # It raises whatever a faulty font or palette happens to trip.
        book = opened()
        warn(f"the workbook's styles are damaged ({error!r:.100}), so its numbers were read without their formats")
    codes = {key: each.format_str for key, each in book.format_map.items()}
    formats = {index: codes.get(style.format_key) for index, style in enumerate(book.xf_list)}
    for sheet in book.sheets():
        yield StoredSheet(sheet.name, not sheet.visibility, partial(_content, sheet, formats))


def _content(sheet: Any, formats: dict[int, str | None]) -> Content:
    def text(cell: Any) -> str:
        value, number_format = cell.value, formats.get(cell.xf_index)
        if cell.ctype == xlrd.XL_CELL_DATE and _DURATION.search(number_format or ""):
            value = timedelta(seconds=round(value * 86400))
        elif cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(value, sheet.book.datemode)
            value = moment.time() if 0 <= value < 1 else moment
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value)
        return shown.text(value, number_format)

    content = Content()
    content.merged = [Merged(top, end - 1, left) for top, end, left, _ in sheet.merged_cells]
    for index, row in enumerate(sheet.get_rows()):
        content.put(index, [*map(text, row)])
    return content
