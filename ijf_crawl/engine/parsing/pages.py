"""Turns saved nodes into rows of `pages`, each node once."""

import asyncio
import hashlib
from array import array
from collections import deque
from concurrent.futures import Future
from typing import Any

from ijf_crawl.engine.hashes import FirstValues, Hashes
from ijf_crawl.engine.model import Task
from ijf_crawl.engine.parsing.documents import Documents, document_in
from ijf_crawl.engine.problems import Notice, Problem
from ijf_crawl.engine.recording.workspace import Workspace
from ijf_crawl.history.passes import EarlierPass, dropped_since
from ijf_crawl.loading.hooks import Node
from ijf_crawl.protocol import Download, Settings
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import ParquetFile, Row
from ijf_crawl.store.schemas import PAGES, microseconds
from ijf_crawl.text import content
from ijf_crawl.text.documents.pool import DocumentPool
from ijf_crawl.text.pool import TextPool

_BACKLOG_PAGES = 64
_BACKLOG_BYTES = 32_000_000
_FILES = (bytes, Download)


class Pages:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        pass_number: int,
        text: TextPool | None,
        documents: DocumentPool,
        stored_data: set[str],
    ) -> None:
        self.pass_number, self.file = pass_number, ParquetFile(workspace.scratch / f"pages.{pass_number}", PAGES)
        self.count = self.text_bytes = 0
        self.warnings: list[Problem] = []
        #: Hashes, as a million ids would be most of the crawl's memory.
        self.rids = Hashes()
        #: Records of earlier passes that lack a page.
        self.partial: set[str] = set()
        self._source, self._crawl_id = f"{workspace.archive.db}/{workspace.archive.s}", workspace.crawl_id
        self._settings, self._text, self._stored_data = settings, text, stored_data
        #: A hash of the fields of the first row, for each record and label.
        self._first_rows = FirstValues()
        self._nodes = Hashes()
        self._nodes_in_hand, self._rids_in_hand = array("q"), array("q")
        self._backlog: deque[tuple[Row, str, Future[dict[str, Any]]]] = deque()
        self._backlog_bytes = 0
        self._documents = Documents(documents, workspace.checkpoint, self._add_document, self.warnings)

    @property
    def records_so_far(self) -> int:
        """To show progress. Until a response ends, each of its rows counts as a new record."""
        return len(self.rids) + len(self._rids_in_hand)

    def begin_response(self, task: Task, fetch: Fetch) -> None:
        """The nodes that are added until `end_response` are from this response."""
        self._task, self._fetch, self._gives_results = task, fetch, task.gives_results
        self._shared_columns: Row = {
            "crawl_id": self._crawl_id,
            "parent_rid": task.record,
            "url": fetch.cited_url(task.call.stream),
            "parent_url": task.parent_url,
            "depth": task.depth,
            "status": fetch.response.status,
            "fetched_at": microseconds(fetch.response.fetched_at),
            "fetch_id": fetch.fetch_id,
            "pass_number": self.pass_number,
        }

    def add(self, node: Node, is_whole_body: bool, has_fields: bool) -> bool:
        """False if the node is stored already."""
        task, fetch, label = self._task, self._fetch, str(node.section.label)
        data = content.stored_form(node.section.data)
        text = data if isinstance(data, str) else None
        is_html = is_whole_body and "html" in fetch.response.headers.get("content-type", "")
        is_page = text is not None and content.is_whole_page(text, is_html)
        raw = b"" if is_whole_body else data if isinstance(data, bytes) else _utf8(data)
        data_hash = (fetch.sha256 or "")[:32] if is_whole_body else _digest(raw)
        # With --no-text, a whole page is read only if its fields cannot tell whether it changed.
        keeps_text = self._text is not None or not is_page
        seen = content.visible(text) if text is not None and (keeps_text or not has_fields) else None
        seen_bytes = raw if raw and seen is data else _utf8(seen or "")
        visible_hash = data_hash if seen is None else _digest(seen_bytes.translate(None, b" \t\r\n"))
        # A result is the same node on whichever page of the listing it turns up.
        is_result, record = self._gives_results, hash(node.rid)
        identity = hash((record, label, visible_hash if is_result else task.call.key))
        if identity in self._nodes:
            return False
        self._nodes_in_hand.append(identity)
        self._rids_in_hand.append(record)
        self.count += 1
        if is_result and node.fields:
            self._compare_with_first_row(node, fetch)
        visible_text = " ".join(seen.split()) if seen and keeps_text else None
        row: Row = self._shared_columns | {
            "rid": node.rid,
            "uid": hashlib.md5(_utf8(f"{self._source}/{node.rid}"), usedforsecurity=False).hexdigest(),
            "rdate": node.rdate,
            "listing_date": node.rdate if is_result else task.listing_date,
            "label": label,
            "bytes": fetch.size if is_whole_body else len(raw),
            "data_hash": data_hash,
            "visible_hash": visible_hash,
            "data_elsewhere": bool(fetch.same_as) and data_hash in self._stored_data,
            "title": content.title_of(text) if text and is_page else None,
            "visible_text": visible_text,
            "links": node.links,
            "fields": node.fields,
        }
        if node.why_unread:
            row["metadata"] = content.to_json({"reason": node.why_unread})
        if not row["data_elsewhere"]:
            row["blob" if text is None else "data"] = data
        self.text_bytes += len(visible_text or "") + len(node.fields or "")
        body = node.section.data
        if isinstance(body, _FILES) and not is_page and (document := document_in(body, fetch, is_whole_body)):
            self._documents.add(row, document)
        elif not (self._text and text and is_page):
            self.file.add(row, len(data) + len(visible_text or ""))
        elif (found := self._text.recall(name := f"{fetch.fetch_id}/{_digest(_utf8(text))}")) is not None:
            self._add_with_text(row, found)
        else:
            self._backlog.append((row, name, self._text.submit(text, row["url"])))
            self._backlog_bytes += row["bytes"]
        return True

    def keep_dropped_records(self, earlier: EarlierPass) -> None:
        """Takes over the records of an earlier pass that the site has dropped since."""
        for table in dropped_since(earlier, self.rids):
            self.file.add_table(table)
            self.count += len(table)
            for page in table.select(["rid", "visible_text", "fields"]).to_pylist():
                self._rids_in_hand.append(hash(page["rid"]))
                self.partial |= {page["rid"]} & earlier.partial
                self.text_bytes += len(page["visible_text"] or "") + len(page["fields"] or "")
        self.end_response()

    def end_response(self) -> None:
        """Equal sections of one response are separate nodes; in a later response they are repeats."""
        self._nodes.add_all(self._nodes_in_hand)
        self.rids.add_all(self._rids_in_hand)
        del self._nodes_in_hand[:], self._rids_in_hand[:]

    async def end_pass(self) -> None:
        """Writes the pages that are waiting, and frees what only `add` needs."""
        await self.catch_up(wholly=True)
        self._first_rows, self._nodes = FirstValues(), Hashes()

    async def catch_up(self, wholly: bool = False) -> None:
        """Writes pages whose text is ready, and waits while too many are not."""
        await self._documents.catch_up(wholly)
        while self._text and self._backlog:
            row, name, extraction = self._backlog[0]
            if not extraction.done():
                if not (wholly or len(self._backlog) > _BACKLOG_PAGES or self._backlog_bytes > _BACKLOG_BYTES):
                    return
                await asyncio.gather(asyncio.wrap_future(extraction), return_exceptions=True)
            self._backlog.popleft()
            self._backlog_bytes -= row["bytes"]
            if error := extraction.exception():
                self.warnings.append(Problem(Notice.NO_TEXT, str(error), row["url"], row["fetch_id"], is_error=False))
            else:
                self._text.remember(name, extraction.result())
            self._add_with_text(row, {} if error else extraction.result())

    def _compare_with_first_row(self, node: Node, fetch: Fetch) -> None:
        row = hash((node.rid, str(node.section.label), node.rdate if self._settings.dated_versions else None))
        if not self._first_rows.agrees(row, hash(node.fields)):
            message = f"Several rows have the id {node.rid}. All are stored; of those that disagree, `records` has one."
            self.warnings.append(Problem(Notice.ROWS_DIFFER, message, fetch.url, fetch.fetch_id, is_error=False))

    def _add_document(self, row: Row) -> None:
        self.text_bytes += len(row["text"] or "")
        self.file.add(row, row["bytes"] + len(row["text"] or ""))

    def _add_with_text(self, row: Row, found: dict[str, Any]) -> None:
        row["title"], row["text"] = found.get("title") or row["title"], found.get("text")
        row["metadata"] = content.to_json(found["metadata"]) if found.get("metadata") else None
        self.file.add(row, row["bytes"] + 2 * len(row["visible_text"] or ""))


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:32]
