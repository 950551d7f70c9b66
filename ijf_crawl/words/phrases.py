"""Words that follow one another, and whether a text holds them, however each side cuts the same letters into words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, groupby, islice, pairwise, product
from typing import NamedTuple

from ijf_crawl.words import joints
from ijf_crawl.words.folding import LETTER, fold, with_case, words

_ASKED_WORD = re.compile(rf"({LETTER}+)(\*+(?!\*|{LETTER}))?")
AND_WORDS = ("and", "et")
_CENTS = re.compile(r"(?<![\d.,/-])(\d+(?:[,\s]\d{3})*)[.,](\d)(0?)(?=[\s$€%]*$)")
_SPACED_AMOUNT = re.compile(r"[$€£]?\d{1,3}( \d{3})+[.,]\d\d?[$€]?")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
#: With a star, fewer letters than this would begin too many pairs of words.
_SHORTEST_OPEN = 4
_MOST_SPELLINGS = 81


class Gap(Enum):
    """What a text must have where the query has one word end and the next begin."""

    BREAK = auto()
    BREAK_OR_NONE = auto()
    AMPERSAND = auto()


class Word(NamedTuple):
    folded: str
    is_prefix: bool = False
    gap_before: Gap = Gap.BREAK


class Text:
    def __init__(self, written: str) -> None:
        self._written = written

    @cached_property
    def words(self) -> list[str]:
        return words(self._written)

    @cached_property
    def letters(self) -> bytes:
        """Those in ASCII, closed up. They rule out most texts far sooner than words can."""
        return fold(self._written).encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC)

    @cached_property
    def capitalized(self) -> set[str]:
        return {fold(word) for word, _ in _ASKED_WORD.findall(with_case(self._written)) if not word.islower()}

    @cached_property
    def _keys(self) -> set[str]:
        return joints.keys_of(self._written)

    def has_joint(self, key: Word) -> bool:
        return any(each.startswith(key.folded) for each in self._keys) if key.is_prefix else key.folded in self._keys


@dataclass(frozen=True)
class Phrase:
    """Most have one word. Offsets count the letters of `closed`."""

    words: tuple[Word, ...]

    @cached_property
    def closed(self) -> str:
        return "".join(word.folded for word in self.words)

    @cached_property
    def starts(self) -> dict[int, Word]:
        return dict(zip(accumulate((len(word.folded) for word in self.words), initial=0), self.words, strict=False))

    @cached_property
    def stars(self) -> dict[int, Word]:
        """By where they end, the words that may run on."""
        return {start + len(word.folded): word for start, word in self.starts.items() if word.is_prefix}

    def reach(self, offset: int) -> int:
        """The furthest that a text's word may end if it begins here."""
        breaks = (start for start, word in self.starts.items() if word.gap_before is not Gap.BREAK_OR_NONE)
        return next((start for start in breaks if start > offset), len(self.closed))

    def places(self, text: Text) -> Iterator[range]:
        """The numbers of the text's words, for each time that it holds the phrase."""
        if all(word.folded.encode("ascii", "ignore") in text.letters for word in self.words):
            first = self.closed[0]
            for place, word in enumerate(text.words):
                if word[0] == first and (count := self.length_at(text, place)):
                    yield range(place, place + count)

    def length_at(self, text: Text, place: int) -> int:
        """How many words the phrase takes if the text has it here, or else 0."""
        parts: list[str] = []
        offset = 0
        while offset < len(self.closed):
            if place + len(parts) == len(text.words):
                return 0
            word, end = text.words[place + len(parts)], self.reach(offset)
            rest = self.closed[offset:end]
            if not (rest.startswith(word) or (end in self.stars and word.startswith(rest))):
                return 0
            parts.append(word[: len(rest)])
            offset += len(parts[-1])
        return len(parts) if all(map(text.has_joint, self.joints_needed(parts))) else 0

    def joints_needed(self, parts: Sequence[str]) -> Iterator[Word]:
        """The keys that a text must have if it cuts the phrase, or its beginning, into these words."""
        starts = [*accumulate(map(len, parts), initial=0)]
        for cut, (left, right) in zip(starts[1:], pairwise(parts), strict=False):
            if word := self.starts.get(cut):
                if word.gap_before is Gap.AMPERSAND and cut not in self.stars:
                    yield Word(joints.ampersand_key(left, right), cut + len(right) in self.stars)
                continue
            if left[-1].isdigit() and right[0].isdigit():
                left, right = self._digits_around(cut)
            star = self.stars.get(cut + len(right))
            yield Word(joints.closed_key(left, right), bool(star and len(star.folded) >= _SHORTEST_OPEN))
        for part in joints.EVERYDAY_WORDS.intersection(self.closed_up_in(parts)):
            yield Word(joints.initials_key(part))
        for is_initial, run in groupby(zip(starts, parts, strict=False), lambda each: _is_initial(each[1])):
            offsets, letters = zip(*run, strict=True)
            end = offsets[-1] + 1
            may_go_on = end in self.stars or end == starts[-1] < len(self.closed)
            if is_initial and not may_go_on and not self.starts.keys() >= set(offsets[1:]):
                yield Word(joints.initials_key("".join(letters)))

    def closed_up_in(self, parts: Sequence[str]) -> Iterator[str]:
        """Those of a text's words that run over a gap of the phrase."""
        for start, part in zip(accumulate(map(len, parts), initial=0), parts, strict=False):
            if any(start < gap < start + len(part) for gap in self.starts):
                yield part

    def _digits_around(self, cut: int) -> tuple[str, str]:
        start = max(each for each in self.starts if each < cut)
        word, place = self.starts[start].folded, cut - start
        return re.split(r"\D", word[:place])[-1], re.split(r"\D", word[place:])[0]


