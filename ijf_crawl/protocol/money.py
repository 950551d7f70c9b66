"""The fields for an amount that a person typed, where one odd cell must neither fail a file nor be guessed at."""

import re
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import cents

FIELDS: dict[str, Any] = {"amount": Decimal, "amount_text": str, "currency": str}

_FOREIGN = re.compile(r"(?<![a-z])(usd|us|eur|gbp|aud|chf|jpy)(?![a-z])", re.IGNORECASE)


def fields(text: str) -> dict[str, Any]:
    """Only an unclear or foreign amount keeps its text, so that another spelling of the same dollars is no edit."""
    foreign = _FOREIGN.search(text)
    amount = cents.if_clear(_FOREIGN.sub("", text, count=1))
    return {
        "amount": amount,
        "amount_text": (text or None) if foreign or amount is None else None,
        "currency": foreign[1].upper().ljust(3, "D") if foreign else None,
    }
