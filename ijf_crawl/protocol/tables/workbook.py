"""Reads the sheets of a workbook as text."""

import fnmatch
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

from ijf_crawl.protocol import cents, values
from ijf_crawl.protocol.context import warn
from ijf_crawl.protocol.tables import headers
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet
from ijf_crawl.protocol.tables.files import MAX_WORKBOOK_BYTES, File, Format
from ijf_crawl.protocol.tables.model import Cells, Header, UnexpectedTable
from ijf_crawl.protocol.tables.text import Text


class Sheet:
    width: int | None = None
    header: Header

    def __init__(self, stored: StoredSheet, file: File) -> None:
        self.name, self.is_visible, self._read = stored
        self._where = f"sheet {self.name!r}" + (f" of {file.member}" if file.member else "")

    def find_header(self, columns: Sequence[str]) -> None:
        top = list(islice(self.rows(), headers.HEADER_WITHIN_LINES))
        if columns:
            index = next((index for index, cells in enumerate(top) if not headers.missing(cells, columns)), None)
        else:
            index = headers.likeliest(top)
        if index is None:
            raise headers.NoHeader(f"rows of {self._where}", columns, top)
        self.header = Header(headers.without_padding(top[index]), top[:index], index + 1)

    def place(self, number: int) -> str:
        return f"row {number} of {self._where}"

    def body(self) -> Iterator[tuple[int, Cells]]:
        end = self.header.end
        if lacking := [(row, column) for row, column in self._content.uncalculated if row >= end]:
            warn(
                f"some formulas have no saved result and were read as empty, the first in column {lacking[0][1] + 1} "
                f"of {self.place(lacking[0][0] + 1)}. Open the file in a spreadsheet, and save it again"
            )
        rows = islice(enumerate(self.rows(), 1), end, None)
        merged = [each for each in self._content.merged if end <= each.top < each.bottom]
        return _with_merged_cells(rows, merged) if merged else rows

    def rows(self) -> Iterator[Cells]:
        return iter(self._content)

    @cached_property
    def _content(self) -> Content:
        with _damage_named():
            return self._read()


def _with_merged_cells(rows: Iterable[tuple[int, Cells]], merged: list[Merged]) -> Iterator[tuple[int, Cells]]:
    """A cell that spans rows belongs to each of them. A number is given once, as it would be summed for each."""
    by_top, spanning = defaultdict(list), list[tuple[Merged, str]]()
    for each in merged:
        by_top[each.top].append(each)
    for number, cells in rows:
        spanning = [(each, text) for each, text in spanning if number <= each.bottom + 1]
        for each, text in spanning if any(cells) else ():
            cells += [""] * (each.column + 1 - len(cells))
            cells[each.column] = text
        beginning = ((each, cells[each.column]) for each in by_top.pop(number - 1, ()) if each.column < len(cells))
        spanning += [(each, text) for each, text in beginning if text and cents.if_clear(text) is None]
        yield number, cells


def sheets_of(file: File, encoding: str | None = None) -> list[Sheet]:
    # Their libraries take a while to load, and most files are text.
    from ijf_crawl.protocol.tables.books import ods, web, xls, xlsx, xml2003

    with file.open() as stream:
        content = stream.read(MAX_WORKBOOK_BYTES + 1)
    if len(content) > MAX_WORKBOOK_BYTES:
        raise UnexpectedTable(f"the workbook has over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV")
    if file.format is Format.HTML:
        stored = web.sheets("".join(Text(file, encoding).lines()))
    else:
        readers = {Format.XLSX: xlsx, Format.XLS: xls, Format.ODS: ods, Format.XML_2003: xml2003}
        stored = readers[file.format].sheets(content)
    with _damage_named():
        return [Sheet(each, file) for each in stored]


def chosen(sheets: list[Sheet], pattern: str | None) -> list[Sheet]:
    """A hidden sheet is read only by its own name."""
    wanted = values.folded("*" if pattern is None else pattern)
    found = [sheet for sheet in sheets if values.folded(sheet.name) == wanted] or [
        sheet for sheet in sheets if sheet.is_visible and fnmatch.fnmatchcase(values.folded(sheet.name), wanted)
    ]
    if not found:
        held = ", ".join(repr(sheet.name) for sheet in sheets[:30]) or "none"
        raise UnexpectedTable(f"looked for the sheet {pattern or '*'!r} in the workbook, which has {held}")
    return found


@contextmanager
def _damage_named() -> Iterator[None]:
    """The libraries raise whatever a broken file happens to trip."""
    try:
        yield
    except BaseException as error:
        # A panic in calamine's Rust is no Exception, and has no class to import.
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_damage or isinstance(error, UnexpectedTable):
            raise
        raise UnexpectedTable(
            f"the workbook is damaged or has a password ({type(error).__name__}: {error}). "
            "Download it again, or save it as .xlsx or CSV with no password"
        ) from error
