"""Tells a document by its bytes, as servers often name the wrong type. Its name counts only if it is broken."""

import io
import mmap
import re
import zipfile
from pathlib import Path

from ijf_crawl.text.documents.model import Format

WORD_BODY = re.compile(r"word/document\d*\.xml")
#: Word keeps a file that has a password in this older container.
OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_OLDER_BODY, _WORKBOOK = (re.compile(f"{name}\0".encode("utf-16-le")) for name in ("WordDocument", "Workbook"))
_HEAD_BYTES = 1024


def head_of(content: bytes | Path) -> bytes:
    if isinstance(content, bytes):
        return content[:_HEAD_BYTES]
    with content.open("rb") as file:
        return file.read(_HEAD_BYTES)


def holds(content: bytes | Path, pattern: re.Pattern[bytes]) -> bool:
    if isinstance(content, bytes):
        return bool(pattern.search(content))
    with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        return bool(pattern.search(mapped))


def as_zip(content: bytes | Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content)


def format_of(content: bytes | Path, content_type: str = "", url: str = "") -> Format | None:
    head = head_of(content)
    if head.startswith(b"PK"):
        try:
            with as_zip(content) as archive:
                return Format.DOCX if any(map(WORD_BODY.fullmatch, archive.namelist())) else None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            if b"word/" in head:
                return Format.DOCX
    elif head.startswith(OLE_MAGIC) and holds(content, _OLDER_BODY) and not holds(content, _WORKBOOK):
        return Format.DOC
    elif b"%PDF-" in head:
        return Format.PDF
    content_type, path = content_type.lower(), url.partition("?")[0].lower()
    if "application/pdf" in content_type or path.endswith(".pdf"):
        return Format.PDF
    if head.startswith(OLE_MAGIC) and ("application/msword" in content_type or path.endswith(".doc")):
        return Format.DOC
    return Format.DOCX if "wordprocessingml" in content_type or path.endswith(".docx") else None
