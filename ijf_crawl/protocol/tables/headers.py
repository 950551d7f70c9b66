"""Finds the header among a table's first rows, and the columns that a crawler names in it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from ijf_crawl.protocol import values
from ijf_crawl.protocol.tables.model import Cells, UnexpectedTable

#: The header may stand this far down, under a title.
HEADER_WITHIN_LINES = 50

# These change what a column means, as in `Change ($)` and `Change (%)`.
_SIGNS = re.compile(r"[$%#€£¢+<>]")
# An amount or a date. A year is as likely to be a heading.
_FIGURE = re.compile(r"(?!(19|20)\d\d([-/]\d\d(\d\d)?)?$)[-$( ]*\d[-\d.,/ $)]*")


class NoHeader(UnexpectedTable):
    def __init__(self, where: str, columns: Sequence[str], candidates: Sequence[Cells]) -> None:
        filled = [cells for cells in candidates if any(cells)]
        nearest = min(filled, key=lambda cells: len(missing(cells, columns)), default=[])
        self.missing, self.is_empty = missing(nearest, columns), not filled
        #: The nearest row, if it is surely a header.
        self.headings = nearest if is_header(nearest, columns) else []
        named = f" with {', '.join(map(repr, self.missing[:5]))}" if columns else ""
        shown = ", ".join(filter(None, nearest))
        if self.is_empty:
            found = "It is empty"
        elif len(self.missing) < len(columns):
            found = f"The nearest is {shown!r:.300}"
        else:
            found = f"It begins {shown!r:.80}"
        super().__init__(f"looked for a header{named} in the first {HEADER_WITHIN_LINES} {where}. {found}")


def missing(cells: Cells, columns: Sequence[str]) -> list[str]:
    found = _positions(cells, columns)
    return [name for name in columns if name not in found]


def is_header(cells: Cells, asked: Sequence[str]) -> bool:
    """The first row of a file with no header is data, and one of its cells may happen to be a column's name."""
    found = len(_positions(cells, asked))
    return found >= (1 if len(set(asked)) == 1 else 2) and not any(map(_FIGURE.fullmatch, cells))


def likeliest(rows: Sequence[Cells]) -> int | None:
    """The index of the first row that is mostly filled, and that reaches as far right as most such rows do."""
    counts = [sum(map(bool, cells)) for cells in rows]
    reach = {index: len(without_padding(rows[index])) for index, count in enumerate(counts) if count * 2 > max(counts)}
    usual = usual_width(list(reach.values()))
    index = next((index for index, width in reach.items() if width >= usual), None)
    return index - 1 if index and _is_heading_of(rows[index - 1], rows[index]) else index


def _is_heading_of(above: Cells, cells: Cells) -> bool:
    """A header whose last cell is blank is narrower than its rows, but has words where they have figures."""
    is_filled = sum(map(bool, above)) * 2 >= max(sum(map(bool, cells)), 3)
    figures = [heading for heading, cell in zip(above, cells, strict=False) if _FIGURE.fullmatch(cell)]
    return is_filled and bool(above[0]) and any(figures) and not any(map(_FIGURE.fullmatch, above))


def usual_width(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def without_padding(cells: Cells) -> Cells:
    return cells[: max((index for index, cell in enumerate(cells, 1) if cell), default=0)]


def names(cells: Cells, asked: Sequence[str]) -> list[str]:
    """A distinct name for each column: the crawler's spelling, or else the file's."""
    spelling = {}
    for name, (index, *others) in _positions(cells, asked).items():
        if others:
            raise UnexpectedTable(
                f"the header has {name!r} twice, as {cells[index]!r} and {cells[others[0]]!r}. "
                "Remove or rename one of those columns"
            )
        spelling[index] = name
    found: list[str] = []
    for index, cell in enumerate(cells):
        name = base = spelling.get(index) or re.sub(r"\s*[\r\n]\s*", " ", cell) or unnamed(index)
        copy = 1
        while name in found:
            copy += 1
            name = f"{base} ({copy})"
        found.append(name)
    return found


def unnamed(index: int) -> str:
    return f"column {index + 1}"


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    return re.sub(r"[\W_]", "", values.folded(name))


def _positions(cells: Cells, asked: Sequence[str]) -> dict[str, list[int]]:
    """The closest spellings are paired first, so that a looser one cannot take another name's column."""
    found: dict[str, list[int]] = {}
    for is_alike in _LIKENESSES:
        taken = {index for indexes in found.values() for index in indexes}
        for name in [name for name in asked if name not in found]:
            same_words = (index for index, cell in enumerate(cells) if key(cell) == key(name) and index not in taken)
            if indexes := [index for index in same_words if is_alike(name, cells[index])]:
                found[name] = indexes
                taken.update(indexes)
    return found


_LIKENESSES: list[Callable[[str, str], bool]] = [
    lambda name, cell: values.folded(name) == values.folded(cell),
    lambda name, cell: bool(cell) and _SIGNS.findall(name) == _SIGNS.findall(cell),
    lambda name, cell: bool(key(name)) and not (_SIGNS.search(name) and _SIGNS.search(cell)),
]
