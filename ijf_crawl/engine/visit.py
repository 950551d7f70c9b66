"""An edge that the engine has accepted, with its place in the tree."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ijf_crawl.fetch.call import Call
from ijf_crawl.protocol import SKIP, Edge
from ijf_crawl.store.fetch import Role

#: What stands as `p_rid` on an edge that lies beneath no record.
NO_RECORD = (None, "", SKIP)
_WITH_RESULTS = (Role.LISTING, Role.PROBE)


@dataclass(slots=True)
class Visit:
    edge: Edge
    call: Call
    role: Role
    depth: int = 0
    parent_url: str | None = None
    #: The request above this one, as `(key, its own lineage)`.
    lineage: tuple[str, Any] | None = None
    #: The query whose total its results count towards.
    query: str = ""
    #: The date of the result that it lies beneath.
    listing_date: datetime | None = None
    #: How many times this walk has made the same request before.
    occurrence: int = 0
    #: Where the checkpoint keeps its response.
    slot: str = ""
    #: A result is new unless a listing of this label and path has given it: an award may repeat a tender's rid.
    scope: int = 0
    #: For a listing: no earlier one differs from it by numbers alone, so a 404 is not the end of the pages.
    is_first: bool = False
    #: It has a listing's label and lies beneath no record: a next page that its crawler did not mark.
    is_like_listing: bool = False
    gives_results: bool = field(init=False)

    def __post_init__(self) -> None:
        self.gives_results = self.role in _WITH_RESULTS

    def is_beneath(self, key: str) -> bool:
        link = self.lineage
        while link and link[0] != key:
            link = link[1]
        return link is not None
