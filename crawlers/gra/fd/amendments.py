"""Decides which of the rows under one reference number state a grant's present value."""

import re
from collections import defaultdict
from typing import Any

from ijf_crawl.names.keys import name_key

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
            return [grant for part in _parts(agreements, originals, name) for grant in _grants(part)]
    own, others = agreements[:1], list[Agreement]()
    for each in agreements[1:]:
        (others if all(_are_unrelated(each, earlier) for earlier in own) else own).append(each)
    return [own, *_grants(others)] if others else [own]


def _parts(agreements: list[Agreement], originals: list[Agreement], name: str) -> list[list[Agreement]]:
    """By that column. Where an amendment has changed it, the agreement number may still lead to the first row."""
    first_keys, by_number = {_key(each[name]) for each in originals}, defaultdict[str, set[str]](set)
    for each in originals:
        by_number[_key(each["agreement_number"])].add(_key(each[name]))
    parts = defaultdict(list)
    for each in agreements:
        key, number = _key(each[name]), _key(each["agreement_number"])
        if key not in first_keys and number and len(by_number[number]) == 1:
            [key] = by_number[number]
        parts[key].append(each)
    return list(parts.values())


def _are_unrelated(one: Agreement, other: Agreement) -> bool:
    """The file may lack a grant's first rows. Another recipient with another number is then no renaming."""
    if _key(one["recipient"]) == _key(other["recipient"]):
        return False
    # A business number may be followed by that of an account, as in 123456789RR0001.
    for name, length in (("agreement_number", None), ("business_number", 9)):
        if all(numbers := {_key(each[name])[:length].lstrip("0") for each in (one, other)}):
            return len(numbers) > 1
    return False


def _key(value: object) -> str:
    return name_key(str(value or "")).replace(" ", "")


def _number(agreement: Agreement) -> int:
    digits = re.search(r"\d+", agreement["amendment"] or "")
    return int(digits[0]) if digits else 0
