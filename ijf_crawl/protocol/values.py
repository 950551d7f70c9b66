"""Reads dates and amounts as English and French sources write them, and refuses to guess."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

Order = Literal["dmy", "mdy"]
Language = Literal["en", "fr"]

_ENGLISH = "january february march april may june july august september october november december"
_FRENCH = "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre"
_MONTHS = {name: number for names in (_ENGLISH, _FRENCH) for number, name in enumerate(names.split(), 1)}
_WEEKDAY = re.compile(
    r"^(le |on )?((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|(lun|mer(cre)?|jeu|ven(dre)?|same?)(di)?"
    r"|mardi|dim(anche)?|mar(?=\.?,? \d+(er)? [a-z]))\.?,? "
)
#: Canada's zones: their English and French initials, their standard offset in hours, and a place that keeps them.
_REGIONS = [
    ("n", "t", -3.5, "St_Johns"),
    ("a", "a", -4, "Halifax"),
    ("e", "e", -5, "Toronto"),
    ("c", "c", -6, "Winnipeg"),
    ("m", "r", -7, "Edmonton"),
    ("p", "p", -8, "Vancouver"),
]
_HOURS_BY_ZONE = {"z": 0.0, "utc": 0.0, "gmt": 0.0} | {
    name: hours + summer
    for en, fr, hours, _ in _REGIONS
    for name, summer in ((f"{en}st", 0), (f"hn{fr}", 0), (f"{en}dt", 1), (f"ha{fr}", 1))
}
_PLACE_BY_ZONE = {name: f"America/{place}" for en, fr, _, place in _REGIONS for name in (f"{en}t", f"h{fr}")}
_ZONE = "|".join([*_HOURS_BY_ZONE, *_PLACE_BY_ZONE])
_CLOCK = re.compile(
    rf"(?:(?<=\d)t|,? (a |at |@ |- )?)((\d\d? ?(:\d\d|h|(?=[ap]\.? ?m))[-+:.,\d ]*([ap]\.? ?m\.?)?|noon|midi)"
    rf"( ?\(?({_ZONE})\)?)?( ?[-+]\d[\d:]*)?)$"
)
_TIME = re.compile(
    r"(?P<hour>\d\d?) ?([:h] ?(?P<minute>\d\d)?(?P<second>:\d\d([.,]\d+)?)?)? ?((?P<half>[ap])\.? ?m\.?)? ?"
    rf"(\(?(?P<zone>{_ZONE})\)?|(utc|gmt)?(?P<offset>[-+]\d\d(:?\d\d)?))?"
)
# `fromisoformat` alone would take any character for the T, and so an offset for a time.
_ISO = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d)([T ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)?(Z|[-+]\d\d(:?\d\d)?)?)?")
_XML_DAY = re.compile(r"^(\d{4}-\d\d-\d\d)(z|[-+](0\d|1[0-4]):\d\d)$")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)( ?er|st|nd|rd|th)?", r"(?P<month>[a-z]{3,})\.?", r"(?P<year>\d{4})"
_WORDED = [
    re.compile(rf"(le |the )?{_DAY}( day of | of |[- /])?{_MONTH},?[- /]?{_YEAR}"),
    re.compile(rf"(le )?{_MONTH}[- /]{_DAY}(,|,?[- /]){_YEAR}"),
    re.compile(rf"{_YEAR}[- /]{_MONTH}[- /]{_DAY}"),
]
_SCALES = {"thousand": 3, "mille": 3, "million": 6, "billion": 9, "milliard": 9}
# A currency sign stands only at an end. Between digits, it begins another amount.
_MONEY = re.compile(
    r"(?P<before>[-+( ]*((cad?|can|cdn|c)? ?\$( ?cad?)?|cad)?[-+( ]*)(?P<digits>[\d.,]([\d., ]*\d)?)"
    rf"( (?P<scale>{'|'.join(_SCALES)})s?( de)?)?(?P<after>[) ]*(\$|dollars?)? ?(cad?|can|cdn)?\)?-?)"
)
_GAP_BETWEEN_NUMBERS = re.compile(r"\d(\s{2,}|[\t\n\r\v\f\u2028\u2029])\d")
# Three digits after the point could be French thousands.
_PLAIN_AMOUNT = re.compile(r"[0-9]+(\.[0-9]{1,2})?")
_AMOUNTS = {
    "en": re.compile(r"(\d*|[1-9]\d{0,2}(?P<gap>[, ])\d{3}((?P=gap)\d{3})*)(\.(?P<cents>\d+))?"),
    "fr": re.compile(r"(\d+|[1-9]\d{0,2}(?P<gap>[. ])\d{3}((?P=gap)\d{3})*)(,(?P<cents>\d+))?"),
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
    elif match := next(filter(None, (pattern.fullmatch(words) for pattern in _WORDED)), None):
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
    if _ISO.fullmatch(text.strip()):
        try:
            return datetime.fromisoformat(text.strip())
        except ValueError as error:
            raise ValueError(f"{text!r} is not a date or time: {error}") from None
    if not (written := _CLOCK.search(folded(text))):
        return datetime.combine(day(text, order), time.min)
    words = re.sub("noon|midi", "12:00", written[2])
    # Hours such as 10:00-11:00 are a span, not a time with its offset.
    if not (clock := _TIME.fullmatch(words)) or re.fullmatch(r"\d\d?:\d\d ?-\d\d:\d\d", words):
        raise ValueError(f"{text!r} has no one time such as 14:30, 2:30 p.m. or 14 h 30")
    hour = int(clock["hour"])
    if clock["half"] and hour > (12 if clock["half"] == "a" else 23):
        raise ValueError(f"{text!r} is not a time: there is no hour {hour} {clock['half']}.m.")
    hour = hour % 12 + 12 * (clock["half"] == "p") if clock["half"] else hour
    try:
        at = time.fromisoformat(f"{hour:02}:{clock['minute'] or '00'}{clock['second'] or ''}{clock['offset'] or ''}")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a time: {error}") from None
    return datetime.combine(day(text, order), at, _zone(clock["zone"]) if clock["zone"] else at.tzinfo)


def amount(text: str | float | None, language: Language | None = None) -> Decimal | None:
    """Dollars, as in `$1,234.50` or `1 234,50 $`; None if blank. `language` settles amounts such as 1,234."""
    if not isinstance(text, str):
        number = None if text is None else Decimal(str(text))
        if number is not None and not number.is_finite():
            raise ValueError(f"{text!r} is not an amount")
        return number
    if language != "fr" and _PLAIN_AMOUNT.fullmatch(text):
        return Decimal(text)
    written = " ".join(text.replace("−", "-").replace("–", "-").lower().split())
    if not written:
        return None
    money = None if _GAP_BETWEEN_NUMBERS.search(text) else _MONEY.fullmatch(written)
    around = money["before"] + money["after"] if money else ""
    signs = re.sub(r"[^-+()]", "", around)
    if not money or signs not in ("", "+", "-", "()") or around.count("$") > 1:
        raise _no_amount(text)
    digits = money["digits"]
    readings = {
        name: Decimal(re.sub(r"\D", "", match[1]) + (f".{match['cents']}" if match["cents"] else ""))
        for name, pattern in _AMOUNTS.items()
        if language in (None, name) and (match := pattern.fullmatch(digits))
    }
    if not readings:
        raise _no_amount(text)
    if len(set(readings.values())) > 1 and "$" not in money["before"]:
        raise ValueError(f"{text!r} is {readings['en']} in English and {readings['fr']} in French. State the language")
    value = next(iter(readings.values()))  # Only English puts the sign first.
    if money["scale"]:
        value *= 10 ** _SCALES[money["scale"]]
    return -value if signs in ("-", "()") else value


def _no_amount(text: str) -> ValueError:
    return ValueError(f"{text!r} is not an amount such as $1,234.50 or 1 234,50 $, or is more than one")


def _zone(name: str) -> tzinfo:
    return ZoneInfo(_PLACE_BY_ZONE[name]) if name in _PLACE_BY_ZONE else timezone(timedelta(hours=_HOURS_BY_ZONE[name]))


def _plain_date(text: str) -> str:
    return _XML_DAY.sub(r"\1", _CLOCK.sub("", _WEEKDAY.sub("", folded(text))))
