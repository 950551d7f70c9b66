"""Turns a body into text as a browser would, or leaves it as bytes if it is not text."""

import re

from w3lib.encoding import html_encoding, read_bom, to_unicode

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.body import GZIP_MAGIC, Body

_TEXT_TYPE = re.compile(r"\s*(text/|application/([\w.-]+\+)?(json|xml|javascript|x-ndjson|csv)\b)", re.I)
_BINARY_TYPE = re.compile(r"\s*(image/(?!svg)|audio/|video/|font/|application/(pdf|zip)\b)", re.I)
_NO_MARKUP_TYPE = re.compile(r"[^;]*(json|javascript|csv|plain)\b", re.I)
_BINARY_MAGIC = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
# Guesses are made as for a Canadian site. With no such hint, a short "Hélène" is taken for Czech.
_GUESS_AS_FOR = "http://example.ca/"


def decoded(body: bytes, content_type: str, limit: int, encoding: str | None = None) -> str | bytes:
    """Raises `FetchError` if the body is a gzip file that is broken, or over `limit` when unpacked."""
    if body.startswith(GZIP_MAGIC):
        unpacked = Body("gzip", limit)
        unpacked.feed(body)
        body, content_type = unpacked.finish()[0], ""
    marked, mark = read_bom(body[:16])
    if _is_binary(body, content_type, has_mark=bool(marked)):
        return body
    try:
        return to_unicode(body.removeprefix(mark or b""), marked or encoding or encoding_of(body, content_type))
    except LookupError:
        raise UsageError(f"The crawler's encoding {encoding!r} is unknown. Name one such as windows-1252.") from None


def encoding_of(body: bytes, content_type: str) -> str:
    # w3lib takes every body for HTML, though a <meta> quoted in JSON declares nothing, and panics if one ends in <meta.
    scanned = body.replace(b"<", b" ") if _NO_MARKUP_TYPE.match(content_type) else body + b"\0\0"
    return html_encoding(content_type, scanned, url=_GUESS_AS_FOR)


def _is_binary(body: bytes, content_type: str, has_mark: bool) -> bool:
    if body.startswith(_BINARY_MAGIC) or _BINARY_TYPE.match(content_type):
        return True
    return not (has_mark or _TEXT_TYPE.match(content_type)) and bool(_CONTROL_BYTE.search(body, 0, 1445))
