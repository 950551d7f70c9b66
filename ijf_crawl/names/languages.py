"""Tells whether the two halves of a name are its English and its French."""

import re
from itertools import takewhile

from ijf_crawl.names import words as known
from ijf_crawl.names.cores import core_of, usual
from ijf_crawl.words import fold

_FRENCH = re.compile(r"[àâçéèêëîïôûœ]|\b(?:de|du|des|la|le|les|et|pour|sur|aux?|ltee|canadien\w*)\b|\b[dl]['’]")
_ENGLISH = re.compile(r"\b(?:the|of|for|and|canadian|ltd|limited|company)\b")
_TRANSLATED = {*known.ENGLISH_FOR, *known.ENGLISH_FOR.values(), *known.PLACES}
#: One language often has these where the other has only a legal form, or nothing.
_UNSAID = known.CONNECTIVES | known.word_set("compagnie company corporation societe fer")


def differ_in_language(one: str, other: str) -> bool:
    return _is_french(one) != _is_french(other)


def is_translation(one: str, other: str) -> bool:
    """Whether each word of either has its like in the other, but for a few that are not names."""
    if core_of(one) == core_of(other):
        return True
    french, english = (one, other) if _is_french(one) else (other, one)
    in_french, in_english = core_of(french).split(), core_of(english).split()
    left, right = _unmatched(in_french, in_english), _unmatched(in_english, in_french)
    matched = len(set(in_english) - _UNSAID) - len(right)
    if not (left and right):
        # Robert Paving and Robertson Paving are alike word for word, but nothing in them is French.
        is_reordered = not all(map(_means, in_french, in_english))
        has_french = differ_in_language(one, other) or not known.ENGLISH_FOR.keys().isdisjoint(in_french + in_english)
        return not (left or right) and matched >= 2 and (has_french or is_reordered)
    # French writes what is not a proper name in lower case. A word that we can translate would have found its like.
    in_lower_case = core_of(" ".join(re.findall(r"\b[^\W\dA-ZÀ-Ý]{2,}\b", french))).split()
    is_unknown = _TRANSLATED.isdisjoint(word.removesuffix("s") for word in left + right)
    is_mostly_matched = matched >= max(2, len(left), len(right))
    return differ_in_language(one, other) and is_mostly_matched and is_unknown and set(left) <= set(in_lower_case)


def _is_french(text: str) -> bool:
    return bool(_FRENCH.search(text.lower())) and not _ENGLISH.search(fold(text, for_ids=True))


def _unmatched(words: list[str], others: list[str]) -> list[str]:
    return [word for word in words if word not in _UNSAID and not any(_means(word, each) for each in others)]


def _means(one: str, other: str) -> bool:
    first, second = (
        known.ENGLISH_FOR.get(word) or known.ENGLISH_FOR.get(word.removesuffix("s"), word) for word in (one, other)
    )
    if one == other or usual(first).removesuffix("s") == usual(second).removesuffix("s"):
        return True
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
    return shared >= 5 and (shared >= min(len(first), len(second)) - 3 or not known.COMMON.isdisjoint((first, second)))
