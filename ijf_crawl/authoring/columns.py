"""What a column's heading and cells show: whether it is an id or money, and its type."""

import re
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from ijf_crawl.protocol import meanings, values
from ijf_crawl.protocol.tables.table import SERIAL_DAY

#: A column's type is judged on this many of its distinct values.
MAX_DISTINCT = 10_000
#: A column is typed if more than this share of its values can be read.
_MOSTLY = 0.6


def names(pattern: str) -> Callable[[str], Any]:
    """Finds one of these as a whole word in `Column.words`."""
    return re.compile(f"(^|_)({pattern})(_|$)").search


_FILED = "file|dossier|contract|contrat|permit|permis|case|licence|license|po|invoice|facture|tender|grant|application"
# In `No Tax`, `Key Contact` and `Reference Price`, the word names no id.
_names_an_id = names(
    "id|uid|uuid|guid|identifier|identifiant|numero|(?<=_)(number|num)(?!_of_)"
    "|(key|ref|reference|code|no|nbr|number|num)(_en|_fr)?$|(no|num|ref|reference|code)_(de|d|du)"
    f"|(no|num|ref|code)_({_FILED})$"
)
names_a_code = names("zip|zipcode|postal|postcode|fax|naics|unspsc|sku|isbn")
_names_money = names(
    "amount|montant|value|valeur|price|prix|cost|cout|award|salary|salaire|paid|fees?|budget|benefits|avantages"
)
_names_a_count = names("number_of|no_of|nombre|nb|count|qty|quantity|quantite|population|staff|employees|votes")
_names_a_date = names("date|day|jour")
#: With one of these, a number that repeats may be an id: each year's, each office's, or each line's.
_names_a_part = names("year|annee|exercice|period|quarter|line|ligne|item|lot|amendment|version|org|dept|ward|region")
INTEGER = re.compile(r"-?[0-9]{1,15}")
_WHOLE = re.compile(r"-?([0-9]{1,15}|[1-9][0-9]{0,2}(?P<gap>[,\s])[0-9]{3}((?P=gap)[0-9]{3}){0,3})")
_CODE_DIGITS = re.compile(r"0[0-9][0-9 -]*|[0-9]{16,}")
_SERIAL_CODE = re.compile(r"[A-Za-z]+[-/_]?[0-9][\w/-]*|[0-9]+[-/][A-Za-z][\w/-]*")


@dataclass(eq=False)
class Column:
    heading: str
    #: What a row of units says of it.
    unit: str = ""
    name: str = ""
    type: Any = str
    #: The order of its dates or the language of its numbers, where the cells need one.
    reading: str | None = None
    #: Some cells may not be readable as `type`, so their text is kept in the field of this name.
    text_name: str | None = None
    is_ambiguous: bool = False
    is_optional: bool = False
    times: int = 1
    cells: Counter[str] = field(default_factory=Counter)
    #: The rows in which it is not blank.
    filled: int = 0
    is_sampled: bool = False
    has_codes: bool = False
    #: Whether each cell is one more than that above it, from the top of each sheet.
    counts_up: bool = True
    #: The hash of each cell, and 0 for a blank one, for as long as it may be an id or a part of one.
    hashes: "array[int] | None" = field(default_factory=lambda: array("q"))

    @cached_property
    def words(self) -> str:
        return "_".join(meanings.words(self.heading))

    @cached_property
    def _bare_words(self) -> str:
        return "_".join(meanings.words(re.sub(r"\(.*?\)", "", self.heading)))

    @cached_property
    def is_called_id(self) -> bool:
        is_counting = re.match("(number|num|no)_of_", self.words)
        return bool(_names_an_id(self._bare_words) or self.heading.endswith("#")) and not is_counting

    @cached_property
    def is_called_file(self) -> bool:
        """As `File` or `Contract` is, which may hold a number or a title."""
        return bool(re.fullmatch(_FILED, self._bare_words))

    @cached_property
    def is_called_part(self) -> bool:
        return bool(_names_a_part(self.words))

    @cached_property
    def _may_be_id(self) -> bool:
        return self.is_called_id or self.is_called_file or self.is_called_part

    @property
    def holds_ids(self) -> bool:
        if self.is_called_file:
            return self.is_mostly([cell for cell in self.cells if re.fullmatch(r"[\w./-]*\d[\w./-]*", cell)])
        return self.is_called_id

    @property
    def holds_serial_codes(self) -> bool:
        return self.is_mostly([cell for cell in self.cells if _SERIAL_CODE.fullmatch(cell)])

    def is_mostly(self, some: list[str]) -> bool:
        stated = sum(count for cell, count in self.cells.items() if not values.is_blank(cell))
        return sum(self.cells[cell] for cell in some) > _MOSTLY * stated

    def add(self, cell: str, position: int) -> None:
        self.counts_up = self.counts_up and cell in (str(position), str(position - 1))
        self.filled += not (is_blank := values.is_blank(cell))
        if self.hashes is not None:
            self.hashes.append(0 if is_blank else hash(cell))
            # Keeping every column's hashes would take much memory.
            if len(self.hashes) == MAX_DISTINCT and not (self._may_be_id or self.holds_serial_codes):
                self.hashes = None
        self.has_codes = self.has_codes or bool(_CODE_DIGITS.fullmatch(cell))
        if len(self.cells) >= MAX_DISTINCT and cell and cell not in self.cells:
            self.is_sampled = True
        elif cell:
            self.cells[cell] += 1


