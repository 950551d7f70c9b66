"""Writes a cell's value as a person sees it, but rounds no digit away and spells plain numbers and dates one way."""

import operator
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from ijf_crawl.protocol.tables.model import Shown, trimmed

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<test>[<>=]{1,2}) *(?P<bound>-?\d+\.?\d*)\]|\[[^\]]*\]|[_*]."
    r"|(?P<code>general|e[-+]|[0#?.,%;/@ymdhs])|(?P<sign>.)",
    re.IGNORECASE | re.DOTALL,
)
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    **{"<": operator.lt, "<=": operator.le, "=": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "<>": operator.ne},
}
#: What only marks a number as Canadian dollars, or as negative.
_PLAIN_MARKS = re.compile(r"(CAD?|CAN|CDN|C(?=\$)|[$()\s+−–—-])*")
_DIGITS = ("0", "#", "?")
#: The built-in formats that are not plain.
PERCENT_FORMATS = {9: "0%", 10: "0.00%"}


def text(value: Any, number_format: str | None = None) -> str:
    if isinstance(value, str):
        return trimmed(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | int):
        # Excel shows fifteen digits. Those beyond are the noise of binary fractions.
        plain = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
        return _formatted(plain, number_format) if number_format and is_telling(number_format) else plain
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return Shown.of(f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}", str(value))
    return "" if value is None else str(value)


def format_like(sample: str) -> str | None:
    """A format that gives this text of a number, for a file that stores the text and has formats of its own kind."""
    if not (found := re.fullmatch(r"(\D*)(\d(?:.*\d)?)?(\D*)", sample)) or re.search(r"\d[eE][-+]?\d|\d/\d", sample):
        return None
    before, after = (re.sub("(.)", r"\\\1", each).replace("\\%", "%") for each in (found[1], found[3]))
    digits = found[2] or ""
    if number := re.fullmatch(r"([1-9]\d{0,2}(?:[,\s]\d{3})+|\d+)(?:[.,](\d+))?", digits):
        whole = "#,##0" if not number[1].isdigit() else "0" * len(number[1]) if number[1][0] == "0" else "0"
        digits = whole + ("." + "0" * len(number[2]) if number[2] else "")
    else:
        digits = "".join("0" if each.isdigit() else "\\" + each for each in digits)
    return ";".join([before + digits + after] * 2)


class _Section(NamedTuple):
    """One of the parts, between semicolons, that a format has for positive numbers, negative ones and zero."""

    condition: tuple[str, Decimal] | None
    before: str
    #: Each is a digit's place, or text that stands between two, with a backslash before it.
    whole: list[str]
    decimals: int
    after: str
    is_grouped: bool
    is_percent: bool
    #: It says more than the plain number does.
    is_telling: bool


@lru_cache(maxsize=4096)
def is_telling(number_format: str) -> bool:
    return any(section.is_telling for section in _sections(number_format))


def _formatted(plain: str, number_format: str) -> str:
    number = Decimal(plain)
    if not number.is_finite() or not (section := _section_for(number, _sections(number_format))).is_telling:
        return plain
    if not section.whole:
        return Shown.of(trimmed(section.before), plain)
    whole, _, decimals = f"{abs(number).scaleb(2 * section.is_percent):f}".partition(".")
    digits, places = list(whole.lstrip("0")), list[str]()
    for each in reversed(section.whole):
        places.append(each[1:] if each not in _DIGITS else digits.pop() if digits else "0" * (each == "0"))
    whole = "".join([*digits, *reversed(places)])
    if section.is_grouped:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    decimals = decimals.rstrip("0").ljust(section.decimals, "0")
    # A format may mark a negative number by its colour alone.
    sign = "-" if number < 0 and not re.search(r"[-−(]\W*$", section.before) and section.after[:1] != "-" else ""
    return Shown.of(
        trimmed(f"{sign}{section.before}{whole or 0}{'.' * bool(decimals)}{decimals}{section.after}"), plain
    )


def _section_for(number: Decimal, sections: list[_Section]) -> _Section:
    if any(section.condition for section in sections):
        fitting = (each for each in sections if not each.condition or _holds(number, *each.condition))
        return next(fitting, sections[-1])
    index = 1 if number < 0 else 2 if number == 0 else 0
    return sections[index if index < len(sections) else 0]


def _holds(number: Decimal, test: str, bound: Decimal) -> bool:
    return test in _TESTS and _TESTS[test](number, bound)


@lru_cache(maxsize=4096)
def _sections(number_format: str) -> list[_Section]:
    parts: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(number_format):
        if token["code"] == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    # The section with an @ is for cells of text.
    return [_section(part) for part in parts[:3] if part is parts[0] or all(each["code"] != "@" for each in part)]


def _section(tokens: list[re.Match[str]]) -> _Section:
    condition = next(((each["test"], Decimal(each["bound"])) for each in tokens if each["test"]), None)
    parts = [
        token["code"].lower().replace("general", "0") if token["code"] else "\\" + literal
        for token in tokens
        if (literal := token["code"] or token["quoted"] or token["escaped"] or token["currency"] or token["sign"])
    ]
    places = [index for index, part in enumerate(parts) if part in _DIGITS]
    first, end = (places[0], places[-1] + 1) if places else (len(parts), len(parts))
    point = parts.index(".") if "." in parts[:end] and places else end
    before, after = (
        "".join(part.removeprefix("\\") for part in side if part != ",")
        for side in (parts[: min(first, point)], parts[end:])
    )
    whole = [part for part in parts[first:point] if part != ","] or ["0"] * bool(places)
    # An exponent, a fraction, a date that is out of range, or thousands that a last comma cuts off.
    is_other = "," in parts[end:] or any(part[0] in "e/@ymdhs" for part in parts)
    if places:
        has_marks = not _PLAIN_MARKS.fullmatch(before + after) or any(part[1:].strip() for part in whole)
        is_telling = has_marks or whole.count("0") > 1
    else:
        is_telling = any(map(str.isalpha, before)) and not _PLAIN_MARKS.fullmatch(before)
    decimals, is_grouped = parts[point:].count("0"), "," in parts[first:point]
    return _Section(condition, before, whole, decimals, after, is_grouped, "%" in parts, is_telling and not is_other)
