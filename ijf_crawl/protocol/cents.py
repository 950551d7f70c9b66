"""Spells each amount one way, so that a file which was saved again gives the same ids and fields."""

import re
from decimal import Decimal
from functools import lru_cache

from ijf_crawl.protocol import unread, values

# Programs save 1234.56 as 1234.5600000000002.
_BINARY_NOISE = Decimal("0.000001")
_NO_AMOUNT = re.compile(r"\W*(none|null|nil|n\W?a|s\W?o)?\W*", re.IGNORECASE)


def amount(cell: str) -> Decimal | None:
    """Dollars to two places. None if the cell is blank or `N/A`, and with a warning if it is no clear amount."""
    if (found := if_clear(cell)) is None and cell and not _NO_AMOUNT.fullmatch(str(cell)):
        unread.note_cell(cell, f"{cell!r:.100} is no clear amount of dollars and cents")
    return found


# A large file names the same amounts again and again.
@lru_cache(maxsize=20_000, typed=True)
def if_clear(cell: str) -> Decimal | None:
    """As `amount`, with no warning."""
    found = _read(cell, None)
    if found is None and _may_be_thousands(_read(cell, "fr")):
        found = _read(cell, "en")  # Dollars have no three decimals, so 1,200 is English.
    if found is None or _may_be_thousands(found):
        return None
    two = Decimal(f"{found:.2f}")
    return two if abs(two - found) < _BINARY_NOISE else None


def count(cell: str) -> int | None:
    """A whole number, also as `1,200` or `12.0`. None if it is blank, and with a warning if it is anything else."""
    if (found := if_clear(cell)) is not None and found == int(found):
        return int(found)
    if not _NO_AMOUNT.fullmatch(cell):
        unread.note_cell(cell, f"{cell!r:.100} is no whole number")
    return None


def text(cell: str) -> str:
    """As in `1234.50`, or as written if it is unclear."""
    return cell if (found := if_clear(cell)) is None else str(found)


def _read(cell: str, language: values.Language | None) -> Decimal | None:
    try:
        return values.amount(cell, language)
    except ValueError:
        return None


def _may_be_thousands(number: Decimal | None) -> bool:
    return number is not None and number.as_tuple().exponent == -3 and 1 <= abs(number) < 1000
