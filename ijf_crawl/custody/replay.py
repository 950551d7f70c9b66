"""Indexes WARC records as web-archive viewers look them up, and knows which of them a viewer cannot tell apart."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import ada_url
import orjson

from ijf_crawl.exports.warc import Capture

_FORM = re.compile(r"[^\s=&<{]+=\S*")
_LONGEST_QUERY = 4096
# ReplayWeb.page may cut the address under which it files a POST to this length.
_LONGEST_POST_ADDRESS = 512
_TO_THE_SECOND, _TO_THE_MILLISECOND = 14, 17


def index(captures: Mapping[str, list[Capture]]) -> bytes:
    """In CDXJ. `captures` are by the path of their WARC file."""
    return b"".join(sorted(_line(each, Path(path).name) for path, held in captures.items() for each in _filed(held)))


def address(capture: Capture) -> str:
    """A viewer files a POST as a GET whose query also has the method and the body."""
    if capture.method == "GET":
        return capture.url
    return f"{capture.url}{'&' if '?' in capture.url else '?'}__wb_method={capture.method}&{_query(capture)}"


def unreachable(captures: list[Capture]) -> set[Capture]:
    """Those in whose place a viewer could show another. Its list of pages asks for an address and a whole second."""
    answers: defaultdict[tuple[str, str], set[tuple[int, str]]] = defaultdict(set)
    for capture in _filed(captures):
        answers[_place(capture, _TO_THE_SECOND)].add((capture.status, capture.digest))
    return {each for each in captures if len(answers[_place(each, _TO_THE_SECOND)]) > 1 or not _can_be_asked_for(each)}


def originals(captures: list[Capture]) -> set[Capture]:
    """Those to which a revisit can lead a viewer."""
    return {each for each in _filed(captures) if each.method == "GET" and not each.is_revisit}


def _can_be_asked_for(capture: Capture) -> bool:
    url = address(capture)
    if capture.method != "GET" and (capture.method not in ("POST", "PUT") or len(url) > _LONGEST_POST_ADDRESS):
        return False
    return url.startswith("http") and "#" not in url and ada_url.check_url(url) and ada_url.normalize_url(url) == url


def _filed(captures: list[Capture]) -> Iterable[Capture]:
    """A redirect has the time of the response to which it led, and would hide that one if they had one address."""
    return {_place(capture, _TO_THE_MILLISECOND): capture for capture in captures}.values()


def _place(capture: Capture, digits: int) -> tuple[str, str]:
    return address(capture), _timestamp(capture)[:digits]


def _timestamp(capture: Capture) -> str:
    """A revisit finds its original by the millisecond. With less, the viewer takes the next capture instead."""
    return re.sub(r"\D", "", capture.date).ljust(_TO_THE_MILLISECOND, "0")[:_TO_THE_MILLISECOND]


def _line(capture: Capture, filename: str) -> bytes:
    url = urlsplit(address(capture).lower())
    host, _, port = url.netloc.partition(":")
    key = ",".join(reversed(host.removeprefix("www.").split("."))) + (port and f":{port}") + f"){url.path}"
    key += url.query and "?" + "&".join(sorted(url.query.split("&")))
    facts = {
        "url": capture.url,
        "mime": "warc/revisit" if capture.is_revisit else capture.mime,
        **{name: str(getattr(capture, name)) for name in ("status", "digest", "offset", "length")},
        "filename": filename,
    }
    if capture.method != "GET":
        facts |= {"method": capture.method, "requestBody": _query(capture)}
    return f"{key.replace(' ', '%20')} {_timestamp(capture)} ".encode() + orjson.dumps(facts) + b"\n"


def _query(capture: Capture) -> str:
    """Viewers go by the request's content type. That was not stored, so this goes by the body."""
    body = capture.request_body
    if not body or _FORM.fullmatch(body):
        return body[:_LONGEST_QUERY]
    try:
        query = urlencode(list(_numbered(_leaves(orjson.loads(body)))), safe="*").replace("~", "%7E")
    except (orjson.JSONDecodeError, RecursionError):
        query = f"__wb_post_data={base64.b64encode(body.encode()).decode()}"
    return query[:_LONGEST_QUERY]


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner_name, item in value.items():
            yield from _leaves(item, inner_name)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif value != "":
        yield name, value if isinstance(value, str) else orjson.dumps(value).decode()


def _numbered(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    seen: Counter[str] = Counter()
    for name, value in pairs:
        seen[name] += 1
        yield (name if seen[name] == 1 else f"{name}.{seen[name]}_"), value
