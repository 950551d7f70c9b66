"""Decides which of the rows under one reference number state a grant's present value."""

import re
from collections import defaultdict
from typing import Any

from ijf_crawl.protocol import values

Agreement = dict[str, Any]


def marked(agreements: list[Agreement]) -> list[Agreement]:
    """In the order of their amendments, with `not_summed` on each that must not be counted."""
    agreements = sorted(agreements, key=lambda each: (_number(each), str(each)))
    for grant in _grants(agreements):
        latest = grant[-1]
        is_disputed = len({each["amount"] for each in grant if _number(each) == _number(latest)}) > 1
        for each in grant:
            if _number(each) < _number(latest):
                each["not_summed"] = "restated"
            elif is_disputed:
                each["not_summed"] = "rows disagree"
            elif each is not latest:
                each["not_summed"] = "copy"
            elif (each["amount"] or 0) < 0:
                each["not_summed"] = "negative"  # It is a change, and not the whole value.
    return agreements


def _grants(agreements: list[Agreement]) -> list[list[Agreement]]:
    """An amendment may rename a recipient, so a column parts grants only if it parts their first rows."""
    originals = [each for each in agreements if _number(each) == _number(agreements[0])]
    for name in ("recipient", "agreement_number", "starts") if len(originals) > 1 else ():
        if len({_key(each[name]) for each in originals}) > 1:
            parts: defaultdict[str, list[Agreement]] = defaultdict(list)
            for each in agreements:
                parts[_key(each[name])].append(each)
            return [grant for part in parts.values() for grant in _grants(part)]
    return [agreements]


def _key(value: object) -> str:
    return re.sub(r"\W", "", values.folded(str(value)))


def _number(agreement: Agreement) -> int:
    digits = re.search(r"\d+", agreement["amendment"] or "")
    return int(digits[0]) if digits else 0
