"""Reads a column of amounts that people typed, where one odd cell must neither fail a file nor be guessed at."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import values

FIELDS: dict[str, Any] = {"amount": Decimal, "amount_text": str, "currency": str}

_FOREIGN = re.compile(r"(?<![a-z])(usd|us|eur|gbp|aud|chf|jpy)(?![a-z])", re.IGNORECASE)
# No sum of money has three decimals, so these may be thousands.
_POINT_OR_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}\.\d{3}\W*")
_CENT = Decimal("0.01")


def fields(text: str, language: values.Language = "en") -> dict[str, Any]:
    """`FIELDS` for one cell. `language` settles amounts such as 1,234.

    Only an unclear or foreign amount keeps its text, so that another spelling of the same dollars is no edit.
    """
    foreign = _FOREIGN.search(text)
    amount = _amount(_FOREIGN.sub("", text, count=1), language)
    return {
        "amount": amount,
        "amount_text": (text or None) if foreign or amount is None else None,
        "currency": foreign[1].upper().ljust(3, "D") if foreign else None,
    }


def _amount(text: str, language: values.Language) -> Decimal | None:
    if language == "en" and _POINT_OR_THOUSANDS.fullmatch(text):
        return None
    for reading in (language, None):
        with suppress(ValueError, ArithmeticError):
            amount = values.amount(text, reading)
            return None if amount is None else amount.quantize(_CENT)
    return None
