"""What delimited files and sheets have in common."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, Protocol

Row = dict[str, str]
Cells = list[str]


class UnexpectedTable(ValueError):
    """The file is not the table that the crawler expects."""


class Header(NamedTuple):
    cells: Cells
    #: The rows above it.
    title: list[Cells]
    #: The number of its last line.
    end: int


class Grid(Protocol):
    header: Header
    #: The cells of a delimited header, with the blank ones at its end. None for a sheet, whose cells cannot slip.
    width: int | None

    def body(self) -> Iterator[tuple[int, Cells]]:
        """The trimmed cells of each row under the header, with the row's number."""

    def place(self, number: int) -> str:
        """Where a person finds that row."""


def trimmed(cell: str) -> str:
    return (cell if cell.isascii() else unicodedata.normalize("NFC", cell)).rstrip("\0").strip()
