"""What a word is: letters and digits, without case or accents."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

# Accents, and what is invisible within a word, such as a soft hyphen.
_IGNORED = "\u0300-\u036f\u00ad\u200c\u200d\u2060\ufeff"
_SPELLED_OUT = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d"}
_NOT_ASCII = re.compile("[^\0-\x7f]")
_TO_FOLD = re.compile(f"[{_IGNORED}{''.join(_SPELLED_OUT)}]")
_TO_DROP = re.compile(f"[{_IGNORED}]")
_SOFT_HYPHEN_AT_BREAK = re.compile("\u00ad(?=\\s)")
# Python takes footnote marks and one of the apostrophes for parts of a word.
LETTER = "[^\\W_\u00b9\u00b2\u00b3\u2070-\u2079\u02bc]"
_WORD = re.compile(f"{LETTER}+")
_ASCII_SPACED = bytes(code if _WORD.match(chr(code)) else ord(" ") for code in range(256))
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_WRITTEN_WORD = re.compile(f"{LETTER}++(?:(?:[{_IGNORED}]|{_THOUSANDS.pattern}){LETTER}*+)*")


class Span(NamedTuple):
    """`text[start:end]`."""

    start: int
    end: int


def fold(text: str, *, for_ids: bool = False) -> str:
    """In lower case, without accents or the commas between thousands, and with letters such as æ and ø spelled out.

    Every `org_id` is a hash of a name folded `for_ids`, so that way can never change. It spells out only œ.
    """
    if not for_ids:
        text = _THOUSANDS.sub("", text)
    if text.isascii():
        return text.lower()
    if for_ids:
        return unicodedata.normalize("NFC", _NOT_ASCII.sub(lambda match: _letter_for_ids(match[0]), text).lower())
    return _TO_FOLD.sub(lambda match: _SPELLED_OUT.get(match[0], ""), unicodedata.normalize("NFD", text.casefold()))


@cache
def _letter_for_ids(letter: str) -> str:
    parts = unicodedata.normalize("NFD", letter.lower())
    return "".join(part for part in parts if not unicodedata.category(part).startswith("M")).replace("œ", "oe")


def with_case(text: str) -> str:
    """As `fold`, but capitals stay, as they show what is a name."""
    text = _THOUSANDS.sub("", text)
    if text.isascii():
        return text
    return _TO_DROP.sub("", unicodedata.normalize("NFD", _SOFT_HYPHEN_AT_BREAK.sub("-", text)))


def words(text: str) -> list[str]:
    folded = fold(text)
    # Both ways give the same words, and the first takes a fifth of the time.
    return folded.encode().translate(_ASCII_SPACED).decode().split() if folded.isascii() else _WORD.findall(folded)


def word_spans(text: str, count: int) -> list[tuple[int, int]]:
    """Where each of its `count` words is in the text as written."""
    spans = [match.span() for match in _WRITTEN_WORD.finditer(text)]
    # Folding parts a few rare letters into several words.
    return spans if len(spans) == count else [span for span in spans for _ in words(text[slice(*span)])]
