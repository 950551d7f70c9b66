"""Streams the rows of a delimited file, bare or in a zip, however a spreadsheet last saved it."""

import codecs
import csv
import fnmatch
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO, Any

from ijf_crawl.protocol import values
from ijf_crawl.protocol.tree import Data, Download

MAX_UNZIPPED_BYTES = 2_000_000_000
MAX_LINE_CHARACTERS = 10_000_000
#: The header may stand this far down, under a title.
HEADER_WITHIN_LINES = 50

_SEPARATORS = ",\t;|"
_YEAR = re.compile(r"\d{4}")
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_WORKBOOK = "the file is a spreadsheet workbook. Save it as CSV, or use the file as it was downloaded"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))

Row = dict[str, str]
_Opener = Callable[[], IO[bytes]]


class UnexpectedTable(ValueError):
    """The file is not the table that the crawler expects."""


def rows(
    data: Data,
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    dates: Sequence[str] = (),
    member: str = "*.csv",
    null: str | None = None,
) -> Iterator[Row]:
    """Each row by column name, with its cells trimmed. The header must have all of `columns`.

    `columns` and `optional` are found whatever their case, accents and punctuation, and keep the spelling
    given here. Cells of `dates` become ISO dates, and cells equal to `null` become empty. In a zip, the
    files that match `member` are read.
    """
    try:
        for opener in _files(data, member):
            yield from _Table(opener, columns, optional, null).rows(dates)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UnexpectedTable(f"the zip is damaged ({error}). Download it again") from error


def _files(data: Data, member: str) -> Iterator[_Opener]:
    body = data.data
    opener: _Opener
    if isinstance(body, Download):
        opener = partial(io.FileIO, body.path)
    else:
        opener = partial(io.BytesIO, body.encode() if isinstance(body, str) else body)
    with opener() as file:
        magic = file.read(4)
        if magic == b"\xd0\xcf\x11\xe0":
            raise UnexpectedTable(_WORKBOOK)
        if magic != b"PK\x03\x04":
            yield opener
            return
        with zipfile.ZipFile(file) as archive:
            yield from (partial(archive.open, entry) for entry in _members(archive, member))


def _members(archive: zipfile.ZipFile, pattern: str) -> list[zipfile.ZipInfo]:
    names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise UnexpectedTable(_WORKBOOK)
    by_name = ((entry.filename.rpartition("/")[2].lower(), entry) for entry in archive.infolist())
    found = [entry for name, entry in by_name if fnmatch.fnmatchcase(name, pattern.lower()) and name[:1] != "."]
    if not found:
        raise UnexpectedTable(f"looked for {pattern!r} in the zip, which holds {', '.join(names[:10])}")
    if any(entry.flag_bits & 1 for entry in found):
        raise UnexpectedTable("the zip has a password. Unzip it, and use the file inside")
    # zipfile reads no more than an entry declares, so a false size cannot get past this.
    if (size := sum(entry.file_size for entry in found)) > MAX_UNZIPPED_BYTES:
        raise UnexpectedTable(f"the zip unpacks to {size:,} bytes, over {MAX_UNZIPPED_BYTES:,}. Unzip it yourself")
    return found


