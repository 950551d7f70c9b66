"""Says records, fields, times and amounts as a reader would."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import orjson

from ijf_crawl.display import one_line
from ijf_crawl.exports.export import cell
from ijf_crawl.history.days import STALE_HOURS
from ijf_crawl.kinds import KINDS, ROLES, SUBJECT_FIELDS

_WHO = tuple(role.field or role.name for role in ROLES if role.is_in_headline)
_PAIRS = [(kind.money.payer, kind.money.payees[0]) for kind in KINDS.values() if kind.money and kind.is_headed_by_both]
_LARGE_AMOUNT = re.compile(r"-?[1-9][0-9]{4,20}(\.[0-9]{1,4})?")
_SENTENCE_END = re.compile(r"(?<=\w{4})\. (?=[A-Z])")
_WEB = ("http://", "https://")

CHANGES = {
    "added": "A crawl saw it for the first time.",
    "changed": "It differs from the version before.",
    "missing": "One crawl did not find it listed.",
    "removed": "Two crawls did not find it listed.",
    "restored": "It is listed again.",
}
HEALTH = {
    "ok": "Its last crawl was complete, and no gap is known.",
    "never crawled": "Nothing has been crawled yet.",
    "gaps": "Some days are missing.",
    "stale": f"No crawl has been complete for over {STALE_HOURS} hours.",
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
    for payer, payee in _PAIRS:
        if values.get(payer) and values.get(payee):
            return f"{_shortened(values[payer])} to {_shortened(values[payee])}"
    who, what = (next((values[name] for name in group if values.get(name)), "") for group in (_WHO, SUBJECT_FIELDS))
    parts = [what] if f"{what} ".startswith(f"{who} ") else [who, what]
    return ": ".join(_shortened(part.replace("\n", ", ")) for part in parts if part) or otherwise


def _shortened(text: str, width: int = 110) -> str:
    line = one_line(text, width)
    return f"{line.rpartition(' ')[0]}…" if line.endswith("…") and " " in line[width // 2 :] else line


def title(source: Mapping[str, Any]) -> str:
    """The first sentence of what its crawler says of it."""
    return str(_SENTENCE_END.split(source["description"] or source["source"])[0]).rstrip(".")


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


def readable(fields: Mapping[str, Any] | None) -> dict[str, str]:
    """As `flattened`, for a record's own fields."""
    return {name: grouped(value, name) or "" for name, value in flattened(fields).items()}


def grouped(value: str | None, field: str) -> str | None:
    """An amount has its thousands set apart, so that one more zero is plain to see."""
    is_amount = value and field.rpartition(" ")[2] == "amount" and _LARGE_AMOUNT.fullmatch(value)
    return f"{Decimal(str(value)):,}" if is_amount else value


def as_row(text: str | None) -> dict[str, str] | None:
    """The cells of a row, which is stored as JSON. None for any other text."""
    try:
        return flattened(orjson.loads(text)) if text and text.startswith("{") else None
    except orjson.JSONDecodeError:
        return None


def label(name: str) -> str:
    return capital(name.replace("_", " ").strip())


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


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
