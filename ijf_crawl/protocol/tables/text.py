"""Turns a file's bytes into lines, and names the line that does not fit the file's encoding."""

import io
import re
from collections.abc import Iterator
from functools import partial

from ijf_crawl.protocol.tables.files import File
from ijf_crawl.protocol.tables.model import UnexpectedTable

MAX_LINE_CHARACTERS = 10_000_000

# In order of preference. Given every encoding to choose from, the library misreads French.
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_UNMARKED_UTF16 = ["utf_16_le", "utf_16_be"]
_SAMPLE_BYTES = 1 << 14
# Windows's `copy` leaves this at the end of the files that it joins.
_END_MARK = "\x1a"
_UNDECODED = re.compile("[\udc80-\udcff]")
_UTF8_IN_CP1252 = re.compile("Ã[\xa0-\xbf€‚‡ˆ‰Š‹Ž”™›œ]|Â[\xa0-\xbf]|â€|Å[’“]|ï»¿")
# Excel also offers "CSV (Macintosh)" and "CSV (MS-DOS)", whose é would silently become Ž or ‚.
_MAC_OR_DOS = re.compile(rb"[a-z]\x8e|[A-Za-z][\x82\x8e][a-z]")


class Text:
    def __init__(self, file: File, encoding: str | None) -> None:
        self._file, self._is_stated = file, encoding is not None
        self._encoding = encoding or _encoding(_sample(file))

    def lines(self) -> Iterator[str]:
        may_hide_utf8 = self._encoding == "cp1252" and not self._is_stated
        misfit = (_UTF8_IN_CP1252 if may_hide_utf8 else _UNDECODED).search
        errors = "strict" if may_hide_utf8 else "surrogateescape"
        try:
            with self._file.open() as file, io.TextIOWrapper(file, self._encoding, errors, newline="") as text:
                for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
                    if len(line) == MAX_LINE_CHARACTERS:
                        raise UnexpectedTable(f"a line has {MAX_LINE_CHARACTERS:,} characters or more: it is no table")
                    if not line.isascii():
                        if misfit(line):
                            raise self._mixed(number)
                        # Exports that were joined each keep their byte-order mark.
                        line = line.lstrip("\ufeff")
                    if line != _END_MARK:
                        yield line
        except UnicodeError as error:
            raise self._mixed(None) from error

    def _mixed(self, misfit: int | None) -> UnexpectedTable:
        with self._file.open() as file, io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text:
            lines = enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1)
            stray = next((number for number, line in lines if _UNDECODED.search(line)), misfit)
        cause = f"line {stray} is not UTF-8" + (f", but line {misfit} is" if misfit not in (stray, None) else "")
        expected = self._encoding if self._is_stated else "UTF-8, UTF-16 or Windows-1252"
        return UnexpectedTable(
            f"the file is not {expected} throughout: {cause}. "
            "Retype the accents there and save it as UTF-8, or give tables.rows its encoding="
        )


def _sample(file: File) -> bytes:
    """The start of the file, and its first stretch with an accent, which may come millions of rows later."""
    with file.open() as stream:
        sample = stream.read(_SAMPLE_BYTES)
        if sample.isascii():
            chunks = iter(partial(stream.read, _SAMPLE_BYTES), b"")
            sample += next((chunk for chunk in chunks if not chunk.isascii()), b"")
        # The sample must not end within a character.
        while not sample[-2:].isascii() and len(sample) < 4 * _SAMPLE_BYTES and (more := stream.read(2)):
            sample += more
    return sample


def _encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    candidates = _UNMARKED_UTF16 if b"\0" in sample[:2] else _ENCODINGS
    # Tables are full of signs and codes, which the library's usual threshold takes for noise.
    fitting = [match.encoding for match in from_bytes(sample, cp_isolation=candidates, threshold=10)]
    encoding = next((name for name in (*_ENCODINGS, *fitting) if name in fitting), "utf_8")
    if encoding == "cp1252" and b"\xe9" not in sample and _MAC_OR_DOS.search(sample):
        raise UnexpectedTable(
            "the file seems to be in a Macintosh or MS-DOS encoding. "
            "Save it as CSV UTF-8, or give tables.rows its encoding="
        )
    return encoding
