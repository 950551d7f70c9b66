"""Holds the rows of PDF and Word files until their text is read, while the crawl goes on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from ijf_crawl.engine.problems import Notice, Problem
from ijf_crawl.protocol import Download
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import Row
from ijf_crawl.text.content import to_json
from ijf_crawl.text.documents.formats import format_of
from ijf_crawl.text.documents.model import Document, Effort
from ijf_crawl.text.documents.pool import DocumentPool
from ijf_crawl.text.documents.reading import READER, DocumentText

_BACKLOG_DOCUMENTS = 256
_BACKLOG_BYTES = 128_000_000


def document_in(data: bytes | Download, fetch: Fetch, is_whole_body: bool) -> Document | None:
    response = fetch.response
    content: bytes | Path
    if isinstance(data, bytes):
        content = data
    elif is_whole_body:
        # The file of a small download is used again for the next one.
        content = data.path if fetch.body_path else response.body
    else:
        return None
    claims = (response.headers.get("content-type", ""), fetch.final_url) if is_whole_body and response.ok else ()
    kind = format_of(content, *claims)
    return Document(kind, content) if kind else None


class Documents:
    def __init__(
        self, pool: DocumentPool, checkpoint: Checkpoint, write: Callable[[Row], None], warnings: list[Problem]
    ) -> None:
        self._pool, self._checkpoint, self._write, self._warnings = pool, checkpoint, write, warnings
        self._waiting: dict[Future[DocumentText], Row] = {}
        self._waiting_bytes = 0

    def add(self, row: Row, document: Document) -> None:
        found = self._checkpoint.find_text(_name(row))
        if found and found["effort"] >= self._pool.effort and found["metadata"].get("reader", "").startswith(READER):
            self._finish(row, DocumentText(**found))
        else:
            self._waiting[self._pool.submit(document)] = row
            self._waiting_bytes += row["bytes"]

    async def catch_up(self, wholly: bool) -> None:
        """Writes the documents that are read, in any order, and waits while too many are not."""
        while self._waiting:
            for future in [future for future in self._waiting if future.done()]:
                row, reading = self._waiting.pop(future), future.result()
                self._waiting_bytes -= row["bytes"]
                self._checkpoint.add_text(_name(row), reading._asdict())
                self._finish(row, reading)
            is_full = len(self._waiting) > _BACKLOG_DOCUMENTS or self._waiting_bytes > _BACKLOG_BYTES
            if not (self._waiting and (wholly or is_full)):
                return
            await asyncio.wait(map(asyncio.wrap_future, self._waiting), return_when=asyncio.FIRST_COMPLETED)

    def _finish(self, row: Row, reading: DocumentText) -> None:
        row["text"], row["metadata"] = reading.text, to_json(reading.metadata)
        if reading.words_hash:
            row["visible_hash"], row["visible_text"] = reading.words_hash, None
        if self._pool.effort is not Effort.HASH and (reason := reading.metadata.get("unread")):
            extent = "read only in part" if reading.text else "not read"
            message = f"The document is stored, but {extent}: {reason}."
            self._warnings.append(Problem(Notice.UNREAD, message, row["url"], row["fetch_id"], is_error=False))
        self._write(row)


def _name(row: Row) -> str:
    """A purge finds the text in the checkpoint by either half."""
    return f"{row['fetch_id']}/{row['data_hash']}"