class _Table:
    def __init__(self, opener: _Opener, columns: Sequence[str], optional: Sequence[str], null: str | None) -> None:
        self._open, self._null = opener, null
        self._encoding = _encoding(opener)
        self._header_line, self._separator, self._header = self._find_header(columns)
        spelling = {_key(name): name for name in (*columns, *optional)}
        self._names = [spelling.get(_key(cell), cell) for cell in self._header]
        if twice := [name for name in spelling.values() if self._names.count(name) > 1]:
            raise UnexpectedTable(f"the header has {twice[0]!r} twice. Remove one of those columns")
        self._absent = dict.fromkeys(optional, "")
        # Tab-separated exports often quote nothing, so that a quotation mark is only a character.
        self._is_quoted = self._separator != "\t" or self._has_sound_quotes()

    def rows(self, dates: Sequence[str]) -> Iterator[Row]:
        orders: dict[str, values.Order | None] = {}
        for line, row in self._numbered():
            for name in [name for name in dates if row[name]]:
                if name not in orders and not _YEAR.match(row[name]):
                    orders[name] = self._order(name)
                try:
                    row[name] = values.day(row[name], orders.get(name)).isoformat()
                except ValueError as error:
                    raise UnexpectedTable(f"line {line}, column {name!r}: {error}") from None
            yield row

    def _order(self, name: str) -> values.Order | None:
        """Day first or month first, if any date in the column proves which."""
        proven = {order for _, row in self._numbered() if (order := values.order_of(row[name]))}
        if len(proven) > 1:
            raise UnexpectedTable(f"column {name!r} mixes day-first and month-first dates. Write the year first")
        return next(iter(proven), None)

    def _numbered(self) -> Iterator[tuple[int, Row]]:
        lines, width = islice(self._lines(), self._header_line, None), len(self._names)
        quoting: Any = csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self._separator, quoting=quoting, strict=True, skipinitialspace=True)
        line = self._header_line + 1
        try:
            for raw in reader:
                whole = "\t".join(raw)
                is_plain = "\0" not in whole and unicodedata.is_normalized("NFC", whole)
                cells = [*map(str.strip if is_plain else _trimmed, raw)]
                if self._null:
                    cells = ["" if cell.lower() == self._null.lower() else cell for cell in cells]
                if any(cells) and cells[:width] != self._header:
                    if len(cells) < width or any(cells[width:]):
                        raise UnexpectedTable(
                            f"line {line} has {len(cells)} cells under a header of {width}, and begins "
                            f"{cells[0]!r:.60}. Mend or remove that line, or download the file again"
                        )
                    row = dict(zip(self._names, cells, strict=False))
                    yield line, self._absent | row if self._absent else row
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise UnexpectedTable(f"line {line} has a quotation mark out of place, or is cut off ({error})") from None

    def _has_sound_quotes(self) -> bool:
        reader = csv.reader(islice(self._lines(), self._header_line, None), delimiter="\t", strict=True)
        try:
            for _ in reader:
                pass
        except csv.Error:
            return False
        return True

    def _find_header(self, columns: Sequence[str]) -> tuple[int, str, list[str]]:
        fewest_missing, first_line = list(columns), ""
        for number, line in enumerate(islice(self._lines(), HEADER_WITHIN_LINES), 1):
            first_line = first_line or line.strip()
            for separator in _SEPARATORS:
                cells = [*map(_trimmed, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))]
                keys = set(map(_key, cells))
                if not (missing := [name for name in columns if _key(name) not in keys]):
                    while not cells[-1]:
                        cells.pop()
                    return number, separator, cells
                fewest_missing = min(fewest_missing, missing, key=len)
        raise UnexpectedTable(
            f"looked for a header with {', '.join(map(repr, fewest_missing[:5]))} in the first {HEADER_WITHIN_LINES} "
            f"lines, separated by commas, tabs, semicolons or bars. The file begins {first_line!r:.80}"
        )

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as text:
            try:
                while line := text.readline(MAX_LINE_CHARACTERS):
                    if len(line) == MAX_LINE_CHARACTERS:
                        raise UnexpectedTable(f"a line has {MAX_LINE_CHARACTERS:,} characters or more: it is no table")
                    yield line
            except UnicodeError as error:
                raise UnexpectedTable(
                    f"the file is not UTF-8, UTF-16 or Windows-1252 ({error}). Save it as UTF-8"
                ) from None


def _encoding(opener: _Opener) -> str:
    with opener() as file:
        chunk = file.read(1 << 20)
        if marked := next((name for mark, name in _MARKS.items() if chunk.startswith(mark)), None):
            return marked
        if b"\0" in chunk[:2]:
            return "utf-16-be" if chunk[0] == 0 else "utf-16-le"
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while chunk:
                decoder.decode(chunk)
                chunk = file.read(1 << 20)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8"


def _trimmed(cell: str) -> str:
    return (cell if cell.isascii() else unicodedata.normalize("NFC", cell)).rstrip("\0").strip()


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", values.folded(name))
