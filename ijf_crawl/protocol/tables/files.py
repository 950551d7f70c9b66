"""Finds the files in a response, which may be a zip, and tells workbooks from text."""

import fnmatch
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto
from functools import partial
from typing import IO, NamedTuple, cast

from ijf_crawl.protocol.tables.model import UnexpectedTable
from ijf_crawl.protocol.tree import Data, Download

#: The largest known file, of federal contributions, unpacks to 3.8 GB.
MAX_UNZIPPED_BYTES = 20_000_000_000
#: Lower, because a sheet is held in memory.
MAX_WORKBOOK_BYTES = 1_000_000_000

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_SAVED_AS = (".tsv", ".csv.gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SNIFFED_BYTES = 1 << 16
#: The second is Excel 2 to 5 with no container, as small exporters still write it.
_XLS = re.compile(rb"\xd0\xcf\x11\xe0|\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00")
_ODS_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_MARKUP = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*<[a-z!?]", re.IGNORECASE)
_XML_2003 = re.compile(rb"<(\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet")
_HTML_TABLE = re.compile(rb"<table\b.*?<tr\b", re.IGNORECASE | re.DOTALL)
#: A site's own page may show only the first of many rows.
_PART_OF_A_SITE = re.compile(rb"<(form|script|nav|header|link[^>]*stylesheet)\b", re.IGNORECASE)
_NO_TABLES = {
    b"%PDF-": "a PDF. Look for the same data as CSV or Excel",
    b"\x1f\x8b": "packed with gzip twice. Unpack it, and use the file inside",
    b"7z\xbc\xaf": "packed with 7-Zip. Unpack it, and use the file inside",
    b"Rar!\x1a": "packed with RAR. Unpack it, and use the file inside",
}

_Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class Format(Enum):
    DELIMITED = auto()
    XLS = auto()
    XLSX = auto()
    ODS = auto()
    XML_2003 = auto()
    HTML = auto()
    ZIP = auto()


class File(NamedTuple):
    open: _Opener
    format: Format
    #: Its name in the zip, if it is in one.
    member: str | None = None


def has_member(data: Data, member: str) -> bool:
    """Whether the response is a zip with a file that matches `member`."""
    if _format(opener := _unpacked(_opener(data), MAX_UNZIPPED_BYTES)) is not Format.ZIP:
        return False
    with _zip(opener) as archive:
        return bool(_named(archive, member))


def _opener(data: Data) -> _Opener:
    if isinstance(body := data.data, Download):
        return partial(io.FileIO, body.path)
    return partial(io.BytesIO, body.encode() if isinstance(body, str) else body)


def within(data: Data, pattern: str, most_bytes: int = MAX_UNZIPPED_BYTES) -> Iterator[File]:
    opener = _unpacked(_opener(data), most_bytes)
    if (kind := _format(opener)) is not Format.ZIP:
        yield File(opener, kind)
        return
    with _zip(opener) as archive:
        entries = _members(archive, pattern, most_bytes)
    for entry in entries:
        inner = _unpacked(partial(_member, opener, entry), most_bytes)
        if (kind := _format(inner)) is Format.ZIP:
            raise UnexpectedTable(f"{entry.filename} is a zip within the zip. Unzip the outer one first")
        yield File(inner, kind, entry.filename)


def _unpacked(opener: _Opener, most_bytes: int) -> _Opener:
    """A gzipped file is read through once first, as only its end shows that it is whole."""
    with opener() as file:
        if file.read(2) != b"\x1f\x8b":
            return opener
    try:
        with _gunzipped(opener) as file:
            while file.read(1 << 20):
                if file.tell() > most_bytes:
                    raise UnexpectedTable(f"the file unpacks to over {most_bytes:,} bytes. Unpack it yourself")
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UnexpectedTable(f"the gzip file is damaged ({error}). Download it again") from error
    return partial(_gunzipped, opener)


@contextmanager
def _gunzipped(opener: _Opener) -> Iterator[IO[bytes]]:
    with opener() as file, gzip.open(file) as unpacked:
        yield cast(IO[bytes], unpacked)


def _format(opener: _Opener) -> Format:
    """By content, as sites and people give files any suffix."""
    with opener() as file:
        start = file.read(_SNIFFED_BYTES)
    for magic, what in _NO_TABLES.items():
        if start.startswith(magic):
            raise UnexpectedTable(f"the file is {what}")
    if _XLS.match(start):
        return Format.XLS
    if not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _format_of_text(start.replace(b"\0", b""))
    with _zip(opener) as archive:
        names = {name.replace("\\", "/").lower() for name in archive.namelist()}
        is_excel = bool(names & {"xl/workbook.xml", "xl/workbook.bin"})
        if is_excel or "mimetype" in archive.namelist():
            _check_readable(archive.infolist(), MAX_WORKBOOK_BYTES, "Save it as CSV")
            if is_excel or archive.read("mimetype").startswith(_ODS_TYPE):
                return Format.XLSX if is_excel else Format.ODS
    if names & {"[content_types].xml", "mimetype", "index/document.iwa"}:
        raise UnexpectedTable("the file is a document, or a workbook of another program. Save it as .xlsx or CSV")
    return Format.ZIP


def _format_of_text(start: bytes) -> Format:
    if not _MARKUP.match(start):
        return Format.DELIMITED
    if _ODS_TYPE in start:
        return Format.ODS
    if _XML_2003.search(start):
        return Format.XML_2003
    return Format.HTML if _HTML_TABLE.search(start) and not _PART_OF_A_SITE.search(start) else Format.DELIMITED


@contextmanager
def _zip(opener: _Opener) -> Iterator[zipfile.ZipFile]:
    try:
        with opener() as file, zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UnexpectedTable(f"the zip or workbook is damaged ({error}). Download it again") from error


@contextmanager
def _member(opener: _Opener, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with _zip(opener) as archive, archive.open(entry) as file:
        yield file


def _named(archive: zipfile.ZipFile, pattern: str) -> list[zipfile.ZipInfo]:
    stem = pattern.lower().removesuffix(".csv")
    return _matching(archive, [pattern.lower()]) or _matching(archive, [stem + suffix for suffix in _SAVED_AS])


def _members(archive: zipfile.ZipFile, pattern: str, most_bytes: int) -> list[zipfile.ZipInfo]:
    if not (found := _named(archive, pattern)):
        held = ", ".join(archive.namelist()[:10]) or "nothing"
        raise UnexpectedTable(f"looked for {pattern!r} in the zip, which holds {held}")
    _check_readable(found, most_bytes, "Unzip it yourself, and use the file inside")
    return found


def _matching(archive: zipfile.ZipFile, patterns: list[str]) -> list[zipfile.ZipInfo]:
    def matches(path: str) -> bool:
        name = path.rpartition("/")[2]
        # macOS and Excel leave files of their own beside the real ones.
        is_real = bool(name) and not name.startswith((".", "~$"))
        return is_real and any(fnmatch.fnmatchcase(path if "/" in each else name, each) for each in patterns)

    return [entry for entry in archive.infolist() if matches(entry.filename.lower())]


def _check_readable(entries: list[zipfile.ZipInfo], most_bytes: int, advice: str) -> None:
    if any(entry.flag_bits & 1 for entry in entries):
        raise UnexpectedTable(f"the zip has a password. {advice}")
    if any(entry.compress_type not in _METHODS for entry in entries):
        raise UnexpectedTable(f"the zip is packed with Deflate64 or another method that Python lacks. {advice}")
    # zipfile reads no more than an entry declares, so a false size cannot get past this.
    if (size := sum(entry.file_size for entry in entries)) > most_bytes:
        raise UnexpectedTable(f"the file unpacks to {size:,} bytes, over {most_bytes:,}. {advice}")
