"""Turns a body into text as a browser would, or leaves it as bytes if it is not text."""

import re

from w3lib.encoding import html_encoding, http_content_type_encoding, read_bom, to_unicode

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.body import GZIP_MAGIC, Body

_TEXT_TYPE = re.compile(r"\s*(text/|application/([\w.-]+\+)?(json|xml|javascript|x-ndjson|csv)\b)", re.I)
_BINARY_TYPE = re.compile(r"\s*(image/(?!svg)|audio/|video/|font/|application/(pdf|zip)\b)", re.I)
_NO_MARKUP_TYPE = re.compile(r"[^;]*(json|javascript|csv|plain)\b", re.I)
_BINARY_MAGIC = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_PLAIN_UTF8 = {f"{kind};{gap}charset=utf-8" for kind in ("text/html", "application/json") for gap in ("", " ")}
# Guesses are made as for a Canadian site. With no such hint, a short "Hélène" is taken for Czech.
_GUESS_AS_FOR = "http://example.ca/"


def decoded(
    body: bytes, content_type: str, limit: int, encoding: str | None = None, as_utf8: str | None = None
) -> str | bytes:
    """Raises `FetchError` if the body is a gzip file that is broken, or over `limit` when unpacked.

    `as_utf8` is the body decoded as UTF-8, if the caller has that. It is returned where it is the answer.
    """
    if as_utf8 and not encoding and content_type.lower() in _PLAIN_UTF8 and as_utf8[0] in "<{[":
        return as_utf8
    if body.startswith(GZIP_MAGIC):
        unpacked = Body("gzip", limit)
        unpacked.feed(body)
        body, content_type = unpacked.finish()[0], ""
    if body.startswith(_BINARY_MAGIC) or _BINARY_TYPE.match(content_type):
        return body
    mark = read_bom(body[:16])[1]
    if mark is None and not _TEXT_TYPE.match(content_type) and _CONTROL_BYTE.search(body, 0, 1445):
        return body
    if mark is not None or not encoding:
        encoding = encoding_of(body, content_type)
    if as_utf8 and mark is None and encoding == "utf-8":
        return as_utf8
    try:
        return to_unicode(body[len(mark) :] if mark else body, encoding)
    except LookupError:
        raise UsageError(f"The crawler's encoding {encoding!r} is unknown. Name one such as windows-1252.") from None


def encoding_of(body: bytes, content_type: str) -> str:
    if marked := read_bom(body[:16])[0]:
        return marked
    if declared := http_content_type_encoding(content_type):
        return declared
    if _NO_MARKUP_TYPE.match(content_type):
        body = body.replace(b"<", b" ")  # A <meta> quoted in JSON declares nothing.
    elif body[-5:].lower() == b"<meta":
        body += b"\0\0"  # w3lib's scanner panics on this ending.
    return html_encoding(None, body, url=_GUESS_AS_FOR)
