"""What a crawl asks of the stored history before it is published. The warehouse answers."""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from ijf_crawl.store.parquet import Row


class Losses(NamedTuple):
    """How many of the records that were known a crawl no longer has."""

    known: int
    lost: int
    #: Set where only the records with one label are counted, as for one file of a snapshot.
    label: str | None = None
    #: The records are this crawl's own, and it is the next snapshot in the history that lacks them.
    is_afterwards: bool = False


class Listing(NamedTuple):
    """What a crawl listed, to be held against the records that were known before it."""

    #: None for a snapshot, which lists every day.
    window: tuple[date, date] | None
    #: Its place in the history.
    moment: datetime
    #: None for a crawl that is stored already.
    pages_file: Path | None
    #: The crawl that fetched it. Records that this crawl was the first to find are not held against it.
    archive_id: str
    #: The pass that lists the records. None if the records of all passes count.
    pass_number: int | None
    #: Records that are only found on another's page may be hidden by a page that is gone.
    has_gone_pages: bool
    #: Whether a loss would be a wave. Only then is it worth asking which of the lost records have successors.
    is_sudden: Callable[[Losses], bool]
    #: It is a file with a day of its own, so stored crawls may come after it.
    is_backdated: bool = False
    #: For an import, the tables of which it says anything.
    tables: list[Row] | None = None
    #: As the setting. Only what a crawl listed can then be lost.
    imports_differ: bool = False
    #: A record that is this old may go, and is not lost.
    kept_days: int | None = None


class NewerRecords(NamedTuple):
    """Records of the latest snapshot that are dated after every record of a file."""

    records: int
    newest_in_file: date
    newest_known: date


class SharedPages(NamedTuple):
    """A crawl's pages, parted into those that are new and references to the rest."""

    pages_file: Path
    references_file: Path
    referenced_pages: int
    stored_in: list[str]


class Past(Protocol):
    def latest_moment(self, before: datetime = datetime.max) -> datetime | None:
        """The last moment of the source's history."""

    def losses(self, listing: Listing) -> list[Losses]: ...

    def newer_records(self, listing: Listing) -> NewerRecords | None:
        """None if they are too few to show that the file is an older edition."""

    def shared(self, pages_file: Path, last_pass: int) -> SharedPages | None:
        """None if the last complete crawl has none of these pages."""

    def close(self) -> None:
        """Ends one crawl's questions. The next are answered from the history as it is then."""
