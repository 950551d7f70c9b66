"""Reads one response through the crawler: saves its nodes, names its results and follows its edges."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ijf_crawl.engine.model import Result, ResultKind, Results, Task
from ijf_crawl.engine.parsing.pages import Pages
from ijf_crawl.engine.parsing.rows import Rows
from ijf_crawl.engine.problems import Notice, Problem
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.recording.withheld import Withheld
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.history.tables import File
from ijf_crawl.loading.hooks import CrawlerError, Hooks, Node
from ijf_crawl.protocol import STOP, Data, Download, Scheduler, Settings
from ijf_crawl.protocol.context import CURRENT, HEADINGS, WARNINGS, Current, file_name, file_stem
from ijf_crawl.protocol.tables import NoHeader
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.text import content

# Sections are parsed a batch at a time before any is saved, so that a rejected response leaves nothing.
_BATCH = 1000
_ELEMENT = re.compile(r"<(\w+)")
_PLAIN_CELLS = {"tr", "td", "li", "div", "span", "p", "b", "strong", "font", "br"}
_ROW_OF_HEADINGS = re.compile(r"(?!.*<td\b).*<th\b", re.IGNORECASE | re.DOTALL)


@dataclass
class ParsedResponse:
    total: int | None
    results: Results = field(default_factory=Results)
    #: The listings and forms that it links to. They wait until its results are counted.
    listings: list[Task] = field(default_factory=list)
    has_edges: bool = False
    #: Of the sections that were saved.
    labels: set[str] = field(default_factory=set)
    #: What the crawler raised on single sections.
    errors: list[CrawlerError] = field(default_factory=list)
    #: What `sections` raised partway. The rows before that are kept.
    cut_short_by: CrawlerError | None = None


@dataclass
class Reader:
    hooks: Hooks
    scheduler: Scheduler
    settings: Settings
    pages: Pages
    facts: PassFacts
    file_of: Callable[[Fetch], Path]
    is_in_bounds: Callable[[Task, int, int], bool]
    follow: Callable[[Task], None]
    withheld: Withheld
    progress: Progress
    # A module may pass a global from `sections` to `parse`, so one response is read at a time.
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def read(self, task: Task, fetch: Fetch) -> ParsedResponse:
        """Raises `Rejected`, `FetchError` or `CrawlerError` if the response as a whole is of no use."""
        async with self._turn:
            response, data = fetch.response, Data(task.edge.label, self._body(task, fetch))
            status = response.status or 0
            CURRENT.set(Current(response.url, status, response.headers, task.edge, task.depth, self.scheduler))
            warnings: list[str] = []
            WARNINGS.set(warnings)
            rows = Rows(self.hooks, data, task.edge, response.url)
            HEADINGS.set(set())
            self.pages.begin_response(task, fetch)
            try:
                reading = ParsedResponse(self.hooks.total(data) if task.gives_results else None)
                nodes = rows.nodes()
                while batch := list(islice(nodes, _BATCH)):
                    for node in batch:
                        self._take(node, task, fetch, reading, is_whole_body=node.section.data is data.data)
                    await self.pages.catch_up()
                    if len(batch) == _BATCH:
                        self.progress.records = self.pages.records_so_far
                        await asyncio.sleep(0)
            except CrawlerError as error:
                self._note_headings(task, fetch, error)
                raise
            finally:
                self.pages.end_response()
                self.progress.records = self.pages.records_so_far
            reading.errors, reading.cut_short_by = rows.errors, rows.cut_short_by
            self._note_tables(task, fetch, reading.labels)
            self._note_headings(task, fetch, rows.cut_short_by)
            for kind, messages in (
                (Notice.DOUBTFUL_FILE, warnings),
                (Notice.UNREAD_ROW, [f"{why}. It is in `unread_rows`, as raw text" for why in rows.unread_rows]),
                (Notice.UNREAD_CELL, [f"{why}. Its text is kept, and its field is empty" for why in rows.unread_cells]),
            ):
                self.facts.notices += (Problem(kind, each, fetch.url, fetch.fetch_id, False) for each in messages)
            return reading

    def _note_tables(self, task: Task, fetch: Fetch, labels: set[str]) -> None:
        is_file = task.role is Role.LISTING and (task.call.stream or fetch.is_import)
        file = {task.query.name: File(file_name(fetch.url), fetch.cited_url(task.call.stream))} if is_file else {}
        for label in labels:
            self.facts.files[str(label)].update(file)

    def _note_headings(self, task: Task, fetch: Fetch, error: CrawlerError | None) -> None:
        label, is_file = str(task.edge.label), task.call.stream or fetch.is_import
        file = file_stem(file_name(fetch.url)) if is_file else task.edge.query
        for part, names in HEADINGS.get():
            # The name of a record's attachment may be a person's.
            table = "" if task.record else " ".join(filter(None, [file, part]))
            self.facts.headings.add((label, table, names, ()))
        if error and isinstance(cause := error.__cause__, NoHeader):
            self.facts.headings.add((label, "", tuple(filter(None, cause.headings)), tuple(cause.missing)))

    def _body(self, task: Task, fetch: Fetch) -> str | bytes | Download:
        if task.call.stream:
            return Download(self.file_of(fetch))
        response, settings = fetch.response, self.settings
        body = self.file_of(fetch).read_bytes() if fetch.body_path else response.body
        encoding = None if response.rendered else settings.encoding
        return decoded(body, response.headers.get("content-type", ""), settings.max_bytes, encoding)

    def _take(self, node: Node, task: Task, fetch: Fetch, reading: ParsedResponse, is_whole_body: bool) -> None:
        skipped_row, gives_results = task.skipped_row, task.gives_results
        if gives_results or task.is_unmarked_listing:
            key, kind = _result(node, is_whole_body)
            if kind is not ResultKind.LINK:
                if not reading.results.saved and not is_whole_body and (layout := _layout(node)):
                    reading.results.layouts[key] = layout
                reading.results.add(key, kind)
                if gives_results and not self.is_in_bounds(task, len(reading.results), key):
                    return
            if gives_results:
                skipped_row = key if kind is ResultKind.SKIPPED else None
        if node.is_saved:
            reading.labels.add(node.section.label)
            if skipped_row is not None:
                self.facts.records_beneath[skipped_row].add(hash(node.rid))
            skipped_row = None
            if self.hooks.is_purged and gives_results and not is_whole_body:
                self.withheld.follow_new_id(node)
            is_purged = self.hooks.is_purged and self.withheld.is_record(node.rid, fetch)
            is_new = is_purged or self.pages.add(node, is_whole_body, self.hooks.has_fields)
            if not is_new and task.occurrence and gives_results:
                return  # This is the last page again, and its links differ only by their tokens, if at all.
        if not node.edges or (task.is_unmarked_listing and self.facts.is_going_round):
            return
        reading.has_edges = True
        listing_date = node.rdate if gives_results else task.listing_date
        above = self._above(node, task)
        parent_url = fetch.cited_url(task.call.stream)
        for edge, call in node.edges:
            place = (parent_url, (task.call.key, task.lineage), listing_date, skipped_row, above)
            if edge.listing is not None:
                reading.listings.append(
                    Task(edge, call, Role.LISTING if edge.listing else Role.PRIME, task.depth, *place)
                )
            else:
                self._follow_page(Task(edge, call, Role.PAGE, task.depth + 1, *place), fetch)

    def _follow_page(self, task: Task, linked_from: Fetch) -> None:
        if not (uid := self.withheld.owner(task, linked_from)):
            self.follow(task)
        elif task.skipped_row is not None:
            self.facts.records_beneath[task.skipped_row].add(hash(uid))

    def _above(self, node: Node, task: Task) -> int:
        """A whole site's pages are records of their own, so none depends on the page that links to it."""
        if self.settings.whole_site or not (node.is_saved or task.gives_results or task.is_unmarked_listing):
            return task.above
        shown = node.fields or content.stored_form(node.section.data)
        if isinstance(shown, str) and not node.fields:
            shown = "".join(content.visible(shown).split())
        links = (call.key for edge, call in node.edges if edge.listing is None)
        return hash((task.above if task.role is Role.PAGE and task.record else 0, node.rdate, shown, *links))


def _result(node: Node, is_whole_body: bool) -> Result:
    if node.is_saved:
        return hash(node.rid), ResultKind.SAVED
    if node.edges:
        is_link = all(edge.listing is not None for edge, _ in node.edges)
        return hash(tuple(call.key for _, call in node.edges)), ResultKind.LINK if is_link else ResultKind.SKIPPED
    stored = content.stored_form(node.section.data)
    if node.is_broken:
        return hash((STOP, stored)), ResultKind.UNCLEAR
    if isinstance(stored, str) and (is_whole_body or _ROW_OF_HEADINGS.match(stored)):
        # Only what a reader sees counts, or a token on a "no results" page would make it new each time.
        return hash((STOP, content.visible(stored))), ResultKind.NOT_A_RESULT
    return hash((STOP, stored)), ResultKind.NOT_A_RESULT if is_whole_body else ResultKind.DROPPED


def _layout(node: Node) -> tuple[str, ...]:
    stored = content.stored_form(node.section.data)
    elements = tuple(_ELEMENT.findall(stored)) if isinstance(stored, str) else ()
    return () if _PLAIN_CELLS.issuperset(elements) else elements
