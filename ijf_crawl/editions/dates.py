"""Reads the date, and any time of day, in the name of a file or folder."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time

from ijf_crawl.errors import UsageError
from ijf_crawl.protocol.values import folded

_MONTH_NAMES = (
    "january jan janvier janv|february feb fevrier fev fevr|march mar mars|april apr avril avr|may mai|june jun juin|"
    "july jul juillet juil|august aug aout|september sep sept septembre|october oct octobre|november nov novembre|"
    "december dec decembre"
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split("|"), 1) for name in names.split()}
_YEAR, _GAP, _ORDINAL = r"(?P<year>(?:19|20)\d\d)", r"[-_., ]*", r"(?:st|nd|rd|th|er)?"
_NAMED = rf"(?<![a-z])(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})(?![a-z])"
_TIME = (
    r"(?:(?:t|[-_ ]+(?:at )?|(?<=\d{8}))(?P<hour>\d\d|\d(?=\D))[-_.:h]?(?P<minute>\d\d)"
    r"(?:[-_.:m]?(?P<second>\d\d)(?:\.\d+)?)?[ _]?(?P<half>[ap]m(?![a-z]))?"
    r"(?P<offset>(?:z|utc)(?![a-z])|\+\d\d:?\d\d|-\d\d:\d\d|(?<=\d{6})-\d{4})?)?"
)
_YEAR_LAST = rf"(?P<first>\d\d?)(?P<gap>[-_. ])(?P<other>\d\d?)(?P=gap){_YEAR}"
#: The first spelling that a name has is the one that counts.
_SPELLINGS = [
    re.compile(rf"(?<!\d){spelling}(?!\d)")
    for spelling in (
        rf"{_YEAR}(?P<gap>[-_. ])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?){_TIME}",
        rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d){_TIME}",
        _YEAR_LAST + _TIME,
        rf"(?P<day>\d\d?){_ORDINAL}{_GAP}{_NAMED}{_GAP}{_YEAR}{_TIME}",
        rf"{_NAMED}{_GAP}(?P<day>\d\d?){_ORDINAL}[-_., ]+{_YEAR}{_TIME}",
        rf"{_YEAR}{_GAP}{_NAMED}{_GAP}(?P<day>\d\d?){_TIME}",
        rf"(?P<first>[0-3]\d)(?P<other>[0-3]\d){_YEAR}",
        r"(?P<epoch>1\d{9})",
        rf"{_NAMED}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_NAMED}",
        rf"{_YEAR}[-_.](?P<month>0[1-9]|1[0-2])",
    )
]
_RENAME = "Rename it with the year first, as in 2024-01-31."


def is_day_first(names: Collection[str]) -> bool | None:
    """What names such as 31-01-2024 show of the others in their folder. None if they show nothing, or disagree."""
    pairs = [(int(each["first"]), int(each["other"])) for name in names for each in _found(name) if "first" in each]
    shown = {first > 12 for first, other in pairs if (first > 12) != (other > 12)}
    return shown.pop() if len(shown) == 1 else None


def date_in(name: str, day_first: bool | None = None) -> date:
    """A name with only a month and year is of that month's first day."""
    try:
        dates = {_date(parts, day_first) for parts in _found(name)}
    except ValueError as error:
        raise UsageError(f"The date in its name is not valid: {error}. {_RENAME}") from error
    if len(dates) != 1:
        raise UsageError(f"Its name has {'several dates' if dates else 'no whole date'}. {_RENAME}")
    return dates.pop()


def _found(name: str) -> list[dict[str, str]]:
    for spelling in _SPELLINGS:
        if matches := list(spelling.finditer(folded(name))):
            return [{part: text for part, text in match.groupdict().items() if text} for match in matches]
    return []


def _date(parts: dict[str, str], day_first: bool | None) -> date:
    if "epoch" in parts:
        return datetime.fromtimestamp(int(parts["epoch"]), UTC)
    if "first" in parts:
        first, other = int(parts["first"]), int(parts["other"])
        if max(first, other) > 12 or first == other:
            day_first = first > 12
        if day_first is None:
            raise UsageError(f"The date in its name could be day first or month first. {_RENAME}")
        day, month = (first, other) if day_first else (other, first)
    else:
        day, month = int(parts.get("day", 1)), _MONTHS.get(parts["month"]) or int(parts["month"])
    published = date(int(parts["year"]), month, day)
    if "hour" not in parts:
        return published
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "pm") if "half" in parts else int(parts["hour"])
    offset = parts.get("offset", "").replace("utc", "z").upper()
    clock = time.fromisoformat(f"{hour:02}:{parts['minute']}:{parts.get('second', '00')}{offset}")
    return datetime.combine(published, clock)
