"""Spells each amount one way, so that a file which was saved again gives the same ids and fields."""

from decimal import Decimal
from functools import lru_cache

from ijf_crawl.protocol import values


# A large file names the same amounts again and again.
@lru_cache(maxsize=20_000)
def amount(cell: str) -> Decimal | None:
    """Dollars to two places. None if the cell is blank, is no amount, or has a fraction of a cent."""
    for language in ("en", "fr"):
        try:
            found = values.amount(cell, language)
        except ValueError:
            continue
        # Read as English, 1.200 has three decimals, and it could be French thousands.
        if found is not None and len(f"{found:f}".partition(".")[2]) != 3 and (two := Decimal(f"{found:.2f}")) == found:
            return two
        return None
    return None


def text(cell: str) -> str:
    """As in `1234.50`, or as written if it is unclear."""
    return cell if (found := amount(cell)) is None else str(found)
