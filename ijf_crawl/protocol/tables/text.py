"""Turns a file's bytes into lines, and names the line that cannot be decoded."""

import io
import re
from collections.abc import Iterator
from functools import partial

from ijf_crawl.protocol.tables.files import File
from ijf_crawl.protocol.tables.model import UnexpectedTable

MAX_LINE_CHARACTERS = 10_000_000

# Given other one-byte encodings to choose from, the library misreads a file whose only marks are dashes or quotes.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_LINES = 4
# Windows's `copy` leaves this at the end of the files that it joins.
_END_MARK = "\x1a"
_UNDECODED = re.compile("[\udc80-\udcff]")


class Text:
    def __init__(self, file: File, encoding: str | None) -> None:
        self._file, self._expected = file, encoding or "UTF-8, UTF-16 or Windows-1252"
        self._encoding = encoding or _encoding(self._sample())

    def lines(self) -> Iterator[str]:
        number = 0
        try:
            for number, line in enumerate(self._lines(self._encoding), 1):
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise self._undecoded(f"line {number}")
                    # Exports that were joined each keep their byte-order mark.
                    line = line.lstrip("\ufeff")
                if line != _END_MARK:
                    yield line
        except UnicodeError as error:
            raise self._undecoded(f"line {number + 1} or one after it") from error

    def _sample(self) -> bytes:
        """The first lines, up to the first one with an accent, which may come millions of rows later."""
        sample = list[str]()
        for line in self._lines("latin-1"):
            sample[_SAMPLE_LINES:] = [line]
            if not line.isascii():
                break
        return "".join(sample).encode("latin-1")

    def _lines(self, encoding: str) -> Iterator[str]:
        with self._file.open() as file, io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as text:
            for line in iter(partial(text.readline, MAX_LINE_CHARACTERS), ""):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise UnexpectedTable(f"a line has {MAX_LINE_CHARACTERS:,} characters or more: it is no table")
                yield line

    def _undecoded(self, line: str) -> UnexpectedTable:
        where = line + (f" of {self._file.member}" if self._file.member else "")
        return UnexpectedTable(
            f"the file is not {self._expected} throughout: {where} is not {self._encoding.upper()}. "
            "Retype the accents there and save it as UTF-8, or give tables.rows its encoding="
        )


def _encoding(sample: bytes) -> str:
    """With no answer, reading the file as UTF-8 finds the line to name."""
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, no_match_encoding=None)
    return found["encoding"] or "utf-8"
