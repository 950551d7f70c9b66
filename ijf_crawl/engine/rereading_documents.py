"""Reads a stored document with today's reader, so that a better reading of it is not taken for an edit."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from ijf_crawl.changes import pages, sightings
from ijf_crawl.changes.sightings import Page
from ijf_crawl.errors import IjfError
from ijf_crawl.store.archive import Archive
from ijf_crawl.text.documents.formats import format_of
from ijf_crawl.text.documents.model import Document, Effort
from ijf_crawl.text.documents.pool import DocumentPool
from ijf_crawl.text.documents.reading import READER

log = logging.getLogger(__name__)


class DocumentRereader:
    """It stores nothing. A re-parse does, and then there is nothing to read again."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._turn = archive, threading.Lock()

    def read(self, page: Page, like: list[Page], blob_of: Callable[[Page], bytes | None]) -> Page | None:
        """None if the file is no longer there, or the reader does not answer."""
        if page.document and page.document.reader == READER:
            return page
        with self._turn:
            content = self._body(page) or blob_of(page)
            if not content:
                return None
            if not (kind := format_of(content, url=page.url)):
                return page
            document = Document(kind, content)
            # Mostly the hash shows that nothing has changed, and OCR is spared.
            again = self._read(page, document, Effort.HASH)
            if not again or any(pages.says_the_same(again, each) for each in like):
                return again and replace(page, visible_hash=again.visible_hash)
            return self._read(page, document, Effort.OCR) if any(each.text for each in like) else again

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.close()

    @cached_property
    def _pool(self) -> DocumentPool:
        return DocumentPool(keeps_text=True)

    def _body(self, page: Page) -> bytes | None:
        """None if the document is only a section of its response."""
        try:
            fetch = self._archive.fetch(page.fetch_id)
            return self._archive.content(fetch) if (fetch.sha256 or "").startswith(page.data_hash) else None
        except IjfError as error:
            log.warning("The response that holds %s cannot be read again. %s", page.url, error)
            return None

    def _read(self, page: Page, document: Document, effort: Effort) -> Page | None:
        text, words_hash, metadata, _ = self._pool.submit(document, effort).result()
        if metadata.get("interrupted"):
            return None
        read = sightings.Document("unread" not in metadata, False, None, metadata.get("pictures"), metadata["reader"])
        return replace(page, document=read, text=text, visible_hash=words_hash or page.data_hash)
