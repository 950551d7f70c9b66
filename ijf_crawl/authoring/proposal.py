"""Proposes a dataset's id, date and typed fields from its cells, and says what it guessed."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from ijf_crawl.authoring.datasets import CkanFile, Dataset, LocalFile, WebFile
from ijf_crawl.protocol import values
from ijf_crawl.protocol.fields import RESERVED
from ijf_crawl.protocol.tables import UnexpectedTable
from ijf_crawl.protocol.tables.table import SERIAL_DAY

#: A column's type is judged on this many of its distinct values.
MAX_DISTINCT = 10_000
#: A column is typed if more than this share of its values can be read.
_MOSTLY = 0.6


def _words(pattern: str) -> Callable[[str], Any]:
    return re.compile(f"(^|_)({pattern})(_|$)").search


_names_an_id = _words(r"id|uid|uuid|guid|identifier|identifiant|key|ref|reference|code|(number|num|numero|no)(?!_of_)")
_names_a_code = _words("zip|zipcode|postal|postcode|fax|naics|unspsc|sku|isbn")
_names_money = _words("amount|montant|value|valeur|price|prix|cost|cout|award|salary|salaire|paid|fees?|budget")
_names_a_date = _words("date|day|jour")
_names_a_later_date = _words("updated?|modified|modification|end|fin|expiry|expiration|deadline|due|birth")
_names_a_contact = _words("e_?mail|courriel|phone|telephone")
_ROW_HEADING = re.compile(r"(row|line|ligne|record|seq)_?(id|no|num|number)|object_?id|fid")
_BARE_HEADING = re.compile(r"|id|no|n|num|number|numero|row|line|ligne|index|seq|(column|unnamed)_\d+")
_INTEGER = re.compile(r"-?[0-9]{1,15}")
_CODE_DIGITS = re.compile(r"0[0-9][0-9 -]*|[0-9]{16,}")
_SERIAL_CODE = re.compile(r"[A-Za-z]+[-/_]?[0-9][\w/-]*")
_NO_VALUE = {"none", "null", "n/a", "na", "nan", "-", "s.o.", "s/o"}


@dataclass
class Column:
    heading: str
    name: str = ""
    type: type = str
    #: The order of its dates or the language of its numbers, where the cells need one.
    reading: str | None = None
    #: Some cells may not be readable as `type`, so their text is kept in the field of this name.
    text_name: str | None = None
    is_ambiguous: bool = False
    cells: Counter[str] = field(default_factory=Counter)
    is_sampled: bool = False
    has_codes: bool = False
    #: Whether each cell is one more than that above it, from the top of each sheet.
    counts_up: bool = True
    #: The hash of each cell, until one is empty or repeats.
    hashes: set[int] | None = field(default_factory=set)

    @property
    def words(self) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", self.heading).replace("°", "o")
        return "_".join(re.findall("[a-z0-9]+", values.folded(spaced)))

    def add(self, cell: str, position: int) -> None:
        self.counts_up = self.counts_up and cell in (str(position), str(position - 1))
        if self.hashes is not None:
            if not cell or cell.lower() in _NO_VALUE or hash(cell) in self.hashes:
                self.hashes = None
            else:
                self.hashes.add(hash(cell))
        self.has_codes = self.has_codes or bool(_CODE_DIGITS.fullmatch(cell))
        if len(self.cells) >= MAX_DISTINCT and cell and cell not in self.cells:
            self.is_sampled = True
        elif cell:
            self.cells[cell] += 1


@dataclass
class Proposal:
    columns: list[Column]
    key: Column | None
    day: Column | None
    #: Headings of row numbers, which may neither be nor enter the id.
    numbering: list[str]
    notes: list[str]


def propose(dataset: Dataset) -> Proposal:
    columns, count = [Column(heading, is_sampled=not dataset.is_whole) for heading in dataset.header], 0
    for part in dataset.parts:
        for position, row in enumerate(part, 1):
            count += 1
            for column in columns:
                column.add(row.get(column.heading, ""), position)
    if not count:
        raise UnexpectedTable("it has no rows to learn from. Give a dataset that has some")
    notes = [f"Read {'all' if dataset.is_whole else 'the first'} {count:,} rows.", *dataset.notes]
    numbering = [column.heading for column in columns if _is_numbering(column)]
    notes += [f"Left out {heading!r}: it numbers the rows, and may be renumbered." for heading in numbering]
    contacts = [column.heading for column in columns if _names_a_contact(column.words)]
    if contacts:
        notes.append(f"No field for {', '.join(map(repr, contacts))}: contact details stay in the stored rows.")
    left_out = numbering + contacts
    columns = [
        each for each in columns if each.heading not in left_out and (each.cells or each.heading in dataset.named)
    ]
    taken = set(RESERVED)
    for column in columns:
        column.name = _free(column.words if column.words[:1].isalpha() else f"column_{column.words}".strip("_"), taken)
    languages = {language for column in columns for language in _languages(column)}
    is_file = isinstance(dataset.origin, LocalFile | WebFile | CkanFile)
    for column in columns:
        if is_file and column.heading in dataset.named and _has_serial_days(column):
            column.type = date
            notes.append(f"{column.heading!r} is read as Excel's serial days, such as {min(column.cells)}.")
            continue
        unread = _as_date(column)
        if column.type is str:
            unread = _as_number(column, languages)
        if column.type is not str and (unread or column.is_sampled):
            column.text_name = _free(f"{column.name}_text", taken)
        notes += _doubts(column, unread)
    key = _key([column for column in columns if column.heading in dataset.named])
    if key:
        unsure = "" if dataset.is_whole else " Check that this holds for the rest."
        notes.append(f"Id: {key.heading!r}, which is filled and different in each row read.{unsure}")
    else:
        notes.append("Id: a hash of each row, as no column is a unique id. An edited row is known by its other values.")
    dates = [column for column in columns if column.type in (date, datetime)]
    day = min(
        dates, key=lambda each: (bool(_names_a_later_date(each.words)), each.cells.total() * 2 < count), default=None
    )
    notes.append(f"Date: {day.heading!r}." if day else "Date: none, as no column holds dates.")
    notes.append("Fields:")
    notes += [f"  {column.name}: {column.type.__name__}, from {column.heading!r}" for column in columns]
    return Proposal(columns, key, day, numbering, notes)


def _free(wanted: str, taken: set[str]) -> str:
    name, copy = wanted, 1
    while name in taken:
        copy += 1
        name = f"{wanted}_{copy}"
    taken.add(name)
    return name


def _runs_from_one(column: Column) -> bool:
    """Also once the file is sorted anew, or has lost a few rows."""
    if column.counts_up:
        return True
    if not column.hashes or not all(map(_INTEGER.fullmatch, column.cells)) or column.has_codes:
        return False
    return max(map(int, column.cells)) <= len(column.hashes) * 1.2 + 1


def _is_numbering(column: Column) -> bool:
    if _ROW_HEADING.fullmatch(column.words):
        return all(map(_INTEGER.fullmatch, column.cells))
    return column.heading.lower() == "_id" or bool(_BARE_HEADING.fullmatch(column.words) and _runs_from_one(column))


def _is_called_id(column: Column) -> bool:
    return bool(_names_an_id(column.words) or column.heading.endswith("#")) and not re.match(
        "(number|num|no)_(?!de_|d_|du_)", column.words
    )


def _key(columns: list[Column]) -> Column | None:
    """Names and amounts may differ by chance, so a column must also be called, or look like, an id."""
    unique = [each for each in columns if each.hashes and each.type is str and not _runs_from_one(each)]
    unique = [each for each in unique if not _names_a_code(each.words)]
    called = [each for each in unique if _is_called_id(each)]
    shaped = [each for each in unique[:1] if all(map(_SERIAL_CODE.fullmatch, each.cells))]
    return next(iter(called + shaped), None)


def _read(read: Callable[..., Any], cell: str, how: str | None) -> Any:
    try:
        return read(cell, how)
    except ValueError:
        return None


def _is_mostly(column: Column, readable: list[str]) -> bool:
    stated = sum(count for cell, count in column.cells.items() if cell.lower() not in _NO_VALUE)
    return sum(column.cells[cell] for cell in readable) > _MOSTLY * stated


def _has_serial_days(column: Column) -> bool:
    is_whole = bool(column.cells) and not column.is_sampled
    return is_whole and "date" in column.words.split("_") and all(map(SERIAL_DAY.fullmatch, column.cells))


def _as_date(column: Column) -> list[str]:
    """Types a column of dates, and gives the cells that cannot be read as one."""
    if not _names_a_date(column.words) and (_is_called_id(column) or all(map(str.isdecimal, column.cells))):
        return []
    moments = {cell: _read(values.moment, cell, "dmy") or _read(values.moment, cell, "mdy") for cell in column.cells}
    readable = [cell for cell, moment in moments.items() if moment]
    if not _is_mostly(column, readable):
        return []
    column.type = datetime if any(moments[cell].time() != time.min for cell in readable) else date
    orders = {order for cell in readable if (order := values.order_of(cell))}
    column.reading = orders.pop() if len(orders) == 1 else None
    unread = [cell for cell in column.cells if not _read(values.moment, cell, column.reading)]
    column.is_ambiguous = any(moments[cell] for cell in unread)
    return unread


def _languages(column: Column) -> set[str]:
    """Those that the column's numbers prove, as 1,234.50 proves English."""
    proven = set()
    for cell in column.cells:
        if "." in cell or "," in cell:
            fitting = [each for each in ("en", "fr") if _read(values.amount, cell, each) is not None]
            proven.update(fitting if len(fitting) == 1 else [])
    return proven


