"""Splits text into cells at commas, tabs, semicolons or bars."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import Any

from ijf_crawl.protocol.tables import headers
from ijf_crawl.protocol.tables.files import File
from ijf_crawl.protocol.tables.model import Cells, Header, UnexpectedTable, trimmed
from ijf_crawl.protocol.tables.text import MAX_LINE_CHARACTERS, Text

SEPARATORS = ",\t;|"
#: Exports with these often quote nothing, so that a quotation mark is only a character.
_OFTEN_UNQUOTED = "\t|"
#: Enough for several rows, even where each holds pages of text.
_SAMPLE_LINES = 1000
_WHERE = "lines of the file, separated by commas, tabs, semicolons or bars"
_MARKUP_OR_JSON = re.compile(r"""\s*(<[!?]|<(html|table|head|body|meta|div)\b|\{\s*("|$)|\[\s*([{\["]|$))""", re.I)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class Delimited:
    def __init__(self, file: File, columns: Sequence[str], encoding: str | None) -> None:
        self._text, self._member = Text(file, encoding), file.member
        top = list(islice(self._text.lines(), 2 * headers.HEADER_WITHIN_LINES if columns else _SAMPLE_LINES))
        require_no_markup(top)
        self._separator, first = self._find(top, columns) if columns else self._guess(top)
        cells, length = _first_row(top[first:], self._separator)
        title = [_first_row([line], self._separator)[0] for line in top[:first]]
        self.header = Header(headers.without_padding(cells), title, first + length)
        self.width: int | None = len(cells)
        self._is_quoted = self._separator not in _OFTEN_UNQUOTED or top[first][0] == '"' or self._has_sound_quotes()

    def place(self, number: int) -> str:
        return f"line {number}" + (f" of {self._member}" if self._member else "")

    def body(self) -> Iterator[tuple[int, Cells]]:
        quoting: Any = csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE
        reader = csv.reader(
            self._lines(), delimiter=self._separator, quoting=quoting, strict=True, skipinitialspace=True
        )
        line = first = self.header.end + 1
        try:
            for raw in reader:
                whole = "\t".join(raw)
                is_plain = "\0" not in whole and unicodedata.is_normalized("NFC", whole)
                yield line, [*map(str.strip if is_plain else trimmed, raw)]
                line = first + reader.line_num
        except csv.Error as error:
            raise UnexpectedTable(
                f"{self.place(line)} has a quotation mark out of place, or is cut off ({error})"
            ) from None

    def _lines(self) -> Iterator[str]:
        return islice(self._text.lines(), self.header.end, None)

    def _has_sound_quotes(self) -> bool:
        """False if a quotation is malformed, or would swallow the bounds of lines that are whole rows as they stand."""
        lines, copies = tee(self._lines())
        reader, done = csv.reader(lines, delimiter=self._separator, strict=True, skipinitialspace=True), 0
        width = len(self.header.cells)
        try:
            for cells in reader:
                spanned, done = list(islice(copies, reader.line_num - done)), reader.line_num
                if cells and (len(spanned) > 1 or len(cells) < width):
                    filled = [line for line in spanned if line.strip()]
                    if filled and all(line.count(self._separator) >= width - 1 for line in filled):
                        return False
        except csv.Error:
            return False
        return True

    def _find(self, top: list[str], columns: Sequence[str]) -> tuple[str, int]:
        tried = []
        for index in range(min(len(top), headers.HEADER_WITHIN_LINES)):
            for separator in SEPARATORS:
                tried.append(_first_row(top[index:], separator)[0])
                if not headers.missing(tried[-1], columns):
                    return separator, index
        raise headers.NoHeader(_WHERE.replace("the file", self._member or "the file"), columns, tried)

    def _guess(self, top: list[str]) -> tuple[str, int]:
        # A comma loses a tie, as it is the one most often found within a cell.
        separator = max(SEPARATORS[::-1], key=lambda each: (_even_rows(top, each), each == "\t"))
        separator = separator if _even_rows(top, separator) else ","
        rows = _rows(top, separator)
        if (index := headers.likeliest(list(rows.values()))) is None:
            raise headers.NoHeader(_WHERE, (), [])
        return separator, list(rows)[index]


def require_no_markup(top: list[str]) -> None:
    if _MARKUP_OR_JSON.match(start := "".join(top[:5])):
        raise UnexpectedTable(
            f"the file is a web page, XML or JSON, not a table: it begins {start.strip()!r:.80}. "
            "Download it again, or if a spreadsheet opens it, save it as .xlsx or CSV"
        )


def _first_row(lines: list[str], separator: str) -> tuple[Cells, int]:
    """The row that the lines begin with, and how many of them it takes: a wrapped heading takes several."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [*map(trimmed, next(reader, []))], reader.line_num


def _rows(lines: list[str], separator: str) -> dict[int, Cells]:
    """By the index of their first line."""
    rows, index = {}, 0
    while index < len(lines):
        rows[index], length = _first_row(lines[index:], separator)
        index += length
    return rows


def _even_rows(lines: list[str], separator: str) -> int:
    """How many rows `separator` splits into the same number of cells, if most do from the first such row on."""
    widths = [len(cells) for cells in _rows(lines, separator).values() if any(cells)]
    if not (usual := headers.usual_width([width for width in widths if width > 1])):
        return 0
    even, first = widths.count(usual), widths.index(usual)
    is_table = first < headers.HEADER_WITHIN_LINES and even * 2 > len(widths) - first and (even > 1 or first == 0)
    return even if is_table else 0
