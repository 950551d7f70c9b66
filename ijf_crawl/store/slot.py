"""Where a checkpoint keeps a response. The text of a slot is part of the stored format."""

from typing import NamedTuple


class ListingSlot(NamedTuple):
    """A listing, a form or a probe, which each pass asks for anew."""

    request: str
    occurrence: int
    pass_number: int

    def __str__(self) -> str:
        return f"{self.request}:{self.occurrence}@{self.pass_number}"


class PageSlot(NamedTuple):
    """A page beneath a record, which later passes may use again."""

    request: str
    #: Where the server holds state, one request may mean a different page beneath each record.
    record: str | None = None

    def __str__(self) -> str:
        return self.request if self.record is None else f"{self.request}:{self.record}"


class RenewalSlot(NamedTuple):
    """A request that renews a session. It is archived, and never replayed."""

    request: str

    def __str__(self) -> str:
        return f"{self.request}:again"


Slot = ListingSlot | PageSlot | RenewalSlot


def without_pass(listing_slot: str) -> str:
    return listing_slot.partition("@")[0]


def pass_of(listing_slot: str) -> int:
    return int(listing_slot.partition("@")[2])