def _as_number(column: Column, table_languages: set[str]) -> list[str]:
    """Types a column of numbers, and gives the cells that cannot be read as one."""
    is_money = _names_money(column.words) or "$" in column.heading or any("$" in cell for cell in column.cells)
    if column.has_codes or _names_a_code(column.words) or _is_called_id(column):
        return []
    readable = [cell for cell in column.cells if any(_read(values.amount, cell, x) is not None for x in ("en", "fr"))]
    if not _is_mostly(column, readable):
        return []
    if not is_money and all(map(_INTEGER.fullmatch, readable)):
        column.type = int
        return [cell for cell in column.cells if not _INTEGER.fullmatch(cell)]
    unclear = [cell for cell in readable if _read(values.amount, cell, None) is None]
    if unclear and len(languages := _languages(column) or table_languages) == 1:
        column.reading = next(iter(languages))
    amounts = {cell: _read(values.amount, cell, column.reading) for cell in column.cells}
    column.is_ambiguous = any(amounts[cell] is None for cell in unclear)
    # A Decimal column has two places, and would round a rate or a coordinate.
    has_more_places = any(amount and amount * 100 % 1 for amount in amounts.values() if amount and abs(amount) < 1e16)
    column.type = float if has_more_places or (column.is_ambiguous and not is_money) else Decimal
    return [cell for cell, amount in amounts.items() if amount is None]


def _doubts(column: Column, unread: list[str]) -> list[str]:
    heading, examples = repr(column.heading), ", ".join(f"{cell!r:.40}" for cell in unread[:3])
    kept = f"{column.name} is empty for such cells, and {column.text_name} has the text"
    if column.is_ambiguous:
        is_date = column.type in (date, datetime)
        doubt = "day first or month first" if is_date else "English or French numbers"
        choices = '"dmy" or "mdy"' if is_date else '"en" or "fr"'
        return [
            f"Decide: {heading} is ambiguous, as {examples} could be {doubt}. "
            f"Set {column.name.upper()}_READING to {choices} in the crawler. Until then {kept}."
        ]
    notes = [f"{heading} is read as {column.reading!r}, going by other cells."] if column.reading else []
    if unread:
        notes.append(f"{heading} also holds {examples}: {kept}.")
    elif column.text_name:
        notes.append(f"{heading} was typed from a sample, so {column.text_name} keeps its text.")
    if column.type not in (date, datetime) and column.cells and _names_a_date(column.words):
        notes.append(f"{heading} is not typed as a date, as it holds cells such as {next(iter(column.cells))!r:.40}.")
    return notes
