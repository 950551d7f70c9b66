"""Collects the rows and cells of a file that cannot be read, so that each costs only itself.

Outside a crawl nothing collects them, and the helpers raise.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

#: The label of a row that is stored as its raw text, and the key of that text in its data.
LABEL, TEXT = "unread row", "unread_row"
#: They wait in memory until the file ends, so this many make it red whatever its size.
MOST_ROWS = 200_000
_FEW_ROWS, _SMALL_SHARE = 5, 0.01


class UnreadCell(str):
    """It is empty to the crawler, and is stored with the text that the file has."""

    text: str

    @classmethod
    def of(cls, text: str) -> Self:
        cell = cls()
        cell.text = text
        return cell


@dataclass
class UnreadRow:
    text: str
    #: As well as they can be told apart.
    cells: Sequence[str]
    reason: str
    #: Its file or sheet, and the names of the columns there. It has neither if it was the crawler that failed on it.
    table: Hashable = None
    header: Sequence[str] = ()
    #: The ids of the records that it may be a part of.
    owners: set[str] = field(default_factory=set)

    def readings(self) -> Iterator[dict[str, str]]:
        """The cells before a slip count from the left and those after it from the right, wherever it may be."""
        padding, width = [""] * len(self.header), len(self.header)
        from_left, from_right = [*self.cells, *padding][:width], [*padding, *self.cells][-width:]
        for slip in range(width + 1 if width else 0):
            yield dict(zip(self.header, from_left[:slip] + from_right[slip:], strict=True))


@dataclass
class Unread:
    """Of one response. A table may be read several times, so each row and cell is kept under a key of its own."""

    rows: dict[Hashable, UnreadRow] = field(default_factory=dict)
    #: What to say of each.
    cells: dict[Hashable, str] = field(default_factory=dict)
    #: How many rows each file or sheet has.
    sizes: dict[Hashable, int] = field(default_factory=dict)
    #: The `owners` of all the rows.
    owners: set[str] = field(default_factory=set)
    #: Its sections are rows. One that the crawler fails on is then an unread row, and no failed page.
    has_rows: bool = False


UNREAD: ContextVar[Unread | None] = ContextVar("unread", default=None)


@contextmanager
def collected() -> Iterator[Unread]:
    token = UNREAD.set(unread := Unread())
    try:
        yield unread
    finally:
        UNREAD.reset(token)


def expect_rows() -> None:
    if unread := UNREAD.get():
        unread.has_rows = True


def keep_row(key: Hashable, row: UnreadRow) -> bool:
    """False if the row cannot be kept, and the caller must raise."""
    if not (unread := UNREAD.get()) or len(unread.rows) >= MOST_ROWS:
        return False
    unread.rows.setdefault(key, row)
    return True


def note_cell(key: Hashable, message: str) -> bool:
    """False if no one will be warned of it, and the caller must raise or keep the cell's text."""
    if (unread := UNREAD.get()) and len(unread.cells) < MOST_ROWS:
        unread.cells[key] = message
    return unread is not None


def note_size(table: Hashable, rows: int) -> None:
    if unread := UNREAD.get():
        unread.sizes[table] = rows


def find_owners(key: Callable[[dict[str, str]], str]) -> None:
    """Where a record has several rows, one that cannot be read is still a part of it."""
    if unread := UNREAD.get():
        for row in unread.rows.values():
            for reading in row.readings():
                with suppress(ValueError, LookupError):
                    row.owners.add(key(reading))
            unread.owners |= row.owners


def left_out() -> set[str]:
    """The cells of the rows that could not be read so far, in the response in hand."""
    return {cell for row in unread.rows.values() for cell in row.cells} if (unread := UNREAD.get()) else set()


def are_too_many(unread: int, rows: int) -> bool:
    return unread > max(_FEW_ROWS, _SMALL_SHARE * rows) or 0 < rows <= unread


def is_whole_column(unread: int, filled: int, rows: int) -> bool:
    """Where most cells of a column cannot be read, its format has changed, and they must not pass for empty."""
    return unread * 2 > filled and are_too_many(unread, rows)


def written(cell: str) -> str:
    """The text that the file has."""
    return cell.text if type(cell) is UnreadCell else cell


def of_crawler(row: Mapping[str, Any], reason: str) -> UnreadRow:
    """A row that was split into cells, and that the crawler then failed on."""
    cells = [written(cell) if isinstance(cell, str) else str(cell) for _, _, cell in places(row) if cell is not None]
    return UnreadRow(" | ".join(cells), cells, reason)


def places(value: Any) -> Iterator[tuple[Any, Any, Any]]:
    """For each plain value within nested rows: the dict or list that holds it, its key there, and the value."""
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        if isinstance(item, dict | list):
            yield from places(item)
        else:
            yield value, key, item
