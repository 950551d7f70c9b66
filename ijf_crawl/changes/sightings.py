"""A record as one pass of a crawl saw it, in the form in which two of them are compared."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

Fields = dict[str, Any]
#: Joins the codes of two crawlers, where either may have read any page of a crawl.
EITHER_CODE = " or "


class Document(NamedTuple):
    is_read: bool
    #: Its reader timed out or crashed, so another try may read it.
    is_interrupted: bool
    #: Of its text and `pictures`, if it is read.
    text_hash: int | None
    #: A hash of what its text may not tell: its pictures, and the parts that are not read.
    pictures: str | None = None
    #: The version of the code that read it. None for the first, and if none did.
    reader: str | None = None


@dataclass(slots=True)
class Page:
    """A row of a listing or file, a page beneath it, or a document."""

    label: str
    url: str
    depth: int
    fetch_id: str
    data_hash: str
    visible_hash: str
    document: Document | None
    fields: Fields
    #: None if the crawl kept none.
    text: str | None
    #: Of the crawler that read it.
    code: str
    #: How many of the record's links led nowhere when this page was last seen.
    dead_links: int
    is_gone: bool = False
    #: Its next version could not be read once, so that was passed over.
    has_waited: bool = False

    @property
    def marks(self) -> list[tuple[str, object]]:
        """Two pages that share one of these say the same, however much of each was read."""
        words = [("words", self.document.text_hash)] if self.document and self.document.text_hash else []
        return [("data", self.data_hash), ("visible", self.visible_hash), *words]


class Succession(NamedTuple):
    """How a record came by the id under which it was seen."""

    matched_by: str
    #: The record had been missing.
    is_return: bool


@dataclass(slots=True)
class Sighting:
    #: As it is stored. The record may have another id now.
    rid: str
    crawl_id: str
    rdate: datetime | None
    seen_at: datetime
    fields: Fields
    #: The shallowest first.
    pages: list[Page]
    code: str
    dead_links: int
    #: Its crawl met a page that is gone, beneath this record or another.
    has_gone_pages: bool = False
    has_failed_page: bool = False
    #: An import that shows other fields than a crawl does.
    is_separate_import: bool = False
    succession: Succession | None = None
    #: Its date is that of its row, and not one that only a page beneath gives.
    is_dated_by_row: bool = False
    #: The addresses that its pages link to. They are kept only if one leads nowhere.
    links: frozenset[str] = frozenset()
