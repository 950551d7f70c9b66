"""Reads dates and amounts as English and French sources write them, and refuses to guess."""

import re
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Literal

Order = Literal["dmy", "mdy"]
Language = Literal["en", "fr"]

_ENGLISH = "january february march april may june july august september october november december"
_FRENCH = "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre"
_MONTHS = {name: number for names in (_ENGLISH, _FRENCH) for number, name in enumerate(names.split(), 1)}
_WEEKDAY = re.compile(r"^(le )?((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(lun|mar|mercre|jeu|vendre|same)di|dimanche),? ")
_CLOCK = re.compile(r"(?:t|,? (a |at )?)(\d\d? ?(:\d\d|h)[-+:.\d ]*([ap]\.?m\.?|z|utc)?)$")
_TIME = re.compile(
    r"(?P<hour>\d\d?) ?[:h] ?(?P<minute>\d\d)?(?P<second>:\d\d(\.\d+)?)? ?"
    r"((?P<half>[ap])\.?m\.?|(?P<zone>z|utc|[-+]\d\d:?\d\d))?"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_DAY, _MONTH = r"(?P<day>\d\d?)(er|st|nd|rd|th)?", r"(?P<month>[a-z]{3,})\.?"
_WORDED = [re.compile(rf"(le )?{a}[- /]{b},?[- /](?P<year>\d{{4}})") for a, b in ((_DAY, _MONTH), (_MONTH, _DAY))]
_CURRENCY = re.compile(r"\$ ?(cad?|can)\b|(\bcan?|\bc)?\$|cad", re.IGNORECASE)
# Three digits after the point could be French thousands.
_PLAIN_AMOUNT = re.compile(r"[0-9]+(\.[0-9]{1,2})?")
_AMOUNTS = {
    "en": re.compile(r"(\d+|[1-9]\d{0,2}([, ]\d{3})+)(\.(?P<cents>\d+))?"),
    "fr": re.compile(r"(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,(?P<cents>\d+))?"),
}


def folded(text: str) -> str:
    """In lower case, without accents, and with single spaces: for comparing."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())


# A large file names the same days again and again.
@lru_cache(maxsize=20_000)
def day(text: str, order: Order | None = None) -> date:
    """The day that `text` names. A time after it is left out. `order` settles dates such as 01/02/2024."""
    words = text if _YEAR_FIRST.fullmatch(text) else _plain_date(text)
    if match := _YEAR_FIRST.fullmatch(words):
        year, month, number = (int(part) for part in match.groups() if part)
    elif match := _YEAR_LAST.fullmatch(words):
        first, second, year = map(int, match.groups())
        if not (order := order or order_of(text)) and first != second:
            raise ValueError(f"{text!r} could be day first or month first. Write the year first, or state the order")
        month, number = (first, second) if order == "mdy" else (second, first)
    elif match := _WORDED[0].fullmatch(words) or _WORDED[1].fullmatch(words):
        months = {number for name, number in _MONTHS.items() if name.startswith(match["month"])}
        if len(months) != 1:
            raise ValueError(f"{text!r} is not a date: {match['month']!r} names no one English or French month")
        year, month, number = int(match["year"]), months.pop(), int(match["day"])
    else:
        raise ValueError(f"{text!r} is not a date with a four-digit year, such as 2024-01-31 or 31 janvier 2024")
    try:
        return date(year, month, number)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date: {error}") from None


def order_of(text: str) -> Order | None:
    """The order that a date such as 31/01/2024 proves, if it proves one."""
    match = _YEAR_LAST.fullmatch(_plain_date(text))
    return None if not match else "dmy" if int(match[1]) > 12 else "mdy" if int(match[2]) > 12 else None


def maybe_day(text: str | None, order: Order | None = None) -> date | None:
    return day(text, order) if text and text.strip() else None


def moment(text: str, order: Order | None = None) -> datetime:
    """A day with its time and offset, as far as `text` gives them."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        written = _CLOCK.search(folded(text))
    if not written:
        return datetime.combine(day(text, order), time.min)
    if not (clock := _TIME.fullmatch(written[2])):
        raise ValueError(f"{text!r} has no time such as 14:30, 2:30 p.m. or 14 h 30")
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    zone = (clock["zone"] or "").replace("utc", "z").upper()
    try:
        at = time.fromisoformat(f"{hour:02}:{clock['minute'] or '00'}{clock['second'] or ''}{zone}")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a time: {error}") from None
    return datetime.combine(day(text, order), at)


def amount(text: str | float | None, language: Language | None = None) -> Decimal | None:
    """Dollars, as in `$1,234.50` or `1 234,50 $`; None if blank. `language` settles amounts such as 1,234."""
    if not isinstance(text, str):
        return None if text is None else Decimal(str(text))
    if language != "fr" and _PLAIN_AMOUNT.fullmatch(text):
        return Decimal(text)
    written = " ".join(text.replace("−", "-").split())
    if not written:
        return None
    digits = _CURRENCY.sub("", written).strip()
    is_negative = digits.startswith("-") or (digits.startswith("(") and digits.endswith(")"))
    digits = (digits[1:] if digits.startswith("-") else digits[1:-1] if is_negative else digits).strip()
    readings = {
        name: Decimal(re.sub(r"\D", "", match[1]) + (f".{match['cents']}" if match["cents"] else ""))
        for name, pattern in _AMOUNTS.items()
        if language in (None, name) and (match := pattern.fullmatch(digits))
    }
    if not readings:
        raise ValueError(f"{text!r} is not an amount such as $1,234.50 or 1 234,50 $")
    if len(set(readings.values())) > 1 and "$" not in written.partition(digits)[0]:
        raise ValueError(f"{text!r} is {readings['en']} in English and {readings['fr']} in French. State the language")
    value = next(iter(readings.values()))  # Only English puts the sign first.
    return -value if is_negative else value


def _plain_date(text: str) -> str:
    return _CLOCK.sub("", _WEEKDAY.sub("", folded(text)))
