"""Takes one name apart: its legal form, a trade name, a short form, a translation, the members of a joint venture."""

import re
from enum import StrEnum
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from ijf_crawl.names import words as known
from ijf_crawl.names.keys import folded, key_of_plain, plain

_FORMS = "|".join(sorted(known.LEGAL_FORMS - {"co", "company", "compagnie", "corporation", "sec"}))
_TRADING_AS = re.compile(
    r"[\s,(-](?:o/a|o\.a\.|c\.?o\.?b\.?(?: as)?|d[./]?b[./]?a\.?|t/a|f\.?a\.?s\.?r\.?s\.?|a\.?k\.?a\.?|operating as|"
    r"trading as|(?:doing|carrying on) business as|faisant affaires? sous (?:le nom|la raison sociale)(?: de)?)[\s:]"
)
_JOINT = re.compile(
    r"\b(?:(?:in|en|a) )?(?:joint?[ -]?vent\w*|j\.?v\b\.?|co-?entreprise|consortium)(?: with| avec| of)?"
)
_TWO_COMPANIES = re.compile(rf"\b(?:{_FORMS})\b.* \w\w\w+ (?:\w+ )*(?:{_FORMS})$")
_BETWEEN_MEMBERS = re.compile(r"[/,&+;|()]| and | et | - ")
_BETWEEN_LANGUAGES = re.compile(r"[/|]| [-–—] |\(")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_AFTER_FORM = re.compile(rf"(.+ (?:{_FORMS})) (.+)")
_LONG_FORMS = re.compile(r" (?:limited (?:liability )?partnership|societe en commandite|l p|s e n c(?: r l)?)$")
_NUMBERED = re.compile(
    r"\b(\d{5,}|\d{4} ?\d{4}) (?:canada|ont|quebec|que|qc|alberta|ab|bc|b c|british|man|sask|n|yukon|pei|inc|ltd)"
)
_LONG_COMMON = sorted(word for word in known.COMMON if len(word) >= 7)
_ANY_FORM = known.LEGAL_FORMS | known.BROKEN_FORMS


class Shape(StrEnum):
    """How a name is made up. The value says why it joins the names that it holds."""

    SIMPLE = "the same words, apart from legal form, spacing, plurals and typing errors in common words"
    BRANCH = "the same name, with a place or a reference number after its legal form"
    SHORT_FORM = "the same name, with its short form in brackets"
    TRADE_NAME = "one name gives both the legal name and the trade name"
    BILINGUAL = "one name gives both the English and the French"
    JOINT_VENTURE = "the same joint venture"


class Reading(NamedTuple):
    spelling: str
    key: str
    shape: Shape
    #: The words that say who it is.
    core: str
    #: The cores of what else it names: a trade name, a translation, a short form, or possible members.
    others: list[str]
    #: That of a numbered company.
    number: str


def read(name: str) -> Reading:
    spelling = plain(name)
    shape, core, others = _parts(folded(name), spelling)
    numbered = None if shape is Shape.JOINT_VENTURE else _NUMBERED.search(spelling)
    number = numbered[1].replace(" ", "") if numbered else ""
    return Reading(spelling, key_of_plain(spelling), shape, core, [other for other in others if other], number)


def is_distinctive(core: str) -> bool:
    """Whether it has a word that is not just a trade or a place."""
    return any(
        word not in known.COMMON and word not in known.PLACES and word not in known.CONNECTIVES for word in core.split()
    )


