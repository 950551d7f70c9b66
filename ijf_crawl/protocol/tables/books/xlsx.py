"""Reads .xlsx, .xlsm and .xlsb with calamine, and looks in an .xlsx for what that library leaves out."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import IO, Any, NamedTuple

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ijf_crawl.protocol.tables.books import shown
from ijf_crawl.protocol.tables.books.content import Content, Merged, StoredSheet, discard, too_many_cells
from ijf_crawl.protocol.tables.model import trimmed

_BOOK = "xl/workbook.xml"
_LONG_INTEGER = re.compile(r"-?\d{16,}")
_FORMULA_OR_LONG_INTEGER = (re.compile(rb"f>"), re.compile(rb"v>-?\d{16,}<"))
_PARSER = etree.XMLParser(resolve_entities=False)


class _Detail(NamedTuple):
    column: int
    number_format: str | None
    #: Digits that a float would lose.
    integer: int | None
    is_uncalculated: bool


def sheets(content: bytes) -> Iterator[StoredSheet]:
    book, details = CalamineWorkbook.from_filelike(io.BytesIO(content)), _Details(content)
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet:
            is_visible = each.visible == SheetVisibleEnum.Visible
            yield StoredSheet(each.name, is_visible, partial(_content, book, details, each.name))


def _content(book: CalamineWorkbook, details: "_Details", name: str) -> Content:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise too_many_cells() from error
        raise
    content, of_rows, margin = Content(), details.of(name), [""] * (sheet.start or (0, 0))[1]
    content.merged = [Merged(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    content.uncalculated = [(row, cell.column) for row in of_rows for cell in of_rows[row] if cell.is_uncalculated]
    rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        values: list[Any] = [*margin, *row]
        cells = [trimmed(value) if type(value) is str else _text(value) for value in values]
        for column, number_format, integer, _ in of_rows.get(index, ()):
            if column < len(values) and type(values[column]) in (float, int):
                cells[column] = shown.text(integer or values[column], number_format)
        content.put(index, cells)
    return content


def _text(value: Any) -> str:
    return value.value if isinstance(value, CellError) else shown.text(value)


class _Details:
    """Number formats, long integers and formulas with no result."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        links = {
            link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "").replace("\\", "/")))
            for link in self._all("xl/_rels/workbook.xml.rels", "{*}Relationship")
        }
        self._paths = {
            sheet.get("name"): links[link].lstrip("/").lower()
            for sheet in self._all(_BOOK, "{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and link in links
        }
        codes = {str(number): code for number, code in shown.PERCENT_FORMATS.items()} | {
            each.get("numFmtId"): each.get("formatCode") for each in self._all("xl/styles.xml", "{*}numFmts/{*}numFmt")
        }
        styles = (codes.get(each.get("numFmtId")) for each in self._all("xl/styles.xml", "{*}cellXfs/{*}xf"))
        self._formats = {str(number): code for number, code in enumerate(styles) if code and shown.is_telling(code)}

    def of(self, sheet: str) -> dict[int, tuple[_Detail, ...]]:
        """By row."""
        if sheet not in self._paths or not (self._formats or self._has_other_details(sheet)):
            return {}
        found, index, alike = {}, -1, dict[tuple[_Detail, ...], tuple[_Detail, ...]]()
        with self._open(sheet) as file:
            for _, row in etree.iterparse(file, tag="{*}row", resolve_entities=False, huge_tree=True):
                index = int(row.get("r", index + 2)) - 1
                if details := tuple(self._of_row(row)):
                    found[index] = alike.setdefault(details, details)
                discard(row)
        return found

    def _of_row(self, row: Any) -> Iterator[_Detail]:
        column = -1
        for cell in row:
            column = _column(name.rstrip("0123456789")) if (name := cell.get("r")) else column + 1
            if cell.get("t", "n") != "n" or not len(cell):
                continue
            is_result = cell[-1].tag.endswith("v")
            value, number_format = is_result and cell[-1].text, self._formats.get(cell.get("s", "0"))
            integer = int(value) if value and _LONG_INTEGER.fullmatch(value) else None
            is_uncalculated = not value and cell[0].tag.endswith("f")
            if number_format or integer or is_uncalculated:
                yield _Detail(column, number_format, integer, is_uncalculated)

    def _has_other_details(self, sheet: str) -> bool:
        """Searching the bytes takes a tenth of the time that parsing them does."""
        with self._open(sheet) as file:
            chunk = b""
            while more := file.read(1 << 20):
                chunk = chunk[-100:] + more
                if any(pattern.search(chunk) for pattern in _FORMULA_OR_LONG_INTEGER):
                    return True
        return False

    def _open(self, sheet: str) -> IO[bytes]:
        return self._archive.open(self._names[self._paths[sheet]])

    def _all(self, part: str, path: str) -> list[Any]:
        if part not in self._names:
            return []
        return etree.fromstring(self._archive.read(self._names[part]), _PARSER).findall(path)


@lru_cache(maxsize=20_000)
def _column(letters: str) -> int:
    return (_column(letters[:-1]) + 1) * 26 + ord(letters[-1].upper()) - ord("A") if letters else -1