def _read(read: Callable[..., Any], cell: str, how: str | None) -> Any:
    try:
        return read(cell, how)
    except ValueError:
        return None


def has_serial_days(column: Column) -> bool:
    is_whole = bool(column.cells) and not column.is_sampled
    return is_whole and "date" in column.words.split("_") and all(map(SERIAL_DAY.fullmatch, column.cells))


def as_date(column: Column) -> list[str]:
    """Types a column of dates, and gives the cells that cannot be read as one."""
    if not _names_a_date(column.words) and (column.is_called_id or all(map(str.isdecimal, column.cells))):
        return []
    moments = {cell: _read(values.moment, cell, "dmy") or _read(values.moment, cell, "mdy") for cell in column.cells}
    readable = [cell for cell, moment in moments.items() if moment]
    if not column.is_mostly(readable):
        return []
    column.type = datetime if any(moments[cell].time() != time.min for cell in readable) else date
    orders = {order for cell in readable if (order := values.order_of(cell))}
    column.reading = orders.pop() if len(orders) == 1 else None
    unread = [cell for cell in column.cells if not _read(values.moment, cell, column.reading)]
    column.is_ambiguous = any(moments[cell] for cell in unread)
    return unread


def languages(column: Column) -> set[str]:
    """Those that the column's numbers prove, as 1,234.50 proves English."""
    proven = set()
    for cell in column.cells:
        if "." in cell or "," in cell:
            fitting = [each for each in ("en", "fr") if _read(values.amount, cell, each) is not None]
            proven.update(fitting if len(fitting) == 1 else [])
    return proven


def amounts_in(column: Column) -> list[str]:
    return [cell for cell in column.cells if any(_read(values.amount, cell, x) is not None for x in ("en", "fr"))]


def as_number(column: Column, table_languages: set[str], is_money: bool = False) -> list[str]:
    """Types a column of numbers, and gives the cells that cannot be read as one."""
    if not is_money and (column.has_codes or names_a_code(column.words) or column.holds_ids):
        return []
    if not column.is_mostly(readable := amounts_in(column)) and not is_money:
        return []
    is_money = is_money or _names_money(column.words) or any("$" in each for each in (column.heading, *column.cells))
    proven = languages(column) or table_languages
    if not is_money and _holds_counts(column, readable, proven):
        column.type = int
        return [cell for cell in column.cells if not _WHOLE.fullmatch(cell)]
    unclear = [cell for cell in readable if _read(values.amount, cell, None) is None]
    if unclear and len(proven) == 1:
        column.reading = next(iter(proven))
    amounts = {cell: _read(values.amount, cell, column.reading) for cell in column.cells}
    column.is_ambiguous = any(amounts[cell] is None for cell in unclear)
    # A Decimal column has two places, and would round a rate or a coordinate.
    has_more_places = any(amount and amount * 100 % 1 for amount in amounts.values() if amount and abs(amount) < 1e16)
    column.type = float if has_more_places or (column.is_ambiguous and not is_money) else Decimal
    return [cell for cell, amount in amounts.items() if amount is None]


def _holds_counts(column: Column, readable: list[str], proven: set[str]) -> bool:
    """In French, `1,500` is one and a half. A column of such numbers would hardly have whole ones without places."""
    if not all(map(_WHOLE.fullmatch, readable)):
        return False
    if not any(cell.count(",") == 1 for cell in readable) or _names_a_count(column.words) or proven == {"en"}:
        return True
    return not proven and any(INTEGER.fullmatch(cell) and int(cell) for cell in readable)


def doubts(column: Column, unread: list[str]) -> list[str]:
    heading, examples = repr(column.heading), ", ".join(f"{cell!r:.40}" for cell in unread[:3])
    kept = f"{column.name} is empty for such cells, and {column.text_name} has the text"
    if column.is_ambiguous:
        is_date = column.type in (date, datetime)
        doubt = "day first or month first" if is_date else "English or French numbers"
        choices = '"dmy" or "mdy"' if is_date else '"en" or "fr"'
        return [
            f"Decide: {heading} is ambiguous, as {examples} could be {doubt}. "
            f"Set its reading to {choices} in the crawler. Until then {kept}."
        ]
    notes = [f"{heading} is read as {column.reading!r}, going by other cells."] if column.reading else []
    if unread:
        notes.append(f"{heading} also holds {examples}: {kept}.")
    elif column.text_name:
        notes.append(f"{heading} was typed from a sample, so {column.text_name} keeps its text.")
    if column.type not in (date, datetime) and column.cells and _names_a_date(column.words):
        notes.append(f"{heading} is not typed as a date, as it holds cells such as {next(iter(column.cells))!r:.40}.")
    return notes