def _parts(text: str, spelling: str) -> tuple[Shape, str, list[str]]:
    if _JOINT.search(text):
        return Shape.JOINT_VENTURE, _core(plain(_JOINT.sub(" ", text))) + " jv", _members(text)
    if len(halves := _TRADING_AS.split(text)) == 2 and (legal := _core(plain(halves[0]))):
        return Shape.TRADE_NAME, legal, [_core(plain(halves[1]))]
    if len(halves := _BETWEEN_LANGUAGES.split(text)) == 2:
        first, second = (_core(plain(half)) for half in halves)
        if first and _is_translation(first, second):
            return Shape.BILINGUAL, first, [second]
    if bracketed := _BRACKETED.search(text):
        inside, outside = _core(plain(bracketed[1])), _core(plain(text.replace(bracketed[0], " ")))
        for short, long in ((inside, outside), (outside, inside)):
            if _is_short_for(short, long):
                return Shape.SHORT_FORM, long, [short]
    if _TWO_COMPANIES.search(spelling) and _BETWEEN_MEMBERS.search(text) and "div" not in spelling:
        return Shape.JOINT_VENTURE, _core(spelling) + " jv", _members(text)
    branch = _AFTER_FORM.fullmatch(spelling)
    if branch and all(word in known.PLACES or re.fullmatch(r"[a-z]\d{3,5}", word) for word in branch[2].split()):
        return Shape.BRANCH, _core(branch[1]), []
    return Shape.SIMPLE, _core(spelling), []


def _core(spelling: str) -> str:
    words = _LONG_FORMS.sub("", spelling).split()
    if len(words) > 1 and words[0] in known.ARTICLES:
        del words[0]
    while len(words) > 1 and (words[-1] in _ANY_FORM or words[-1] == "the"):
        words.pop()
    return " ".join(_usual(word) for word in words if word != "and" and word not in ("inc", "ltd", "corporation", "co"))


@lru_cache(maxsize=200_000)
def _usual(word: str) -> str:
    """The singular, in full, of a word; and the common word of which it is a slip."""
    if len(word) > 4 and word.endswith("s") and not word.endswith("ss"):
        singular = word[:-3] + "y" if word.endswith("ies") else word[:-1]
        # Robert and Roberts are two people, so only common words lose their s.
        usual = _usual(singular)
        if usual in known.COMMON or usual in known.SHORT_FORMS.values():
            return usual
    word = known.SHORT_FORMS.get(word, word)
    if len(word) < 6 or word in known.COMMON or not word.isalpha():
        return word
    near = extractOne(word, _LONG_COMMON, scorer=OSA.distance, score_cutoff=1)
    # Electrix and Logistik are coined on purpose.
    return near[0] if near and near[0][0] == word[0] and (near[0][-1] == word[-1] or near[0][:-1] == word) else word


def _is_short_for(short: str, long: str) -> bool:
    """Whether it is the initials, with or without those of the small words."""
    letters, words = short.replace(" ", ""), long.split()
    if len(letters) < 2 or len(words) < 2 or letters in known.PLACES:
        return False
    initials = "".join(word[0] + ("?" if word in known.CONNECTIVES else "") for word in words)
    return bool(re.fullmatch(initials + "[cil]?", letters))


def _is_translation(first: str, second: str) -> bool:
    """Whether each word of either has its like in the other."""
    one, other = ([word for word in core.split() if word not in known.CONNECTIVES] for core in (first, second))
    if first == second:
        return True
    if len(one) < 2 or len(other) < 2:
        return False
    return all(
        any(_means(word, each) for each in others) for words, others in ((one, other), (other, one)) for word in words
    )


def _means(one: str, other: str) -> bool:
    english = [
        known.ENGLISH_FOR.get(word, known.ENGLISH_FOR.get(word.removesuffix("s"), word)) for word in (one, other)
    ]
    if one == other or _usual(english[0]).removesuffix("s") == _usual(english[1]).removesuffix("s"):
        return True
    shared = len(commonprefix(english))
    return shared >= 5 and (shared >= min(map(len, english)) - 3 or not known.COMMON.isdisjoint(english))


def _members(text: str) -> list[str]:
    """A member's own name may hold an `and` or a comma, so neighbouring pieces are tried together too."""
    pieces = [piece for piece in map(plain, _BETWEEN_MEMBERS.split(_JOINT.sub("/", text))) if piece]
    runs = (pieces[start : start + size] for size in (1, 2, 3) for start in range(len(pieces) - size + 1))
    return list(dict.fromkeys(_core(" ".join(run)) for run in runs))
