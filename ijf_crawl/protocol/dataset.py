"""Reads a whole dataset by a declaration of its columns. `pipe new --from` writes one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, Literal

from ijf_crawl.protocol import ids, meanings, money, paging, portal, records, values
from ijf_crawl.protocol.layouts import Layout, Reader
from ijf_crawl.protocol.tables import Row, headers
from ijf_crawl.protocol.tree import Data, Parsed

_LABEL = "row"
#: A year with fewer rows than both of these is a slip, and its rows do not stand for that year's table.
_LEAST_ROWS, _LEAST_SHARE = 1000, 0.1
_BETWEEN_ITEMS = re.compile(r"[;|\r\n]")


@dataclass(frozen=True)
class Column:
    heading: str
    #: `str`, `int`, `float`, `Decimal`, `date`, `datetime`, or `list` for items between semicolons.
    type: Any = str
    _: KW_ONLY
    #: The order of its dates or the language of its numbers, where the cells need one.
    reading: Literal["dmy", "mdy", "en", "fr"] | None = None
    #: A field that keeps the cell's text. A cell that cannot be read as `type` is then expected, and no warning.
    text: str | None = None
    #: Other headings that it has had.
    also: Sequence[str] = ()
    optional: bool = False
    #: For amounts that are stated in thousands or millions.
    times: int = 1

    def value(self, cell: str) -> Any:
        if not cell:
            return None
        try:
            return self._read(cell, self.reading)
        except ValueError:
            if not self.text:
                raise
            return None

    def _read(self, cell: str, reading: Any) -> Any:
        if self.type is str:
            return cell
        if self.type is list:
            return [*filter(None, map(str.strip, _BETWEEN_ITEMS.split(cell)))]
        if self.type in (date, datetime):
            return (values.day if self.type is date else values.moment)(cell, reading)
        if self.type is int:
            return values.count(cell, reading) * self.times
        amount = values.amount(cell, reading)
        return amount and amount * self.times


@dataclass(frozen=True)
class Dataset:
    """Its methods are a crawler's functions. Each argument that names columns does so by their fields."""

    columns: Mapping[str, Column]
    _: KW_ONLY
    #: Rows that lack it or share it are told apart by a hash. With none, all are.
    id: Sequence[str] = ()
    date: str | None = None
    #: The database whose shared fields it has. `amount` then comes with `amount_text` and `currency`.
    shares: str | None = None
    #: Fields that join the text of several columns, and fields that are the same in every row.
    joined: Mapping[str, Sequence[str]] = field(default_factory=dict)
    fixed: Mapping[str, str] = field(default_factory=dict)
    #: The number that the rows of one award have in common.
    competition: str | None = None
    #: Each year is a table of its own, so a file of one year says nothing of another. Its last day dates a row.
    year: str | None = None
    #: Where the records are in a JSON or an XML file. With neither, the file is a table.
    json: str | None = None
    xml: str | None = None
    #: Headings that are no part of a row, such as row numbers.
    without: Sequence[str] = ()
    totals: Sequence[str] = ()
    other_sheets: Sequence[str] = ()
    _seen: ids.Occurrences = field(default_factory=ids.Occurrences, init=False, repr=False)

    def __post_init__(self) -> None:
        parts = [name for names in self.joined.values() for name in names]
        for name in filter(None, [*self.id, self.date, self.competition, self.year, *parts]):
            if name not in self.columns:
                raise ValueError(f"the Dataset names {name!r}, which is none of its fields: {', '.join(self.columns)}")

    @property
    def field_types(self) -> dict[str, Any]:
        types: dict[str, Any] = dict.fromkeys([*self.fixed, *self.joined], str)
        for name, column in self.columns.items():
            types |= money.FIELDS if self._is_money(name) else {name: column.type}
            types |= {column.text: str} if column.text else {}
        return types | ({"competition": str} if self.competition else {})

    def sections(self, data: Data) -> Iterator[Data]:
        read = self._reader(data)
        label_of = self._labels(read)
        rows = ids.for_keys(lambda: self._kept(read()), self._headings(self.id), amounts=self._amounts)
        return (Data(label_of(row), row | {self._rid: rid}) for rid, row in rows)

    def of_page(self, page: Sequence[Data]) -> Iterator[Data]:
        """The sections for one page of a portal's rows, as `ckan.rows` or `socrata.rows` gives them."""
        headings = [column.heading for column in self.columns.values()]
        rows = [*self._kept(portal.cells(each.data, headings) for each in page if each.label != paging.NEXT)]
        for rid, row in ids.for_keys(lambda: rows, self._headings(self.id), amounts=self._amounts, seen=self._seen):
            yield Data(_LABEL, row | {self._rid: rid})
        yield from (each for each in page if each.label == paging.NEXT)

    def parse(self, data: Data, p_rid: object, p_rdate: object) -> Parsed:
        if data.label == paging.NEXT:
            return paging.follow(data)
        row, day = data.data, None
        if self.date:
            day = self.columns[self.date].value(self._cell(row, self.date))
        elif year := self._year(row):
            day = date(year, 12, 31)
        return row[self._rid], day, []

    def fields(self, data: Data) -> dict[str, Any]:
        row, found = data.data, dict[str, Any](self.fixed)
        for name, parts in self.joined.items():
            found[name] = " ".join(filter(None, (self._cell(row, part) for part in parts))) or None
        for name, column in self.columns.items():
            cell = row.get(column.heading, "")
            found[name] = None if self._is_money(name) else column.value(cell)
            if column.text:
                found[column.text] = cell or None
        if self._is_money("amount"):
            column, currency = self.columns["amount"], found.get("currency")
            found |= money.fields(self._cell(row, "amount"), column.reading, column.times, currency)
        if self.competition:
            # Words such as "Not disclosed" stand in many rows that have nothing to do with each other.
            found["competition"] = number if re.search("[1-9]", number := self._cell(row, self.competition)) else None
        if self.fixed.get("kind") == "award" and not any(map(found.get, ("supplier", "amount", "amount_text"))):
            found["kind"] = "notice"
        return found

    def _is_money(self, name: str) -> bool:
        return name == "amount" and name in self.columns and name in meanings.MEANINGS.get(self.shares or "", ())

    def _cell(self, row: Row, name: str) -> str:
        return row.get(self.columns[name].heading, "")

    def _headings(self, names: Iterable[str]) -> list[str]:
        return [self.columns[name].heading for name in names]

    def _plain(self, kind: type) -> list[str]:
        """The headings of columns of that type whose every cell should be readable as it stands."""
        typed = (each for each in self.columns.values() if each.type is kind)
        return [each.heading for each in typed if not (each.text or each.reading or each.optional)]

    @cached_property
    def _amounts(self) -> list[str]:
        return self._plain(Decimal)

    @cached_property
    def _rid(self) -> str:
        """The key under which a row has its id."""
        name = "rid"
        while name in self._headings(self.columns):
            name += "_"
        return name

    def _reader(self, data: Data) -> Reader:
        layout = Layout(
            [column.heading for column in self.columns.values() if not column.optional],
            [*(column.heading for column in self.columns.values() if column.optional), *self.without],
            self._is_also,
            self._means,
            self._plain(date),
            self.totals,
            self.other_sheets,
        )
        if self.json is not None:
            return layout.of_records(partial(records.of_json, data, self.json))
        return layout.of_records(partial(records.of_xml, data, self.xml)) if self.xml else layout.of_tables(data)

    def _is_also(self, ours: str, theirs: str) -> bool:
        also = (name for column in self.columns.values() if column.heading == ours for name in column.also)
        return headers.key(theirs) in map(headers.key, also)

    def _means(self, ours: str, theirs: str) -> bool:
        name = next(name for name, column in self.columns.items() if column.heading == ours)
        if any(name in parts for parts in self.joined.values()):
            return (part := meanings.name_part(ours)) is not None and part == meanings.name_part(theirs)
        if meanings.unit(ours) != meanings.unit(theirs):
            return False
        # Any date may be called Date, so the new heading must say as much as the old one did.
        meaning = "date" if name == self.date else name
        before, now = (meanings.rank(self.shares or "", meaning, heading) for heading in (ours, theirs))
        return before is not None and now is not None and (meaning != "date" or now <= before)

    def _kept(self, rows: Iterable[Row]) -> Iterable[Row]:
        if not (dropped := {*map(headers.key, self.without)}):
            return rows
        kept = set(self._headings(self.columns))
        return ({name: row[name] for name in row if name in kept or headers.key(name) not in dropped} for row in rows)

    def _year(self, row: Row) -> int | None:
        cell = self._cell(row, self.year) if self.year else ""
        return int(cell[:4]) if re.fullmatch(r"(19|20)\d\d([.,]0+)?", cell) else None

    def _labels(self, read: Reader) -> Callable[[Row], str]:
        years = Counter(filter(None, map(self._year, read() if self.year else ())))
        if not years:
            return lambda _: _LABEL
        whole = {year for year, rows in years.items() if rows >= min(_LEAST_ROWS, _LEAST_SHARE * years.total())}
        usual = max(years, key=lambda year: (years[year], year))
        return lambda row: str(year if (year := self._year(row)) in whole else usual)
