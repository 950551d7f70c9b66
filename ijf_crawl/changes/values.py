"""Compares values, and not their spellings: `80.00` is `80`, and `O’Brien` is `O'Brien`."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import ftfy
import orjson

from ijf_crawl.protocol.tables import PLACE

_STRAIGHT = str.maketrans("‘’‚‛`´“”„«»‐‑‒–—−", "''''''\"\"\"\"\"------")
# The last is what remains of a no-break space that was misread and then trimmed.
_UNSEEN = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff]|Â(?!\S)")
#: UTF-8 that was read as Windows-1252 has one of these.
_MISREAD = re.compile("[ÂÃÅâï]")
_NUMBER = re.compile(r"\$?(-?)\$?(\d{1,3}(?:,\d{3})+|\d*)(?:\.(\d*)|,(\d\d?))?\$?", re.ASCII)
#: A spreadsheet stores 15% as 0.15, and saves either.
_PERCENT = re.compile(r"-?\d{1,9}(\.\d{1,18}|,\d\d?)?%", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T?(\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d(?::?\d\d)?)?)", re.ASCII)
_LONGEST_REMEMBERED = 500


def canonical(value: Any) -> str:
    """The same text for every spelling of a value. It is empty for None, and for an empty list."""
    if isinstance(value, str):
        return _remembered(value) if len(value) <= _LONGEST_REMEMBERED else _of_text(value)
    if isinstance(value, dict):
        return _joined("{}", (f"{name}:{text}" for name, item in value.items() if (text := canonical(item))))
    if isinstance(value, list):
        return _joined("[]", filter(None, map(canonical, value)))
    return "" if value is None else _remembered(orjson.dumps(value).decode())


def is_same(one: Any, other: Any) -> bool:
    return bool(one == other or canonical(one) == canonical(other))


def repaired(text: str) -> str:
    """With its encoding repaired, and its quotes and dashes straight."""
    if text.isascii() and text.isprintable():
        return text
    text = ftfy.fix_encoding(text) if _MISREAD.search(text) else text
    return unicodedata.normalize("NFKC", _UNSEEN.sub("", text).translate(_STRAIGHT))


def cells(value: Any, column: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value in JSON, with the keys that lead to it. The items of a list share their columns."""
    if isinstance(value, dict):
        for name, item in value.items():
            if name != PLACE:
                yield from cells(item, f"{column}/{name}")
    elif isinstance(value, list):
        for item in value:
            yield from cells(item, column)
    else:
        yield column, value


def as_json(text: str | None) -> Any:
    """None unless the text is a JSON object or list, as a row of a file is."""
    try:
        return orjson.loads(text) if text and text[0] in "{[" else None
    except orjson.JSONDecodeError:
        return None  # It only began as JSON does.


def _joined(brackets: str, items: Iterator[str]) -> str:
    inner = "\n".join(sorted(items))
    return inner and f"{brackets[0]}{inner}{brackets[1]}"


def _of_text(text: str) -> str:
    text = "".join(repaired(text).split())
    if _PERCENT.fullmatch(text):
        text = f"{Decimal(text[:-1].replace(',', '.')).scaleb(-2):f}"
    if (number := _NUMBER.fullmatch(text)) and (number[2] or number[3]):
        whole, decimals = number[2].replace(",", "").lstrip("0"), (number[3] or number[4] or "").rstrip("0")
        return f"{number[1] if whole or decimals else ''}{whole or 0}.{decimals}".removesuffix(".")
    if moment := _MOMENT.fullmatch(text):
        try:
            parsed = datetime.fromisoformat(f"{moment[1]}T{moment[2]}")
            return (parsed.astimezone(UTC) if parsed.tzinfo else parsed).isoformat().removesuffix("T00:00:00")
        except (ValueError, OverflowError):
            return text  # No such moment exists, so only its spelling can be compared.
    return text


_remembered = lru_cache(maxsize=20_000)(_of_text)
