"""Reads the sheets of .xlsx and .xls workbooks as text."""

import fnmatch
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

from ijf_crawl.protocol import values
from ijf_crawl.protocol.tables import headers
from ijf_crawl.protocol.tables.files import MAX_WORKBOOK_BYTES, File, Format
from ijf_crawl.protocol.tables.model import Cells, Header, UnexpectedTable, trimmed

# It warns of styles and extensions that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


class Sheet:
    width: int | None = None
    header: Header

    def __init__(self, name: str, is_visible: bool, file: File, rows: Callable[[], Iterable[Iterable[Any]]]) -> None:
        self.name, self.is_visible, self._values = name, is_visible, rows
        self._where = f"sheet {name!r}" + (f" of {file.member}" if file.member else "")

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
        return islice(enumerate(self.rows(), 1), self.header.end, None)

    def rows(self) -> Iterator[Cells]:
        with _damage_named():
            for row in self._values():
                yield [*map(_text, row)]


def sheets_of(file: File) -> list[Sheet]:
    with file.open() as stream:
        content = stream.read(MAX_WORKBOOK_BYTES + 1)
    if len(content) > MAX_WORKBOOK_BYTES:
        raise UnexpectedTable(f"the workbook has over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV")
    return (_xlsx_sheets if file.format is Format.XLSX else _xls_sheets)(file, content)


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
    except Exception as error:
        raise UnexpectedTable(
            f"the workbook is damaged or has a password ({type(error).__name__}: {error}). "
            "Download it again, or save it as .xlsx or CSV with no password"
        ) from error


def _xlsx_sheets(file: File, content: bytes) -> list[Sheet]:
    import openpyxl

    with _damage_named():
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    return [Sheet(each.title, each.sheet_state == "visible", file, partial(_xlsx_rows, each)) for each in book]


def _xlsx_rows(sheet: Any) -> Iterator[list[Any]]:
    from openpyxl.utils.escape import unescape

    # Some programs state a size that is too small, which would cut the sheet short.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        yield [unescape(value) if isinstance(value, str) and "_x" in value else value for value in row]


def _xls_sheets(file: File, content: bytes) -> list[Sheet]:
    import xlrd

    with _damage_named():
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    return [Sheet(each.name, not each.visibility, file, partial(_xls_rows, each)) for each in book.sheets()]


def _xls_rows(sheet: Any) -> Iterator[list[Any]]:
    import xlrd

    def moment(serial: float) -> datetime | time:
        found: datetime = xlrd.xldate_as_datetime(serial, sheet.book.datemode)
        return found.time() if 0 <= serial < 1 else found

    read: dict[int, Callable[[Any], Any]] = {
        xlrd.XL_CELL_DATE: moment,
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
    }
    for row in sheet.get_rows():
        yield [read[cell.ctype](cell.value) if cell.ctype in read else cell.value for cell in row]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return trimmed(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Excel shows fifteen digits. Those beyond are the noise of binary fractions.
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return "" if value is None else str(value)
