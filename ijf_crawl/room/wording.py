"""Says records, fields, times and amounts as a reader would."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ijf_crawl.display import one_line
from ijf_crawl.warehouse.export import cell

#: A record's heading is the first that it has of each group.
_WHO = ("name", "supplier", "client", "donor", "contributor", "recipient", "traveller", "member", "lobbyist", "buyer")
_WHAT = ("title", "subject", "subjects", "purpose", "program", "precis", "description", "category", "election")
_WEB = ("http://", "https://")

CHANGES = {
    "added": "A crawl saw it for the first time.",
    "changed": "It differs from the version before.",
    "missing": "One crawl did not find it listed. A second has yet to agree.",
    "removed": "Two crawls did not find it listed.",
    "restored": "It is listed again.",
}
HEALTH = {
    "ok": "Its last crawl was complete, and no day is missing.",
    "never crawled": "Nothing has been crawled yet.",
    "gaps": "Some days are missing.",
    "stale": "No crawl has been complete for over two days.",
    "stopped": "Its last crawl was stopped before the end.",
    "incomplete": "Its last crawl did not get everything.",
    "failed": "Its last crawl failed.",
    "blocked": "The site refused its last crawl.",
    "damaged": "Some of its stored files are damaged.",
    "broken": "Its crawler does not load.",
}
NOT_SUMMED = {
    "restated": "a later entry restates it",
    "copy": "it repeats another entry",
    "notice": "a notice, not an award",
    "standing offer": "a standing offer, not a purchase",
    "removed": "the record was removed",
    "missing": "the record is missing",
    "other currency": "not in Canadian dollars",
    "no amount": "not a single figure",
}


def headline(fields: Mapping[str, Any] | None, otherwise: str) -> str:
    values = flattened(fields)
    parts = [next((values[name] for name in group if values.get(name)), "") for group in (_WHO, _WHAT)]
    return ": ".join(one_line(part.replace("\n", ", "), 110) for part in dict.fromkeys(parts) if part) or otherwise


def flattened(fields: Mapping[str, Any] | None) -> dict[str, str]:
    """A line for each value at any depth, named as `awards › 1 › supplier`. A list of plain values is one."""
    return dict(_leaves("", dict(fields))) if fields else {}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        yield name, "\n".join(map(_plain, value))
    elif isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(f"{name} › {key}" if name else str(key), each)
    else:
        yield name, _plain(value)


def _plain(value: Any) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else cell(value)


def label(name: str) -> str:
    spaced = name.replace("_", " ").strip()
    return spaced[:1].upper() + spaced[1:]


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when:%H:%M}\xa0UTC"


def dollars(amount: Decimal) -> str:
    return f"{'−' * (amount < 0)}${abs(amount):,.2f}"


def size(count: int) -> str:
    for unit, bytes_in in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= bytes_in:
            return f"{count / bytes_in:.1f}\xa0{unit}"
    return f"{count}\xa0bytes"


def is_web_address(text: str | None) -> bool:
    return bool(text and text.lower().startswith(_WEB) and not any(map(str.isspace, text)))
