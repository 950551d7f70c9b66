"""What a word is, and what a typed query asks for. The search index and anything that matches without it share this."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import orjson

from ijf_crawl.errors import UsageError

MOST_WORDS = 100

# Accents, and what is invisible within a word, such as a soft hyphen.
_IGNORED = "\u0300-\u036f\u00ad\u200c\u200d\u2060\ufeff"
_SPELLED_OUT = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d"}
_NOT_ASCII = re.compile("[^\0-\x7f]")
_TO_FOLD = re.compile(f"[{_IGNORED}{''.join(_SPELLED_OUT)}]")
# Python takes footnote marks and one of the apostrophes for parts of a word.
_LETTER = "[^\\W_\u00b9\u00b2\u00b3\u2070-\u2079\u02bc]"
_WORD = re.compile(f"{_LETTER}+")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_WRITTEN_WORD = re.compile(f"{_LETTER}(?:{_LETTER}|[{_IGNORED}]|{_THOUSANDS.pattern})*")
_ASKED_WORD = re.compile(rf"({_LETTER}+)(\*+(?!\*|{_LETTER}))?")
_QUOTES = '"“”«»'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}](\*?)|([^\s{_QUOTES}]+)")
_LINE_OF_JSON = re.compile(r'^(\{".*\}|\[\{".*\])$', re.MULTILINE)
_OPERATOR = re.compile(r"AND|OR|NOT|\|\|?|-[^\W\d].*")


class Span(NamedTuple):
    """`text[start:end]`."""

    start: int
    end: int


class Word(NamedTuple):
    folded: str
    is_prefix: bool = False

    def fits(self, word: str) -> bool:
        return word.startswith(self.folded) if self.is_prefix else word == self.folded


#: Words that must follow one another. Most have one.
Phrase = tuple[Word, ...]


@dataclass(frozen=True)
class Query:
    phrases: tuple[Phrase, ...]

    @classmethod
    def parse(cls, typed: str) -> "Query":
        """`bell "canada life" lobby*`. Words that punctuation joins, as in `AT&T`, are a phrase too."""
        terms = (_ASKED_WORD.findall(fold("".join(parts))) for parts in _TERM.findall(typed))
        phrases = [tuple(Word(word, bool(star)) for word, star in term) for term in terms if term]
        if not phrases:
            raise UsageError("There is nothing to search for. Give one word or more, of letters or digits.")
        if (count := sum(map(len, phrases))) > MOST_WORDS:
            raise UsageError(f"The query has {count:,} words, and may have {MOST_WORDS}. Keep the rarest ones.")
        return cls(tuple(dict.fromkeys(phrases)))

    def matches(self, *texts: str) -> bool:
        """Whether each phrase is in one of the texts. A phrase does not run from one text into the next."""
        each_text = [words(text) for text in texts]
        return all(any(True for held in each_text for _ in _places(phrase, held)) for phrase in self.phrases)

    def spans(self, text: str) -> list[Span]:
        """Where the words of any of the phrases are in the text as written, in order."""
        written = [(word, Span(*match.span())) for match in _WRITTEN_WORD.finditer(text) for word in words(match[0])]
        held = [word for word, _ in written]
        found = (written[place : place + len(phrase)] for phrase in self.phrases for place in _places(phrase, held))
        return sorted({span for run in found for _, span in run})


def matches(query: str, *texts: str) -> bool:
    """Whether a search by whole words would find these texts. To try many, parse the `Query` once."""
    return Query.parse(query).matches(*texts)


def can_be_query(typed: str) -> bool:
    return 0 < len(words(typed)) <= MOST_WORDS


def caution(typed: str) -> str | None:
    """For a query that is written as other search engines take it, and so would quietly miss records."""
    if any(_OPERATOR.fullmatch(unquoted) for *_, unquoted in _TERM.findall(typed)) and len(typed.split()) > 1:
        return "AND, OR, NOT and a minus sign have no meaning here: a record must hold every word as typed."
    return None


def values_in(value: object, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text and number of a record's fields, however deep, after the name of its own field."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from values_in(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from values_in(each, field)
    elif value is not None:
        yield field, value if isinstance(value, str) else orjson.dumps(value).decode()


def passages(text: str) -> list[str]:
    """A record's text. Of a row or a page that is JSON it gives each value, as every row has the columns' names."""
    if (values := _values_if_json(text)) is not None:
        return values
    if not _LINE_OF_JSON.search(text):
        return [text]
    found: list[str] = []
    # Each of a record's pages begins a line.
    for place, piece in enumerate(_LINE_OF_JSON.split(text)):
        values = _values_if_json(piece) if place % 2 else None
        found += [piece] if values is None else values
    return [each for each in found if each.strip()]


def _values_if_json(text: str) -> list[str] | None:
    try:
        return [value for _, value in values_in(orjson.loads(text)) if value] if text.startswith(("{", "[")) else None
    except orjson.JSONDecodeError:
        return None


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


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _places(phrase: Phrase, held: Sequence[str]) -> Iterator[int]:
    for place in range(len(held) - len(phrase) + 1):
        if phrase[0].fits(held[place]) and all(map(Word.fits, phrase, held[place : place + len(phrase)])):
            yield place
