"""Marks every difference between two texts, word by word, in time that grows only as their length does."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

# An amount such as 1,250.00 and a date such as 2024-03-05 are each one word.
_TOKEN = re.compile(r"\w+(?:[.,'’-]\w+)*|\s+|.", re.DOTALL)
# After a difference, the texts agree again where this many tokens in a row are the same.
_AGREEMENT = 8
# difflib is slow on long texts. It compares up to this many pairs of tokens in one place, and this many in all.
_PAIRS_AT_ONCE, _PAIRS_IN_ALL = 10_000, 300_000
_VISIBLE_SPACE = str.maketrans({" ": "␣", "\n": "↵", "\r": "␍", "\t": "⇥", "\xa0": "⍽"})


class Piece(NamedTuple):
    """A stretch of both texts. `old` is empty for an insertion, and `new` for a deletion."""

    old: str
    new: str

    @property
    def is_same(self) -> bool:
        return self.old == self.new


def marked(old: str | None, new: str | None) -> list[Piece]:
    """Pieces that are the same and that differ, in turn. Joined, they give each text exactly."""
    runs: list[tuple[bool, list[Piece]]] = []
    for piece in _pieces(_TOKEN.findall(old or ""), _TOKEN.findall(new or "")):
        if not (piece.old or piece.new):
            continue
        if not piece.is_same and len(runs) > 1 and runs[-1][0] and all(each.old.isspace() for each in runs[-1][1]):
            # Changed words with only a space between them read better as one change.
            space = runs.pop()[1]
            runs[-1][1].extend(space)
        if runs and runs[-1][0] == piece.is_same:
            runs[-1][1].append(piece)
        else:
            runs.append((piece.is_same, [piece]))
    return [Piece("".join(each.old for each in run), "".join(each.new for each in run)) for _, run in runs]


def for_reading(old: str | None, new: str | None, context: int = 60, longest: int = 2000) -> list[Piece]:
    """As `marked`, with `context` characters around each difference, and a change of spacing made visible."""
    pieces, shown = marked(old, new), []
    for index, piece in enumerate(pieces):
        if piece.is_same:
            head = piece.old[:context] if index else ""
            tail = piece.old[-context:] if index < len(pieces) - 1 else ""
            text = piece.old if len(piece.old) <= 2 * context else f"{head}…{tail}"
            shown.append(Piece(text, text))
        else:
            is_spacing = piece.old.split() == piece.new.split()
            sides = [side.translate(_VISIBLE_SPACE) if is_spacing else side for side in piece]
            shown.append(Piece(_cut(sides[0], longest, "removed"), _cut(sides[1], longest, "added")))
    return shown


def before_and_after(old: str | None, new: str | None, context: int = 40) -> list[Piece]:
    """For plain text: a short value whole, and of a long one each difference with the words around it."""
    pieces = for_reading(old, new, 2 * context)
    if max(len(old or ""), len(new or "")) <= 4 * context:
        return [Piece("".join(piece.old for piece in pieces), "".join(piece.new for piece in pieces))]
    places = []
    for index, piece in enumerate(pieces):
        if not piece.is_same:
            before = pieces[index - 1].old if index else ""
            after = pieces[index + 1].old if index + 1 < len(pieces) else ""
            before = "…" * (index > 1 or len(before) > context) + before[-context:]
            after = after[:context] + "…" * (index + 2 < len(pieces) or len(after) > context)
            places.append(Piece(before + piece.old + after, before + piece.new + after))
    return places


def _cut(text: str, longest: int, verb: str) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… ({len(text) - longest:,} more characters {verb})"


def _pieces(old: list[str], new: list[str]) -> Iterator[Piece]:
    i = j = 0
    pairs_left = _PAIRS_IN_ALL
    while i < len(old) or j < len(new):
        start = i
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        yield Piece(same := "".join(old[start:i]), same)
        next_i, next_j = _next_agreement(old, new, i, j)
        removed, added = old[i:next_i], new[j:next_j]
        if (pairs := len(removed) * len(added)) <= min(_PAIRS_AT_ONCE, pairs_left):
            pairs_left -= pairs
            for _, a, a_end, b, b_end in SequenceMatcher(None, removed, added, autojunk=False).get_opcodes():
                yield Piece("".join(removed[a:a_end]), "".join(added[b:b_end]))
        else:
            yield Piece("".join(removed), "".join(added))
        i, j = next_i, next_j


def _next_agreement(old: list[str], new: list[str], i: int, j: int) -> tuple[int, int]:
    """The nearest places from which the texts agree. It looks only as far ahead as the difference is long."""
    in_old: dict[tuple[str, ...], int] = {}
    in_new: dict[tuple[str, ...], int] = {}
    for step in range(max(len(old) - i, len(new) - j)):
        a, b = i + step, j + step
        of_old, of_new = tuple(old[a : a + _AGREEMENT]), tuple(new[b : b + _AGREEMENT])
        if of_old == of_new:
            return a, b
        if of_old and of_old in in_new:
            return a, in_new[of_old]
        if of_new and of_new in in_old:
            return in_old[of_new], b
        in_old.setdefault(of_old, a)
        in_new.setdefault(of_new, b)
    return len(old), len(new)
