"""Reads one record's stored responses with today's crawler, so that two crawls can be compared by the same code.

Unlike a re-parse, it reads only what it is asked for and stores nothing in the archive.
"""

import hashlib
import json
import logging
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ijf_crawl.changes.sightings import Fields, Page, Sighting
from ijf_crawl.engine.parsing.rows import Rows
from ijf_crawl.engine.plan import Plan
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import FetchError
from ijf_crawl.loading import sources
from ijf_crawl.loading.hooks import CrawlerError, Hooks, Node
from ijf_crawl.loading.loader import loaded
from ijf_crawl.protocol import Data, Download, Edge, Rejected, Request
from ijf_crawl.protocol.context import CURRENT, WARNINGS, Current
from ijf_crawl.store import bodies
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.text import content

log = logging.getLogger(__name__)

_UNREADABLE = (CrawlerError, Rejected, FetchError)
_TABLES = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS responses(response TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS sections(response TEXT, rid TEXT, label TEXT, rdate TEXT, fields TEXT, links TEXT, data);
    CREATE INDEX IF NOT EXISTS of_record ON sections(response, rid);
"""


class _Section(NamedTuple):
    rid: str
    label: str
    rdate: str | None
    fields: str | None
    links: str
    #: None for a file.
    data: str | None


class Rereading(NamedTuple):
    sighting: Sighting
    #: By `data_hash`, as these sections may not be the stored ones.
    data: dict[str, str]


class Rereader:
    def __init__(self, name: str, archive: Archive, remembered: Path) -> None:
        """`remembered` is a derived file, which spares the next build from reading the same responses."""
        self._name, self._archive, self._file, self._turn = name, archive, remembered, threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._reading, self._crawl_id = ExitStack(), ""

    @cached_property
    def _source(self) -> sources.Source:
        return sources.find(self._name)

    @cached_property
    def _code(self) -> str:
        return self._source.code_fingerprint()

    def read(self, stored: Sighting, rids: Collection[str]) -> Rereading | None:
        """None if a response cannot be read, or no longer gives the record under one of these ids."""
        with self._turn:
            try:
                return copy_context().run(self._read, stored, sorted(rids))
            except (IjfError, CrawlerError) as error:
                log.warning("A difference in %s stays unconfirmed. %s", self._name, error)
                return None

    def close(self) -> None:
        self._reading.close()
        if self._database:
            self._database.commit()
            self._database.close()

    def _read(self, stored: Sighting, rids: list[str]) -> Rereading | None:
        rid, rdate, fields = stored.rid, None, Fields()
        pages, data, links = list[Page](), dict[str, str](), set[str]()
        for page in {page.fetch_id: page for page in stored.pages}.values():
            parent = (rid, rdate or stored.rdate) if page.depth else (None, None)
            sections = self._sections(page, parent, rids)
            if not (sections or page.depth):
                return None
            for section in sorted(sections, key=lambda each: (each.rdate or "", each.label, each.fields or "")):
                if section.rid not in rids:
                    return None  # The crawler failed on it.
                rid, rdate = section.rid, datetime.fromisoformat(section.rdate) if section.rdate else rdate
                pages.append(read := self._page(page, section))
                fields = _merged(fields, read.fields)
                links.update(json.loads(section.links))
                data |= {read.data_hash: section.data} if section.data else {}
        if not pages:
            return None
        # A link that only today's crawler would follow is like one that was dead: its page says nothing of an edit.
        dead_links = max(0, len(links) - len({page.fetch_id for page in pages if page.depth and not page.is_gone}))
        read_again = {"rid": rid, "rdate": rdate, "fields": fields, "code": self._code, "dead_links": dead_links}
        pages = [replace(page, dead_links=0) for page in pages]
        return Rereading(replace(stored, pages=pages, has_gone_pages=dead_links > 0, **read_again), data)  # type: ignore[arg-type]

    def _page(self, stored: Page, section: _Section) -> Page:
        page = replace(stored, label=section.label, fields=json.loads(section.fields or "{}"), code=self._code)
        if stored.document or section.data is None:
            return page
        digest = hashlib.sha256(section.data.encode(errors="replace")).hexdigest()[:32]
        return replace(
            page, data_hash=digest, visible_hash=digest, text=" ".join(content.visible(section.data).split())
        )

    def _sections(self, page: Page, parent: tuple[str | None, datetime | None], rids: list[str]) -> list[_Section]:
        if self._database is None:
            self._database = sqlite3.connect(self._file, check_same_thread=False)
            self._database.executescript(_TABLES)
        database, key = self._database, f"{page.fetch_id} {parent}"
        if not database.execute("SELECT 1 FROM responses WHERE response = ?", [key]).fetchone():
            fetch = self._archive.require_intact(self._archive.fetch(page.fetch_id))
            self._prepare(page.fetch_id.partition("/")[0])
            # Whether a response was streamed is not stored, so the form that fits the crawler is found by trying.
            for as_file in (True, False) if fetch.body_path or fetch.is_import else (False, True):
                database.execute("DELETE FROM sections WHERE response = ?", [key])
                rows = ((key, *_section(node)) for node in self._nodes(fetch, page.depth, parent, as_file))
                try:
                    database.executemany("INSERT INTO sections VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                    break
                except _UNREADABLE as error:
                    log.debug("%s cannot be read again: %s", page.fetch_id, error)
                    database.execute("INSERT INTO sections(response, rid, label) VALUES (?, '', '')", [key])
            database.execute("INSERT INTO responses VALUES (?)", [key])
        select = "SELECT rid, label, rdate, fields, links, data FROM sections WHERE response = ? AND rid = ?"
        found = [_Section(*row) for rid in rids for row in database.execute(select, [key, rid])]
        # A listing's other rows may fail without harm to this record.
        return found if found or not page.depth else [_Section(*row) for row in database.execute(select, [key, ""])]

    def _prepare(self, crawl_id: str) -> None:
        """Imports the crawler afresh for each crawl, and shows it that crawl's forms and catalogues first."""
        if crawl_id == self._crawl_id:
            return
        self._reading.close()
        self._crawl_id, archive = "", self._archive
        crawler = self._reading.enter_context(loaded(self._source))
        self._scratch = Path(self._reading.enter_context(TemporaryDirectory(dir=self._file.parent)))
        self._settings, self._hooks = crawler.settings, Hooks(crawler, crawler.settings, offline=True)
        self._hooks.is_purged = archive.purged.has
        plans = [Plan.of(row) for row in archive.crawls(only=crawl_id)]
        if not plans:
            raise IjfError(f"The crawl {crawl_id} cannot be read. `pipe verify` lists all damage.")
        self._scheduler = self._hooks.scheduler(plans[0].scheduler)
        for row in archive.rows("fetches", crawl_id, ["fetch_id", "role", "status"]):
            if row["role"] == Role.PRIME and row["status"] == 200:
                try:
                    list(self._nodes(archive.fetch(row["fetch_id"]), 0, (None, None), as_file=False))
                except _UNREADABLE as error:
                    log.debug("%s cannot be read again: %s", row["fetch_id"], error)
        self._crawl_id = crawl_id

    def _nodes(self, fetch: Fetch, depth: int, parent: tuple[Any, Any], as_file: bool) -> Iterator[Node]:
        """The sections that it saves. If one fails, the error is raised after the others."""
        if str(fetch.fetch_id) in self._archive.purged.erased:
            raise IjfError("A purge has erased a response that it needs.")
        response = fetch.response
        edge = Edge(fetch.label, Request(fetch.method, fetch.url), *parent, stream=as_file)
        CURRENT.set(Current(response.url, response.status or 0, response.headers, edge, depth, self._scheduler))
        WARNINGS.set([])
        data = Data(fetch.label, self._body(fetch, as_file))
        rows = Rows(self._hooks, data, edge, response.url)
        if fetch.role in (Role.LISTING, Role.PROBE):
            self._hooks.total(data)
        yield from (node for node in rows.nodes() if node.is_saved and not self._archive.purged.has(node.rid))
        if failure := rows.cut_short_by or (depth and rows.errors and rows.errors[-1]):
            raise failure

    def _body(self, fetch: Fetch, as_file: bool) -> str | bytes | Download:
        if not as_file:
            kind, encoding = fetch.response.headers.get("content-type", ""), self._settings.encoding
            body = self._archive.content(fetch)
            return decoded(body, kind, self._settings.max_bytes, None if fetch.response.rendered else encoding)
        if fetch.body_path:
            return Download(bodies.as_file(self._archive.root, fetch.body_path, self._scratch))
        (file := self._scratch / "stream").write_bytes(fetch.response.body)
        return Download(file)


def _section(node: Node) -> _Section:
    data = content.stored_form(node.section.data)
    rdate, text = node.rdate.isoformat() if node.rdate else None, data if isinstance(data, str) else None
    return _Section(node.rid, str(node.section.label), rdate, node.fields, json.dumps(list(node.links)), text)


def _merged(upper: Fields, deeper: Fields) -> Fields:
    """As the warehouse merges the fields of a record's pages."""
    both = {name for name in upper.keys() & deeper.keys() if isinstance(upper[name], dict)}
    return (
        upper | deeper | {name: _merged(upper[name], deeper[name]) for name in both if isinstance(deeper[name], dict)}
    )
