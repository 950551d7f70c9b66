"""Turns the cells under a header into rows by column name."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from ijf_crawl.protocol import unread, values
from ijf_crawl.protocol.context import note_headings, warn
from ijf_crawl.protocol.tables import headers, units
from ijf_crawl.protocol.tables.model import Cells, Damaged, Grid, Row, UnexpectedTable
from ijf_crawl.protocol.unread import UnreadCell, UnreadRow

#: The usual labels of a totals row, in English and French.
TOTALS = ("total", "totals", "totaux", "grand total", "total général", "subtotal", "sub-total", "sous-total")

_YEAR = re.compile(r"\d{4}")
# Five digits are the years from 1927 on. A shorter number is more likely a year or a slip.
SERIAL_DAY = re.compile(r"([1-6][0-9]{4})([.,][0-9]+)?")
_SERIAL_ZERO = date(1899, 12, 30)
_TOTAL = re.compile(r"^(grand |sub-?|sous-)?tota(l|ls|ux)\b|\btota(l|ls|ux)\W*$")
_WORD = re.compile(r"[^\W\d_]{2}")
_FEWEST_WORDS_IN_A_NOTE = 4
#: One in this many, or fewer.
_RARE = 20


class Wanted(NamedTuple):
    columns: Sequence[str]
    optional: Sequence[str]
    dates: Sequence[str]
    null: str | None
    totals: str | Sequence[str]


class Table:
    """One delimited file or one sheet."""

    def __init__(self, grid: Grid, wanted: Wanted, member: str | None, sheet: str | None = None) -> None:
        self._grid, self._wanted = grid, wanted
        #: Its file's name in the zip and its sheet's name, where it has them.
        self.member, self.sheet = member, sheet
        #: The names that its rows have, in the file's order.
        self.header = headers.names(grid.header.cells, [*wanted.columns, *wanted.optional, *wanted.dates])
        #: The text of each row above the header.
        self.title = [" ".join(filter(None, cells)) for cells in grid.header.title if any(cells)]
        #: What a row of units says of each column, once the rows have been read.
        self.units: Row = {}
        self._unread_days = Counter[str]()
        labels = [wanted.totals] if isinstance(wanted.totals, str) else wanted.totals
        self._totals = re.compile("|".join(fnmatch.translate(_label(label)) for label in labels) or "(?!)")
        # Every row is tested, so a plain word spares most of them the slower match.
        self._totals_have_the_word = all("tota" in label.lower() for label in labels)
        if absent := [name for name in wanted.dates if name not in (*self.header, *wanted.optional)]:
            raise UnexpectedTable(f"the header has no column {absent[0]!r}, which is named in dates")

    def rows(self) -> Iterator[Row]:
        """Each call reads the table anew."""
        orders: dict[str, values.Order | None] = {}
        dates, number, row = self._wanted.dates, 0, None
        unread.expect_rows()
        cells, wanted = self._grid.header.cells, self._wanted
        if wanted.columns or headers.is_header(cells, [*wanted.optional, *dates]):
            note_headings(cells, " ".join(filter(None, [self.member, self.sheet])))
        for count, (number, row) in enumerate(self._numbered(), 1):
            for name in dates:
                if cell := row[name]:
                    if name not in orders and not _YEAR.match(cell):
                        orders[name] = self._order(name)
                    try:
                        row[name] = _day(cell, orders.get(name))
                    except ValueError as error:
                        row[name] = self._unread_day(cell, name, number, count, error)
            yield row
        if row is None and not unread.left_out():
            warn(f"the table has a header, at {self._grid.place(self._grid.header.end)}, and no rows")
        elif row and len(self.header) > 2 and _is_note(cells := [str(cell) for cell in row.values() if cell]):
            self._warn_of(number, cells[0], "a note")

    def places(self) -> Iterator[str]:
        """Where a person finds each of `rows`. Under the key `PLACE` in a section, that is no part of what it says."""
        return (self._grid.place(number) for number, _ in self._numbered())

    def _unread_day(self, cell: str, name: str, number: int, count: int, error: ValueError) -> UnreadCell:
        message = f"{self._grid.place(number)}, column {name!r}: {error}"
        self._unread_days[name] += 1
        # Judging a column takes a pass over the file, which a rare bad cell is not worth.
        is_frequent = self._unread_days[name] * _RARE > count
        if not unread.note_cell(message, message) or (is_frequent and name in self._unreadable_columns):
            raise UnexpectedTable(message) from None
        return UnreadCell.of(cell)

    @cached_property
    def _unreadable_columns(self) -> set[str]:
        cells, rows = {name: Counter[str]() for name in self._wanted.dates}, 0
        for _, row in self._numbered():
            rows += 1
            for name, counts in cells.items():
                counts[row[name]] += 1
        found = set()
        for name, counts in cells.items():
            del counts[""]
            order = None if all(map(_YEAR.match, counts)) else self._order(name)
            bad = sum(count for cell, count in counts.items() if not _is_day(cell, order))
            if unread.is_whole_column(bad, counts.total(), rows):
                found.add(name)
        return found

    def _order(self, name: str) -> values.Order | None:
        """Day first or month first, as the dates in the column prove, or else as the other columns of dates agree."""
        if len(self._proven[name]) > 1:
            raise UnexpectedTable(f"column {name!r} mixes day-first and month-first dates. Write the year first")
        proven = self._proven[name] or set().union(*self._proven.values())
        return min(proven) if len(proven) == 1 else None

    @cached_property
    def _proven(self) -> dict[str, set[values.Order]]:
        """A rare date in the other order is a bad cell, and proves nothing."""
        proofs = {name: Counter[values.Order]() for name in self._wanted.dates}
        for _, row in self._numbered():
            for name, orders in proofs.items():
                if (order := values.order_of(row[name])) and _is_day(row[name], order):
                    orders[order] += 1
        return {
            name: {order for order, count in orders.items() if count * _RARE > orders.total()}
            for name, orders in proofs.items()
        }

    def _numbered(self) -> Iterator[tuple[int, Row]]:
        names, width, null = self.header, len(self.header), (self._wanted.null or "").lower()
        absent = {name: "" for name in self._wanted.optional if name not in names}
        unnamed = [name for name, cell in zip(names, self._grid.header.cells, strict=True) if not cell]
        count = 0
        for count, (number, cells) in enumerate(self._data(), 1):  # noqa: B007
            if type(cells) is Damaged:
                self._set_aside(number, cells)
                continue
            if null:
                cells = ["" if cell.lower() == null else cell for cell in cells]
                if not any(cells):
                    continue
            row = dict(zip(names, cells, strict=False)) if len(cells) == width else self._uneven(cells)
            for name in unnamed:
                if not row[name]:
                    del row[name]
            yield number, absent | row if absent else row
        unread.note_size((self.member, self.sheet), count)

    def _set_aside(self, number: int, cells: Damaged) -> None:
        place = self._grid.place(number)
        reason = f"{place} {cells.fault}, and begins {cells[0]!r:.60}"
        if cells.is_cut_off:
            raise UnexpectedTable(f"the file seems to be cut short: {reason}. Download it again")
        row = UnreadRow(cells.text, list(cells), reason, (self.member, self.sheet), self.header)
        if not unread.keep_row(place, row):
            raise UnexpectedTable(f"{reason}. Fix or remove that line, or download the file again")

    def _data(self) -> Iterator[tuple[int, Cells]]:
        """Without empty rows, repeated headers, their rows of units and the totals that the crawler names."""
        headings = {cell.lower() for cell in (*self._grid.header.cells, *self.header)}
        tests_each, has_warned = not self._totals_have_the_word, False
        # A row with a total's label and other words may be a supplier named Total, unless it is the last.
        doubtful = None
        is_under_header = True
        for number, cells in self._grid.body():
            if not any(cells):
                if type(cells) is Damaged and cells.is_cut_off:
                    yield number, cells
                continue
            first = (cells[0] or next(filter(None, cells))).lower()
            if first in headings and self._is_header(number, cells):
                is_under_header = True
                continue
            if is_under_header and units.is_row_of_units(cells):
                self._tell_of_units(number, cells)
                continue
            is_named = is_under_header = False
            if tests_each or "tota" in first:
                is_named = bool(self._totals.match(_label(first)))
                if is_named and _has_only_figures(cells):
                    continue
                if not has_warned and _TOTAL.search(first) and _has_only_figures(cells):
                    self._warn_of(number, next(filter(None, cells)), "a total")
                    has_warned = True
            if doubtful:
                yield doubtful
                doubtful = None
            if is_named:
                doubtful = number, cells
            else:
                yield number, cells

    def _is_header(self, number: int, cells: Cells) -> bool:
        keys, own = ([*map(headers.key, headers.without_padding(each))] for each in (cells, self._grid.header.cells))
        if keys != own and len(own) > 1 and set(own) <= set(keys):
            raise UnexpectedTable(
                f"{self._grid.place(number)} is a second header, with other columns or in another order. "
                "Save each table as a file of its own"
            )
        return keys == own

    def _uneven(self, cells: Cells) -> Row:
        width = len(self.header)
        beyond = {headers.unnamed(index): cell for index, cell in enumerate(cells[width:], width) if cell}
        if beyond and self._grid.width:
            warn(f"some rows have a cell under no heading, in {min(beyond)}. Check that their cells have not slipped")
        return dict(zip(self.header, cells + [""] * width, strict=False)) | beyond

    def _tell_of_units(self, number: int, cells: Cells) -> None:
        said = {name: cell for name, cell in zip(self.header, cells, strict=False) if cell}
        self.units = said | self.units
        stated = ", ".join(f"{name}: {cell}" for name, cell in said.items())
        warn(f"{self._grid.place(number)} was left out, as a row of units or a rule under the header: {stated!r:.300}")

    def _warn_of(self, number: int, first: str, what: str) -> None:
        warn(
            f"{self._grid.place(number)} was read as a row, but looks like {what}: it begins {first!r:.60}. "
            "If it is one, remove it from the file, or name it in the crawler's totals="
        )


@lru_cache(maxsize=20_000)
def _day(cell: str, order: values.Order | None) -> str:
    if cell[5:6] in ".," and (serial := SERIAL_DAY.fullmatch(cell)):
        return (_SERIAL_ZERO + timedelta(int(serial[1]))).isoformat()
    return values.day(cell, order).isoformat()


def _is_day(cell: str, order: values.Order | None) -> bool:
    try:
        return bool(_day(cell, order))
    except ValueError:
        return False


def _label(text: str) -> str:
    return values.folded(text).rstrip(" :.")


def _has_only_figures(cells: Cells) -> bool:
    """After the label."""
    return not any(map(_WORD.search, [*filter(None, cells)][1:]))


def _is_note(filled: Cells) -> bool:
    return len(filled) == 1 and len(filled[0].split()) >= _FEWEST_WORDS_IN_A_NOTE
