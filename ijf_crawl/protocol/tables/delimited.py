"""Splits text into cells at commas, tabs, semicolons or bars."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, tee
from typing import Any

from ijf_crawl.protocol.tables import headers
from ijf_crawl.protocol.tables.files import File
from ijf_crawl.protocol.tables.model import Cells, Damaged, Header, Shown, UnexpectedTable, trimmed
from ijf_crawl.protocol.tables.text import MAX_LINE_CHARACTERS, Text

SEPARATORS = ",\t;|"
#: Exports with these often quote nothing, so that a quotation mark is only a character.
_OFTEN_UNQUOTED = "\t|"
#: Enough for several rows, even where each holds pages of text.
_SAMPLE_LINES = 1000
_MOST_LINES_IN_A_ROW = 200
#: Exporters write ="00123" so that Excel keeps the zeros.
_TEXT_FORMULA = re.compile(r'="([^"]+)"')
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
        source, again, taken = self._lines(), iter(list[str]()), list[str]()
        number, width = self.header.end + 1, self.width
        while True:
            with suppress(csv.Error):
                for raw in self._reader(_noted(chain(again, source), taken)):
                    whole = "\t".join(raw)
                    is_plain = "\0" not in whole and unicodedata.is_normalized("NFC", whole)
                    cells = [*map(str.strip if is_plain else trimmed, raw)]
                    if '="' in whole:
                        cells = [*map(_without_formula, cells)]
                    if len(cells) != width and any(cells) and not self._fits(cells):
                        break
                    yield number, cells
                    number += len(taken)
                    taken.clear()
                else:
                    return
            # A stray quotation mark may have swallowed sound rows, so reading goes on from the end of the bad one.
            ahead = [*taken, *again]
            ahead += islice(source, max(0, 2 * _MOST_LINES_IN_A_ROW - len(ahead)))
            length = self._length_of_bad_row(ahead)
            yield number, self._damaged(ahead[:length], is_last=not any(map(str.strip, ahead[length:])))
            number, again = number + length, iter(ahead[length:])
            taken.clear()

    def _reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self._separator, quoting=quoting, strict=strict, skipinitialspace=True)

    def _fits(self, cells: Cells) -> bool:
        """Empty cells past the header are padding only if most rows have them. Otherwise the row has slipped."""
        named = len(self.header.cells)
        if len(cells) in (named, self.width):
            return True
        return len(cells) > named and not any(map(str.strip, cells[named:])) and len(cells) == self._usual_width

    @cached_property
    def _usual_width(self) -> int | None:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(len(row) for row in islice(self._reader(self._lines(), False), _SAMPLE_LINES) if any(row))
        return next((width for width, rows in widths.items() if rows > max(1, widths.total() / 2)), None)

    def _length_of_bad_row(self, lines: list[str]) -> int:
        """It goes on while a quotation is open: to the line that closes it, or else to one that begins another row."""
        quotes, least = 0, max(len(self.header.cells) - 2, 2)
        for length, line in enumerate(lines[:_MOST_LINES_IN_A_ROW], 1):
            quotes += line.count('"')
            rest = lines[length : length + _MOST_LINES_IN_A_ROW]
            if not (self._is_quoted and quotes % 2 and rest):
                break
            # The next row may be a bad one too.
            are_two_rows = all(each.count(self._separator) >= least for each in (line, rest[0]))
            if (are_two_rows or self._begins_row(rest)) and not self._closes_quotation(rest):
                break
        return length

    def _closes_quotation(self, lines: list[str]) -> bool:
        """The next quotation mark ends a cell that began on an earlier line."""
        line = next((line for line in lines if '"' in line), "")
        is_closing = re.match(rf'[^"]*"({re.escape(self._separator)}|\s*$)', line) and line.count('"') % 2
        return bool(is_closing) and not self._fits(line.split(self._separator))

    def _begins_row(self, lines: list[str]) -> bool:
        reader = self._reader(lines)
        try:
            return self._fits(next(reader, [])) and not "".join(lines[: reader.line_num]).count('"') % 2
        except csv.Error:
            return False

    def _damaged(self, lines: list[str], is_last: bool) -> Damaged:
        text, named = "".join(lines), len(self.header.cells)
        is_open = self._is_quoted and text.count('"') % 2 == 1
        try:
            (cells,) = self._reader(lines)
            fault, is_open = f"has {len(cells)} cells under a header of {named}", False
        except (csv.Error, ValueError):
            cells = [_unquoted(cell) for cell in text.split(self._separator)]
            fault = "has a quotation mark out of place" + ", or is cut off" * (is_last and is_open)
        is_cut_off = is_last and (is_open or (len(cells) < named and not text.endswith(("\n", "\r"))))
        return Damaged([*map(trimmed, cells)], text.rstrip("\r\n"), fault, is_cut_off)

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


def _noted(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _without_formula(cell: str) -> str:
    return Shown.of(found[1].strip(), cell) if (found := _TEXT_FORMULA.fullmatch(cell)) else cell


def _unquoted(cell: str) -> str:
    return cell.strip().removeprefix('"').removesuffix('"').replace('""', '"')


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
