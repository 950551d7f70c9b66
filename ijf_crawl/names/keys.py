"""The name key, in Python and in SQL, and the ids that derive from it."""

import hashlib
import re
import unicodedata

_ENDINGS = (
    "( (inc|incorporated|incorporee|ltd|limited|ltee|limitee|corp|corporation|co|cie|ulc|llc|llp|lp|senc|sencrl))+$"
)
_DROPPED, _BETWEEN_WORDS, _ENDING = re.compile("[.'’]"), re.compile(r"[\W_]+"), re.compile(_ENDINGS)

#: `name_key` as an SQL expression over `name`.
NAME_KEY_SQL = rf"""
    regexp_replace(regexp_replace(replace(trim(regexp_replace(regexp_replace(
        replace(replace(strip_accents(lower(name)), 'œ', 'oe'), '&', ' and '),
    '[.''’]', '', 'g'), '[^\pL\pN]+', ' ', 'g')), ' et ', ' and '), '^the ', ''), '{_ENDINGS}', '')
"""


def folded(name: str) -> str:
    """In lower case and without accents."""
    if name.isascii():
        return name.lower()
    letters = unicodedata.normalize("NFD", "".join(map(str.lower, name)))
    bare = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    return unicodedata.normalize("NFC", bare).replace("œ", "oe")


def plain(name: str) -> str:
    """Without case, accents and punctuation. Names that agree in this are one spelling."""
    words = _BETWEEN_WORDS.sub(" ", _DROPPED.sub("", folded(name).replace("&", " and ")))
    return words.strip().replace(" et ", " and ")


def name_key(name: str) -> str:
    """The name without case, accents, punctuation, a leading The, and endings such as Inc. and Ltée."""
    return key_of_plain(plain(name))


def key_of_plain(spelling: str) -> str:
    return _ENDING.sub("", spelling.removeprefix("the "))


def key_id(key: str) -> str:
    """The id of an organization whose first name had this key."""
    return "org-" + hashlib.sha256(key.encode()).hexdigest()[:14]


def spelling_id(spelling: str) -> str:
    """The id of an organization that a person has parted from an older one with the same key."""
    return key_id(f"={spelling}")
