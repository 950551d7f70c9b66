"""What delimited files and sheets have in common."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, Protocol, Self

Row = dict[str, str]
Cells = list[str]
#: A key under which a section may say where its row is, so that moving down the sheet is no edit.
PLACE = "(place in the file)"


class UnexpectedTable(ValueError):
    """The file is not the table that the crawler expects."""


class Shown(str):
    """A cell that shows other text than the value that it stores, as `15%` does for 0.15."""

    stored: str

    @classmethod
    def of(cls, text: str, stored: str) -> Self:
        cell = cls(text)
        cell.stored = stored
        return cell


class Damaged(Cells):
    """The cells of a line that does not fit the header, as well as they can be told apart."""

    def __init__(self, cells: Cells, text: str, fault: str, is_cut_off: bool) -> None:
        super().__init__(cells)
        self.text, self.fault, self.is_cut_off = text, fault, is_cut_off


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
        """The trimmed cells of each row under the header, with the row's number. They may be `Damaged`."""

    def place(self, number: int) -> str:
        """Where a person finds that row."""


def trimmed(cell: str) -> str:
    return (cell if cell.isascii() else unicodedata.normalize("NFC", cell)).rstrip("\0").strip()
