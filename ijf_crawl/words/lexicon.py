"""Finds any of thousands of names in a text, in time that does not grow with their number."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress
from typing import Generic, NamedTuple, TypeVar

from ijf_crawl.words.folding import words
from ijf_crawl.words.phrases import AND_WORDS, Phrase, Text, spellings

T = TypeVar("T")


class _Entry(NamedTuple, Generic[T]):
    name: str
    words: list[str]
    meaning: T


class Lexicon(Generic[T]):
    """Names are looked up by their letters alone. Only a name that a text cuts into other words is read as a phrase."""

    def __init__(self, names: Iterable[tuple[str, T]]) -> None:
        self._entries: defaultdict[str, list[_Entry[T]]] = defaultdict(list)
        for name, meaning in names:
            entry = _Entry(name, words(name), meaning)
            has_and = "&" in name or "+" in name or any(each in entry.words for each in AND_WORDS)
            for closed in {each.closed for each in _spellings(name)} if has_and else ["".join(entry.words)]:
                self._entries[closed].append(entry)
        self._sorted = sorted(self._entries)
        self._begins_a_name = lru_cache(maxsize=200_000)(self._look_up)

    def found_in(self, written: str) -> Iterator[T]:
        """In the order of the text, and the longest first of those that begin at one word."""
        held, text = words(written), None
        for start in compress(range(len(held)), map(self._begins_a_name, held)):
            closed, end = held[start], start + 1
            found: list[T] = []
            while True:
                if entries := self._entries.get(closed):
                    text = text or Text(written)
                    found[:0] = [each.meaning for each in entries if _is_at(each, text, start, end)]
                if end == len(held) or not self._begins_a_name(closed := closed + held[end]):
                    break
                end += 1
            yield from found

    def _look_up(self, closed: str) -> bool:
        place = bisect_left(self._sorted, closed)
        return place < len(self._sorted) and self._sorted[place].startswith(closed)


def _is_at(entry: _Entry[T], text: Text, start: int, end: int) -> bool:
    held = text.words[start:end]
    if held == entry.words:
        return True
    # Pro Vision is ProVision, and not any provision.
    return any(
        phrase.length_at(text, start) == len(held) and text.capitalized.issuperset(phrase.closed_up_in(held))
        for phrase in _spellings(entry.name)
    )


@lru_cache(maxsize=50_000)
def _spellings(name: str) -> list[Phrase]:
    return spellings(name.replace("*", "-"))
