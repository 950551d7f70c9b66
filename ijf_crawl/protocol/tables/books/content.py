"""What every kind of workbook is read into."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ijf_crawl.protocol.tables.model import Cells, UnexpectedTable

#: A few bytes can repeat a cell without end. Empty cells count where a filled one lies beyond them.
MAX_CELLS = 100_000_000
_ROWS_IN_A_BLOCK = 1000


class Merged(NamedTuple):
    """Rows that share one cell. Rows and columns count from 0."""

    top: int
    bottom: int
    column: int


class Content:
    """A sheet's rows, which may be read many times. They are held compressed, in about a twentieth of the memory."""

    def __init__(self) -> None:
        self.height = 0
        self.merged: list[Merged] = []
        #: The row and column of each formula whose result the file lacks.
        self.uncalculated: list[tuple[int, int]] = []
        self._blocks: list[bytes] = []
        self._latest: list[Cells] = []
        self._cells = 0

    def put(self, index: int, cells: Cells) -> None:
        """The rows that were passed over are empty."""
        self._cells += index - self.height + len(cells)
        require_few_cells(self._cells)
        while self.height <= index:
            self._latest.append(cells if self.height == index else [])
            self.height += 1
            if len(self._latest) == _ROWS_IN_A_BLOCK:
                self._blocks.append(zlib.compress(pickle.dumps(self._latest), 1))
                self._latest = []

    def __iter__(self) -> Iterator[Cells]:
        for block in self._blocks:
            yield from pickle.loads(zlib.decompress(block))
        yield from map(list, self._latest)


class StoredSheet(NamedTuple):
    name: str
    is_visible: bool
    read: Callable[[], Content]


def require_few_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise too_many_cells()


def too_many_cells() -> UnexpectedTable:
    return UnexpectedTable(
        f"a sheet spans over {MAX_CELLS:,} cells. Delete any stray cell far from the table, or save it as CSV"
    )


def place(cells: Cells, column: int, text: str, times: int = 1) -> None:
    """The columns that were passed over are empty."""
    if column == len(cells) and times == 1:
        cells.append(text)
        return
    require_few_cells(column + times)
    cells += [""] * (column - len(cells)) + [text] * times


def discard(row: Any) -> None:
    """Frees an XML element that has been read. Removing one that still has its children is slow."""
    row.clear()
    row.getparent().remove(row)
