"""The form of HTTP/1.1 on the wire: a request as bytes, and a response's headers as text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_BODILESS = ("GET", "HEAD", "OPTIONS", "TRACE")
# A template that was copied from a browser may have these, and HTTP/2's `:path` and the like. None is sent.
_FRAMING = ("content-length", "transfer-encoding")


def request_bytes(method: str, target: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
    """Raises ValueError for anything that a server could read as a further header or request."""
    if " " in target or not target.isprintable():
        raise ValueError("the URL holds a space or a control character")
    length = "" if body is None and method in _BODILESS else f"Content-Length: {len(body or b'')}\r\n"
    head = f"{_token(method)} {target} HTTP/1.1\r\n{_header_lines(tuple(headers.items()))}{length}\r\n"
    return head.encode() + (body or b"")


def response_headers(raw: list[tuple[bytes, bytes]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name, raw_value = raw_name.decode("latin-1").strip().lower(), raw_value.strip(b" \t")
        try:
            value = raw_value.decode()
        except UnicodeDecodeError:
            is_url = name == "location"
            value = quote(raw_value, bytes(range(33, 127))) if is_url else raw_value.decode("latin-1")
        if name == "set-cookie" and _CONTROL.search(value):
            continue  # Browsers drop such a cookie and keep the page.
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


@lru_cache(maxsize=64)
def _header_lines(headers: tuple[tuple[str, str], ...]) -> str:
    for name, value in headers:
        if _CONTROL.search(value):
            raise ValueError(f"the header {name} holds a control character")
    sent = ((name, value) for name, value in headers if not (name in _FRAMING or name.startswith(":")))
    return "".join(f"{_token(name).title()}: {value}\r\n" for name, value in sent)


@lru_cache(maxsize=64)
def _token(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise ValueError(f"{name!r} cannot be the name of a method or a header")
    return name
