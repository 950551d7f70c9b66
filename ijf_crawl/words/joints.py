"""Says where the words of a text may also be read closed up: O'Brien as OBrien, and 5 330 000 as 5330000.

Each such place is a joint, and has a key. The index holds a record's keys beside its words, so a query for OBrien
finds the words O and Brien only in a record that has the key of that joint.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from ijf_crawl.words.folding import LETTER, fold, with_case

#: With one of these, two spaced words are a sentence and not a name: "not able" is not "notable".
_LINKING_WORDS = frozenset({"a", "an", "and", "as", "be", "et", "in", "is", "not", "of", "or", "the", "to"})
#: Initials that spell one of these find it only in capitals: U.S. is US, and not "us".
_EVERYDAY = (
    "all am are at au by can ce de des do du en est he if il it la le les me my no on ou sa se so un up us we who"
)
EVERYDAY_WORDS = _LINKING_WORDS.union(_EVERYDAY.split())
_PARTICLES = frozenset({"da", "de", "del", "den", "der", "des", "di", "du", "la", "le", "van", "von"})
_ELIDED = frozenset({"c", "d", "j", "l", "m", "n", "qu", "s", "t"})
_CONTRACTED = frozenset({"d", "ll", "m", "re", "t", "ve"})

# PDF readers give the last two for a hyphen at the end of a line.
_HYPHENS = "\\-\u2010-\u2013\u2212\x02\ufffe"
_APOSTROPHES = "'’‘ʼ`´′"
_BROKEN = rf"[{_HYPHENS}]\s++"
_TIGHT = re.compile(rf"[{_HYPHENS}{_APOSTROPHES}./_&+*!:·•\u200b]{{1,2}}+|{_BROKEN}[{_HYPHENS}]?")
_SPACED = rf"\.?\s++(?:[{_HYPHENS}{_APOSTROPHES}]\s*+)?|[{_APOSTROPHES}]\s"
# Two words in lower case with a space between them are the usual case, which this passes over.
_PAIR = re.compile(
    rf"(?<!{LETTER})({LETTER}++)(?=((?! [a-z])(?:{_TIGHT.pattern}|[.,]?\s*+[&+]\s*+|{_SPACED})"
    rf"|(?<=\b[A-Z]) | (?=(?:de[nr]|la) [A-Z]))({LETTER}++))"
)
_PAIR_IN_ASCII = re.compile(_PAIR.pattern.replace(LETTER, "[A-Za-z0-9]"))  # It takes half the time.
_INITIALS = [
    re.compile(r"[^\W\d_](?<!\w\w)(?:\.[^\W\d_]\b)+"),
    re.compile(rf"[A-Z](?<!\w\w)(?:[.\s&+/{_HYPHENS}]{{1,3}}[A-Z]\b)+"),
    re.compile(rf"[^\W\d_](?<!\w\w)(?:[.&+/{_HYPHENS}]{{1,2}}[^\W\d_]\b)+"),
]
_EVERYDAY_IN_CAPITALS = re.compile(r"[A-Z](?<!\w\w)[A-Z]{1,2}\b")

_DIGITS = re.compile(r"\d+")
_BETWEEN_DIGITS = rf"[\s.,/){_HYPHENS}{_APOSTROPHES}]"
_HAS_CHAIN = re.compile(rf"{_BETWEEN_DIGITS}(?<=\d.){_BETWEEN_DIGITS}{{0,2}}\d", re.DOTALL)
_CHAIN = re.compile(rf"(?<!\d)\d++(?:{_BETWEEN_DIGITS}{{1,3}}+\d++)++")
_WHOLE = r"(?<!\d)(?<!\d[.,])"
_SPACED_THOUSANDS = re.compile(rf"{_WHOLE}\d{{1,3}}(?:(?:\r\n|\s)\d{{3}}(?!\d))+")
#: Each way to write one number in groups, with the fewest digits at which it is not a range, a score or a decimal.
_GROUPED = [
    (re.compile(rf"{_WHOLE}\d{{1,3}}(?:[{_APOSTROPHES}]\d{{3}}(?!\d))+"), 4),
    (re.compile(rf"{_WHOLE}\d+(?:\.\d+){{2,}}"), 7),
    (re.compile(rf"{_WHOLE}\d{{1,3}}(?:\.\d{{3}})+(?=,\d\d?(?!\d))"), 4),
    (re.compile(rf"{_WHOLE}\d{{1,3}}(?:,\s{{1,2}}\d{{3}}(?!\d)){{2,}}"), 7),
    (re.compile(rf"{_WHOLE}\d++(?:(?:{_BROKEN}|[/{_HYPHENS}])\d++)+(?![.,]\d)"), 6),
    (re.compile(rf"{_WHOLE}\d++(?:(?:\)\s?|[\s/{_HYPHENS}])\d++)+(?![.,]\d)"), 8),
    (re.compile(rf"(?<!\d)\d{{3}}\)?[\s.{_HYPHENS}]?\d{{3}}[\s.{_HYPHENS}]\d{{4}}(?!\d)"), 10),
]
_MOST_DIGITS, _MOST_GROUPS = 24, 4


def closed_key(left: str, right: str) -> str:
    """For digits, the sides reach to the ends of the number, as 330000 is not in 5 330 000."""
    return f"·{left}·{right}"


def ampersand_key(left: str, right: str) -> str:
    return f"·{left}§{right}"


def initials_key(letters: str) -> str:
    """Initials close up only as a whole, as BC is not in R.B.C."""
    return f"·{letters}"


def keys_of(text: str) -> set[str]:
    if text.isascii() and text.isalnum() and text.lower() not in EVERYDAY_WORDS:
        return set()
    text = with_case(text)
    keys: set[str] = set()
    has_initials = False
    for left, gap, right in (_PAIR_IN_ASCII if text.isascii() else _PAIR).findall(text):
        keys.update(_of_pair(left, gap, right))
        has_initials |= len(left) == len(right) == 1
    if has_initials:
        runs = (run for pattern in _INITIALS for run in pattern.findall(text))
        keys.update(initials_key("".join(filter(str.isalpha, fold(run)))) for run in runs)
    for word in _EVERYDAY_IN_CAPITALS.findall(text):
        if word.lower() in EVERYDAY_WORDS:
            keys.add(initials_key(word.lower()))
    if _HAS_CHAIN.search(text):
        for chain in _CHAIN.findall(text):
            keys.update(_of_numbers(chain))
    return keys


@lru_cache(maxsize=50_000)
def _of_pair(left: str, gap: str, right: str) -> tuple[str, ...]:
    sides = fold(left), fold(right)
    keys = (ampersand_key(*sides),) if "&" in gap or "+" in gap else ()
    return (*keys, closed_key(*sides)) if closes(left, gap, right) else keys


def closes(left: str, gap: str, right: str) -> bool:
    """Whether two words, `with_case`, may be one. Digits on both sides are a matter for the whole number."""
    if left[-1].isdigit() and right[0].isdigit():
        return False
    if len(gap) == 1 and gap in _APOSTROPHES:
        # Davis is not in "d'avis", nor Shell in "she'll".
        return not (right.lower() in _CONTRACTED or (left.lower() in _ELIDED and right.islower()))
    if _TIGHT.fullmatch(gap):
        return True
    if "," in gap or ("." in gap and len(left) > 1 and left.lower() not in ("st", "ste", "mt")):
        return False
    if len(left) == len(right) == 1 or left[-1].isdigit() or right[0].isdigit():
        return (left + right).isupper()
    if "&" in gap or "+" in gap:
        return len(left + right) <= 4 and (left + right).isupper()
    if len(right) == 1 or not _LINKING_WORDS.isdisjoint((left.lower(), right.lower())):
        return False
    if left in _PARTICLES:
        return right[0].isupper() or right in _PARTICLES
    # A first letter in a type of its own often comes apart from its word.
    is_drop_cap = len(left) == 1 and left not in "AILD" and gap.isspace()
    return left[0].isupper() and (right[0].isupper() or is_drop_cap or right in _PARTICLES)


@lru_cache(maxsize=10_000)
def _of_numbers(chain: str) -> tuple[str, ...]:
    keys = []
    for groups in numbers_in(chain):
        digits = "".join(groups)
        keys += [closed_key(digits[:cut], digits[cut:]) for cut in accumulate(map(len, groups[:-1]))]
    return tuple(keys)


def numbers_in(text: str) -> Iterator[list[str]]:
    """The groups of each number that is written in several."""
    for pattern, fewest in _GROUPED:
        for groups in map(_DIGITS.findall, pattern.findall(text)):
            if fewest <= sum(map(len, groups)) <= _MOST_DIGITS:
                yield groups
    for run in _SPACED_THOUSANDS.findall(text):
        yield from _amounts_in(run)


def _amounts_in(run: str) -> Iterator[list[str]]:
    """A table's row, such as 5 330 000 120 000, may be several amounts, with a wider space or none between them."""
    groups, spaces = _DIGITS.findall(run), _DIGITS.split(run)
    has_fixed_spaces = not run.isascii()
    edges = [0]
    for place in range(1, len(groups)):
        is_wider = spaces[place].isascii() and (has_fixed_spaces or spaces[place] != " ")
        if groups[place][0] != "0" and (is_wider or 2 <= place <= len(groups) - 2):
            edges.append(place)
    edges.append(len(groups))
    for number, start in enumerate(edges):
        for end in edges[number + 1 : number + 1 + _MOST_GROUPS]:
            if 1 < end - start <= _MOST_GROUPS + 1:
                yield groups[start:end]
