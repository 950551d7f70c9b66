"""Keeps crawled text inert wherever it is shown."""

import re
from urllib.parse import quote, urlencode

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")
# Where Excel splits at a semicolon, a tab or a bar, it ignores the quotes around a cell that follows a comma.
# After a space only `=` can begin a formula, in spreadsheets that trim cells.
_SIGN, _FILLER = "[-=+@－＝＋＠]", r'(?:"|[^\S\t\r\n])*+'
_BEFORE_FORMULA = re.compile(rf'^(?={_FILLER}{_SIGN})|(?<=[;|\t\r\n])(?="*+{_SIGN}|{_FILLER}[=＝])')


def terminal(text: str) -> str:
    """Spells out control characters, which could move the cursor or retitle the window."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def json_for_terminal(text: str) -> str:
    """The same JSON, with the control characters that JSON allows as they are written as escapes."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(value: object, width: int = 200) -> str:
    text = "" if value is None else " ".join(str(value).split())
    return terminal(text if len(text) <= width else text[: width - 1] + "…")


def spreadsheet(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula, wherever it may begin a cell."""
    return text if _NUMBER.fullmatch(text) else _BEFORE_FORMULA.sub("'", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def record_link(db: str, s: str, rid: str, **query: object) -> str:
    """The path of its page in the reading room."""
    if rid in ("", ".", ".."):
        # A browser would take these out of a path, however they were spelled.
        rid, query = "", {"rid": rid, **query}
    return f"/records/{db}/{s}/{quote(rid, safe='')}" + (f"?{urlencode(query)}" if query else "")
