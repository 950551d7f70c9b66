"""Finds cores that differ by accident: a slip in one word, or a field that was too short."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby

from rapidfuzz.distance import OSA

from ijf_crawl.names import words as known
from ijf_crawl.names.cores import is_distinctive
from ijf_crawl.names.people import GIVEN_NAMES, shows_organization

#: A word in this many names is no typing error.
_ESTABLISHED = 6
#: Of names that agree in all but one word, more than this many are not compared.
_LARGEST_BLOCK = 60
#: Surnames seldom end so.
_COMMON_NOUN = re.compile(r"\w{3}(?:ing|tion|ment|ic|ive|ity|ance|ology|ware|ure)s?\b")
_ROMAN_NUMERAL = re.compile("[ivx]+")
_OF_A_BODY = known.NOT_COMPANIES | known.word_set("university college school")
#: Surnames that have several spellings, as do McDonald, Thomson, Philips and Gautier.
_SURNAME = re.compile(r"ma?c[b-df-hk-np-t]\w+|\w+(?:[st][oe]ne?|mann?|[ae]ll?|t+h?ier|[pw]s|berg|burg)")


def cut_off(ordered: list[str]) -> Iterator[tuple[str, str]]:
    """Long cores of which only one other completes the last word, and with a common word."""
    for short, long, following in zip(ordered, ordered[1:], [*ordered[2:], ""], strict=False):
        if len(short) >= 20 and long.startswith(short) and " " not in long[len(short) :]:
            cut, whole = short.rpartition(" ")[2], long.rpartition(" ")[2]
            is_alone = not following.startswith(short) or following.startswith(f"{long} ")
            if is_alone and whole in known.COMMON and len(cut) > 1 and cut not in known.COMMON:
                yield short, long


def slips(names_by_core: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Pairs of cores. Those that could be two people's names are left out."""
    split = [core.split() for core in names_by_core]
    counts = Counter(word for words in split for word in words)
    blocks = defaultdict(list)
    for words in split:
        for place, word in enumerate(words):
            if len(word) >= 4 and word.isalpha():
                # With no other word to go by, two words must share more to be compared.
                blocks[(*words[:place], "*", *words[place + 1 :], word[: 1 if len(words) > 1 else 3])].append(word)
    for block, words in blocks.items():
        for one, other in combinations(words, 2) if 1 < len(words) <= _LARGEST_BLOCK else ():
            if OSA.distance(one, other, score_cutoff=2) <= 2 and _is_slip(one, other, block[:-1], counts):
                first, second = (" ".join(block[:-1]).replace("*", word) for word in (one, other))
                if _is_no_person(first, second, names_by_core[first] + names_by_core[second]):
                    yield first, second


def _is_no_person(one: str, other: str, names: list[str]) -> bool:
    has_trade = _COMMON_NOUN.search(f"{one} {other}") or not known.COMMON.isdisjoint(f"{one} {other}".split())
    return " " not in one or bool(has_trade) or any(map(shows_organization, names))


def _is_slip(one: str, other: str, pattern: tuple[str, ...], counts: Counter[str]) -> bool:
    """Whether two words differ by accident, in names that are `pattern` with each in place of the star."""
    rare, usual = sorted((one, other), key=lambda word: (word in known.COMMON, counts[word], len(word), word))
    place, distance = pattern.index("*"), OSA.distance(one, other)
    rest = [*pattern[:place], *pattern[place + 1 :]]
    is_identified = is_distinctive(" ".join(word for word in rest if len(word) > 1))
    is_surname = place > 0 and pattern[place - 1] in GIVEN_NAMES and usual not in known.COMMON
    if is_surname or rare in GIVEN_NAMES or _ROMAN_NUMERAL.fullmatch(rare):
        return False
    if one.removesuffix("s") == other.removesuffix("s"):
        # A name's first word is often a surname, and Robert is not Roberts.
        is_later_word = place > 0 and (len(rest) >= 2 or len(rare) >= 5)
        return (is_identified and (is_later_word or len(rest) >= 2)) or (len(rare) >= 8 and not is_identified)
    if counts[rare] >= max(_ESTABLISHED, counts[usual] / 20) or rare in known.COMMON:
        return False
    if rare.removesuffix("s") in known.NO_SLIPS:
        return False
    if usual not in known.COMMON:
        # Bodies are named for everyday things, and Trail Lawyers are no Trial Lawyers.
        if len(usual) < 9 and counts[usual] < 4 * counts[rare] and not _OF_A_BODY.isdisjoint(rest):
            return False
        return distance == 1 and _is_slip_in_proper_name(rare, usual, len(rest), is_identified, counts)
    has_new_letter = not set(rare) <= set(usual)
    # A short word with another letter is often another word: Ford and Food, Hostel and Hotel.
    if len(usual) <= 6 and (has_new_letter or (len(rare) == len(usual) and sorted(rare) != sorted(usual))):
        return False
    if place == 0:
        is_outnumbered = counts[usual] >= 20 * counts[rare]
        return distance == 1 and len(rest) >= 2 and len(usual) >= 5 and (is_outnumbered or not has_new_letter)
    is_shuffled = sorted(one) == sorted(other) and len(usual) >= 6
    is_near = distance == 1 or is_shuffled or (len(usual) >= 9 and not has_new_letter)
    return (is_identified or len(rest) >= 2) and is_near


def _is_slip_in_proper_name(rare: str, usual: str, others: int, is_identified: bool, counts: Counter[str]) -> bool:
    # Another letter makes another name (Hansen, Hanson) far more often than a letter dropped or two swapped.
    is_swapped = sorted(rare) == sorted(usual)
    is_replaced = len(rare) == len(usual) and not is_swapped
    is_outnumbered = counts[usual] >= 4 * counts[rare]
    # Beside a mere trade, only the surname tells two families' firms apart.
    if not is_identified and not is_swapped and _SURNAME.fullmatch(rare) and _SURNAME.fullmatch(usual):
        return False
    if is_swapped and counts[rare] == 1 and len(usual) >= (5 if others else 7):
        return True
    if is_outnumbered and counts[rare] == 1 and others and not is_replaced and len(usual) >= 6:
        return True
    if is_identified and others >= 2:
        return len(usual) >= (8 if is_replaced else 6) - 2 * is_outnumbered
    is_doubled = [letter for letter, _ in groupby(rare)] == [letter for letter, _ in groupby(usual)]
    shortest = 9 if (is_identified or not others) and not is_doubled else 8
    return not is_replaced and len(usual) >= shortest and rare[-1] == usual[-1]