def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.isalpha()


def spellings(typed: str) -> list[Phrase]:
    """The phrase as typed, then with & for "and" and the reverse, and with other zeros in its cents."""
    found = (phrase for each in (typed, *_other_cents(typed)) for phrase in _with_ampersands(*_asked(each)))
    return [*dict.fromkeys(islice(found, _MOST_SPELLINGS))]


def closed_up(typed: str) -> list[Phrase]:
    """As one word, if all of it may be one, or as one amount."""
    if _SPACED_AMOUNT.fullmatch(typed):
        return spellings(typed.replace(" ", ""))
    asked, _ = _asked(typed)
    closed = "".join(word.folded for word in asked)
    if closed in joints.EVERYDAY_WORDS or any(word.gap_before is Gap.BREAK for word in asked[1:]):
        return []
    return [Phrase((Word(closed, asked[-1].is_prefix),))]


def _asked(typed: str) -> tuple[list[Word], list[str]]:
    """Each word, and what is typed before it. People type names in lower case, so each word counts as capitalized."""
    text = fold(typed)
    numbers = {pair for groups in joints.numbers_in(text) for pair in pairwise(groups)}
    asked: list[Word] = []
    gaps, end = [], 0
    for match in _ASKED_WORD.finditer(text):
        word, gap, closes = match[1], text[end : match.start()], False
        if asked and not asked[-1].is_prefix:
            left = asked[-1].folded
            digits = re.split(r"\D", left)[-1], re.split(r"\D", word)[0]
            closes = digits in numbers or joints.closes(left.upper(), gap, word.upper())
        asked.append(Word(word, bool(match[2]), Gap.BREAK_OR_NONE if closes else Gap.BREAK))
        gaps.append(gap)
        end = match.end()
    return asked, gaps


def _with_ampersands(asked: list[Word], gaps: list[str]) -> Iterator[Phrase]:
    choices: list[list[tuple[Word, ...]]] = []
    place = 0
    while place < len(asked):
        word = asked[place]
        if 0 < place < len(asked) - 1 and word.folded in AND_WORDS and not word.is_prefix:
            place += 1
            after = asked[place]
            choices.append([(word, after), (after._replace(gap_before=Gap.AMPERSAND),), *_spelled_out(after)])
        else:
            choices.append([(word,), *(_spelled_out(word) if place and gaps[place].strip(" .,") in ("&", "+") else ())])
        place += 1
    if asked:
        for chosen in product(*map(dict.fromkeys, choices)):
            yield Phrase(tuple(word for each in chosen for word in each))


def _spelled_out(after: Word) -> list[tuple[Word, ...]]:
    return [(Word(each), after._replace(gap_before=Gap.BREAK)) for each in AND_WORDS]


def _other_cents(typed: str) -> list[str]:
    """1200.50 is stored as 1200.5, and 5,000.00 as 5000. A shorter number may be a section's, where 3.10 is not 3.1."""
    if not (match := _CENTS.search(typed)):
        return []
    whole, tenths, zero = match.groups()
    if len(whole) < 3 and "$" not in typed:
        return []
    before = typed[: match.start()] + whole
    return [f"{before}.{tenths}{'' if zero else '0'}", *[before] * (tenths == "0" and len(whole) > 3)]
