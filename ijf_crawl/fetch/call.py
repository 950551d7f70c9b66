"""A crawler's `Request`, encoded for sending and given its identity."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlencode

import ada_url

from ijf_crawl.fetch.headers import Validator
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.tree import Render, Request
from ijf_crawl.protocol.urls import normalized

if TYPE_CHECKING:
    from ijf_crawl.fetch.transfer import Transfer

# These say who is asking, not what is asked, and may change between two runs of one crawl.
_NOT_IDENTITY = ("authorization", "user-agent", "x-api-key")
_HEADER_BREAK = re.compile("[\r\n\0]")


@dataclass(slots=True)
class Call:
    method: str
    url: str
    #: Scheme, host and port.
    origin: str
    #: Names are in lower case.
    headers: dict[str, str]
    body: bytes | None = None
    #: Equal for two calls that ask the same thing.
    key: str = ""
    stream: bool = False
    render: Render | None = None
    #: Of the body that is stored already. It is sent at the hop that reaches the address which gave it.
    validator: Validator | None = None
    #: Keeps what has arrived, so that a download that breaks can go on.
    transfer: "Transfer | None" = None


def prepare(request: Request, base: str | None = None, stream: bool = False, render: Render | None = None) -> Call:
    """Raises ValueError if the request cannot be sent. A relative URL is taken from `base`."""
    headers = {str(name).lower(): str(value) for name, value in _pairs(request.headers)} if request.headers else {}
    url = _absolute(str(request.url), base).partition("#")[0]
    if request.params and (query := _form(request.params)):
        url = _absolute(url + ("&" if "?" in url else "?") + query, None)
    if "@" in url and ((parsed := ada_url.URL(url)).username or parsed.password):
        login = unquote(f"{parsed.username}:{parsed.password}")
        headers.setdefault("authorization", "Basic " + base64.b64encode(login.encode()).decode())
        parsed.username = parsed.password = ""
        url = parsed.href
    if request.cookies:
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in request.cookies.items())
    body = _body(request, headers)
    method = request.method.upper()
    identity = f"{method} {normalized(url)} {render is not None}"
    if headers:
        # Templates copied from a browser carry a length that is wrong once a value changes.
        headers.pop("content-length", None)
        if _HEADER_BREAK.search("".join([*headers, *headers.values()])):
            raise ValueError("a header holds a line break")
        identity += repr(sorted(pair for pair in headers.items() if pair[0] not in _NOT_IDENTITY))
    key = hashlib.blake2b(identity.encode() + b"\n" + (body or b""), digest_size=12).hexdigest()
    return Call(method, url, "/".join(url.split("/", 3)[:3]), headers, body, key, stream, render)


def _absolute(url: str, base: str | None) -> str:
    try:
        return ada_url.join_url(base, url) if base else ada_url.normalize_url(url)
    except ValueError:
        raise ValueError(f"{redacted(url)!r} is not a URL; write one such as https://example.org/") from None


def _pairs(values: Any) -> list[tuple[Any, Any]]:
    pairs = values.items() if isinstance(values, Mapping) else values or ()
    return [(name, value) for name, value in pairs if value is not None]


def _form(values: Any) -> str:
    if isinstance(values, str | bytes):
        return values if isinstance(values, str) else values.decode()
    return urlencode(_pairs(values), doseq=True)


def _body(request: Request, headers: dict[str, str]) -> bytes | None:
    if request.data:
        if isinstance(request.data, str | bytes):
            return request.data.encode() if isinstance(request.data, str) else request.data
        headers.setdefault("content-type", "application/x-www-form-urlencoded")
        return _form(request.data).encode()
    if request.json is not None:
        headers.setdefault("content-type", "application/json")
        return json.dumps(request.json, allow_nan=False).encode()
    return None
