"""Recognizes a record in a response that gave no page of it, such as a file whose import failed."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any

import orjson

from ijf_crawl.store.parquet import Row

_PIECE, _OVERLAP = 1 << 22, 1 << 16
_LEAST_CELLS = 2


class Marks:
    def __init__(self, rids: Collection[str], rows: Iterable[Row]) -> None:
        """`rows` are its pages from listings, each with `data` and `fields`."""
        self._ids = [re.compile(rf"(?<!\w){re.escape(rid)}(?!\w)") for rid in rids]
        self._rows = {cells for row in rows if len(cells := cells_of(row)) >= _LEAST_CELLS}

    def name_it(self, text: str) -> bool:
        return any(pattern.search(text) for pattern in self._ids)

    def resemble(self, line: str) -> bool:
        """Whether over two thirds of the text of one of its rows is in the line."""
        return any(3 * sum(len(cell) for cell in row if cell in line) > 2 * sum(map(len, row)) for row in self._rows)

    def are_in(self, body: IO[bytes]) -> bool:
        """A compressed file that cannot be opened is taken to hold the record."""
        try:
            return any(
                self.name_it(text) or (self.resemble(text) and any(map(self.resemble, text.split("\n"))))
                for text in _texts(body)
            )
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
            return True


def cells_of(page: Row) -> frozenset[str]:
    """The row's cells as they were published or, if it is markup, its fields."""
    for text in (page["data"], page["fields"]):
        try:
            return frozenset(_values(orjson.loads(text or "")))
        except orjson.JSONDecodeError:
            continue
    return frozenset()


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    elif value is not None and (text := str(value).strip()):
        yield text


def _texts(body: IO[bytes]) -> Iterator[str]:
    """In overlapping pieces, and in each encoding that it may have, since nothing could read it to tell."""
    piece = body.read(_PIECE)
    if piece.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(piece + body.read())) as archive:
            for member in archive.infolist():
                with archive.open(member) as opened:
                    yield from _texts(opened)
    elif piece.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(piece + body.read())) as unpacked:
            yield from _texts(unpacked)  # type: ignore[arg-type]
    else:
        before = b""
        while piece:
            raw = before + piece
            encodings = ["utf-8"] + ["cp1252"] * (not raw.isascii()) + ["utf-16-le", "utf-16-be"] * (b"\0" in raw)
            yield from (raw.decode(encoding, errors="replace") for encoding in encodings)
            before, piece = raw[-_OVERLAP:], body.read(_PIECE)
