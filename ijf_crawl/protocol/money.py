"""The fields for an amount that a person typed, where one odd cell must neither fail a file nor be guessed at."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import cents, values

FIELDS: dict[str, Any] = {"amount": Decimal, "amount_text": str, "currency": str}

_FOREIGN = re.compile(r"(?<![a-z])(usd|us|eur|gbp|aud|chf|jpy)(?![a-z])", re.IGNORECASE)
_CANADIAN = re.compile(r"[$ ]*(cad?|can|cdn|c|canadian( dollars?)?|dollars?( canadiens?)?)?[$ ]*", re.IGNORECASE)


def fields(text: str, language: Any = None, times: int = 1, currency: str | None = None) -> dict[str, Any]:
    """Only an unclear or foreign amount keeps its text, so that another spelling of the same dollars is no edit.

    `language` settles `1.200`, `times` is for a column in thousands, and `currency` is what another cell says of it.
    """
    foreign = _FOREIGN.search(text)
    figure = _FOREIGN.sub("", text, count=1)
    amount = cents.if_clear(figure) if times == 1 and not language else None
    if times != 1 or language:
        with suppress(ValueError):  # Its text is kept below.
            stated = values.amount(figure, language)
            amount = None if stated is None else cents.if_clear(f"{(stated * times).normalize():f}")
    if foreign:
        currency = foreign[1].upper().ljust(3, "D")
    elif currency and (_CANADIAN.fullmatch(currency) or values.is_blank(currency)):
        currency = None
    return {
        "amount": amount,
        "amount_text": (text or None) if foreign or amount is None else None,
        "currency": currency or None,
    }
