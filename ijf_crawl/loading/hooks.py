"""Calls a crawler's functions, and checks and tidies what they return."""

import asyncio
import contextvars
import dataclasses
import functools
import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from ijf_crawl.fetch.call import Call, prepare
from ijf_crawl.loading.loader import Crawler, hook, raised_at
from ijf_crawl.protocol import (
    DMAX,
    DMIN,
    SKIP,
    STOP,
    Data,
    Edge,
    Rejected,
    Render,
    Scheduler,
    Settings,
    values,
)
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.tables import UnexpectedTable
from ijf_crawl.text.content import to_json

T = TypeVar("T")

_offline = contextvars.ContextVar("offline", default=False)
_EPOCH = datetime(1970, 1, 1)


class CrawlerFault(NamedTuple):
    exception: str
    function: str
    #: None for `seed` and the scheduler, which read no response.
    label: str | None
    #: It raised `UnexpectedTable`, so the file is the first thing to look at.
    is_about_file: bool = False

    def __str__(self) -> str:
        return f"{self.exception} in {self.function}" + ("" if self.label is None else f", label {self.label!r}")


class CrawlerError(Exception):
    """A crawler's function raised, or returned something that the protocol does not allow."""

    def __init__(self, kind: CrawlerFault, message: str, rid: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        #: The record, where `parse` named it and `fields` then failed.
        self.rid = rid


class OwnNetworkCall(RuntimeError):
    pass


@dataclasses.dataclass(slots=True)
class Node:
    section: Data
    rid: str
    rdate: datetime | None
    edges: list[tuple[Edge, Call]]
    #: False for a signal, which has no fields and no links.
    is_saved: bool = False
    #: As JSON.
    fields: str | None = None
    links: Sequence[str] = ()
    #: The crawler raised on its section.
    is_broken: bool = False
    #: Set for a row of a file that is stored as its raw text.
    why_unread: str | None = None


class Hooks:
    #: Tells the ids whose fields are not to be read, as an error there would quote them.
    is_purged: Callable[[str], bool] | None = None

    def __init__(self, crawler: Crawler, settings: Settings, offline: bool) -> None:
        self._crawler, self._module, self.settings, self._offline = (
            crawler,
            crawler.module,
            settings,
            offline,
        )
        self._zone = ZoneInfo(settings.zone_name)
        self._total, self._fields = (hook(self._module, name) for name in ("total", "fields"))
        self._links = hook(self._module, "links") if settings.whole_site else None
        self.has_fields = self._fields is not None
        if offline:
            _watch_sockets()

    def scheduler(self, make: Callable[[Crawler], Scheduler]) -> Scheduler:
        return self._guarded("Scheduler", None, make, self._crawler)

    async def seed(self, scheduler: Scheduler) -> list[tuple[Edge, Call]] | None:
        """On a thread, as `seed` may block. A daemon, so that Ctrl-C need not wait for it."""
        answer: Future[Any] = Future()

        def run() -> None:
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(self.seed_now(scheduler))
                except BaseException as error:
                    answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        edges: list[tuple[Edge, Call]] | None = await asyncio.wrap_future(answer)
        return edges

    def seed_now(self, scheduler: Scheduler) -> list[tuple[Edge, Call]] | None:
        return self._guarded("seed", None, self._seed, scheduler)

    def allowed_route(self, edge: Edge, disallowed: Call) -> tuple[Edge, Call]:
        other = dataclasses.replace(edge, req=edge.if_disallowed or edge.req, if_disallowed=None)
        return other, prepare(other.req, disallowed.url, other.stream, disallowed.render)

    def total(self, data: Data) -> int | None:
        return self._total and self._guarded("total", data.label, self._checked_total, data)

    def sections(self, data: Data) -> Iterator[Data]:
        sections = self._guarded("sections", data.label, self._sections, data)
        if isinstance(sections, list):
            return iter(sections)
        return iter(functools.partial(self._guarded, "sections", data.label, next, sections, None), None)

    def node(self, section: Data, parent: Edge, url: str) -> Node:
        rid, rdate, edges = self._guarded("parse", section.label, self._parse, section, parent, url)
        if rid in (SKIP, STOP):
            return Node(section, rid, rdate, edges)
        if self.is_purged and self.is_purged(rid):
            return Node(section, rid, rdate, edges, True)
        try:
            fields = self._fields and self._guarded("fields", section.label, self._checked_fields, section)
        except CrawlerError as error:
            error.rid = rid
            raise
        if self._links:
            links = [redacted(str(link)) for link in self._guarded("links", section.label, self._links, section)]
        else:
            links = [redacted(call.url) for _, call in edges] if edges else []
        return Node(section, rid, rdate, edges, True, fields, links)

    def _guarded(self, function: str, label: str | None, run: Callable[..., T], *arguments: Any) -> T:
        token = _offline.set(True) if self._offline else None
        try:
            return run(*arguments)
        except (Exception, SystemExit) as error:
            if isinstance(error, Rejected) and label is not None:
                raise
            source = self._crawler.source
            kind = CrawlerFault(type(error).__name__, function, label, isinstance(error, UnexpectedTable))
            raise CrawlerError(kind, redacted(f"{source}: {_cause(error)}{raised_at(error, source)}")) from error
        finally:
            if token:
                _offline.reset(token)

    def _seed(self, scheduler: Scheduler) -> list[tuple[Edge, Call]] | None:
        edges = self._module.seed(scheduler)
        return None if edges is None else [self._prepared(edge, None) for edge in _edges(edges)]

    def _checked_total(self, data: Data) -> int | None:
        total = self._total(data) if self._total else None
        if total is not None and (isinstance(total, bool) or not isinstance(total, int) or total < 0):
            raise TypeError(f"returned {total!r}, not a count or None")
        return total

    def _sections(self, data: Data) -> Any:
        sections = self._module.sections(data)
        if isinstance(sections, list):
            return [*map(_section, sections)]
        if isinstance(sections, Data):
            return [sections]
        if not isinstance(sections, Iterable) or isinstance(sections, str | bytes):
            raise TypeError(f"returned {sections!r:.60}, not a list of Data. To keep it whole, return [data]")
        return map(_section, sections)

    def _parse(self, section: Data, parent: Edge, url: str) -> tuple[str, datetime | None, list[Any]]:
        parsed = self._module.parse(section, parent.p_rid, parent.p_rdate)
        if not isinstance(parsed, (tuple, list)) or len(parsed) != 3:
            raise TypeError(f"returned {parsed!r:.60}, not (rid, rdate, edges)")
        rid, rdate, edges = parsed
        if not isinstance(rid, (str, int)) or not str(rid).strip():
            raise TypeError(f"gave the rid {rid!r:.60}. Give the record's id, or SKIP or STOP to save nothing")
        if rid == STOP:
            return STOP, None, []
        rid = rid if type(rid) is str else _plain(rid)
        heir = (parent.p_rid, rdate or parent.p_rdate) if rid == SKIP else (rid, rdate)
        edges = [self._prepared(edge, url, *heir) for edge in _edges(edges)] if edges else []
        return rid, self._wall_clock(rdate), edges

    def _checked_fields(self, section: Data) -> str | None:
        fields = self._fields(section) if self._fields else None
        if fields is None:
            return None
        if not isinstance(fields, dict):
            raise TypeError(f"returned {fields!r:.60}, not a dict or None")
        filled = {str(name): value for name, value in fields.items() if value is not None}
        return to_json(filled) if filled else None

    def _prepared(self, edge: Edge, base: str | None, rid: Any = None, rdate: Any = None) -> tuple[Edge, Call]:
        if edge.p_rid is None and edge.listing is None and base:
            edge = dataclasses.replace(edge, p_rid=rid, p_rdate=edge.p_rdate or rdate)
        elif isinstance(edge.p_rid, str) and type(edge.p_rid) is not str:
            edge.p_rid = _plain(edge.p_rid)
        wanted = self.settings.render_js and not edge.stream if edge.render is None else edge.render
        render = wanted if isinstance(wanted, Render) else self.settings.render if wanted else None
        call = prepare(edge.req, base, edge.stream, render)
        if edge.if_disallowed:
            self.allowed_route(edge, call)  # A bad address is the crawler's error, and is raised here.
        return edge, call

    def _wall_clock(self, value: Any) -> datetime | None:
        if type(value) is datetime and value.tzinfo is None and _EPOCH.year < value.year < DMAX.year:
            return value
        if type(value) is date and _EPOCH.year < value.year < DMAX.year:
            return datetime(value.year, value.month, value.day)
        if value is None or value == "":
            return None
        if isinstance(value, str):
            value = values.moment(value)
        if not isinstance(value, date):
            raise TypeError(f"gave the rdate {value!r:.60}, not a date, a datetime or None")
        moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
        naive = moment.replace(tzinfo=None)
        is_epoch = naive == _EPOCH or (1969 <= naive.year <= 1970 and _is_epoch(moment))
        # A zero timestamp is a datetime. A plain date on that day is one that the site shows.
        if naive <= DMIN or naive >= DMAX or (is_epoch and isinstance(value, datetime)):
            return None
        return moment.astimezone(self._zone).replace(tzinfo=None) if moment.tzinfo else naive


def _cause(error: BaseException) -> str:
    """Of a maintenance page, `json.loads` says only that it expected a value."""
    if isinstance(error, json.JSONDecodeError) and not error.doc[: error.pos].strip():
        return f"{error}. The text is not JSON: it begins {error.doc.strip()[:100]!r}"
    return str(error)


def _is_epoch(moment: datetime) -> bool:
    return moment.astimezone(UTC).replace(tzinfo=None) == _EPOCH


def _plain(rid: str | int) -> str:
    """A copy, because a string from lxml keeps its whole tree alive."""
    return "".join([*str(rid)])


def _section(section: Any) -> Data:
    if not isinstance(section, Data) or section.data is None:
        raise TypeError(f"gave the section {section!r:.60}, not a Data(label, data)")
    return section


def _edges(returned: Any) -> list[Edge]:
    edges = list(returned) if isinstance(returned, (list, Iterable)) else [returned]
    for edge in edges:
        if not isinstance(edge, Edge) or not hasattr(edge.req, "url"):
            raise TypeError(f"gave {edge!r:.60}, not an Edge(label, Request(...))")
    return edges


@functools.cache
def _watch_sockets() -> None:
    def refuse(event: str, _: Any) -> None:
        if event in ("socket.connect", "socket.getaddrinfo") and _offline.get():
            raise OwnNetworkCall(
                "the crawler makes a network call of its own, which is outside the archive and cannot be "
                "replayed. Return that request as an Edge instead"
            )

    sys.addaudithook(refuse)
