"""Tells text from a font that does not say which letters it draws, such as `7DPDUDFN` for `Tamarack`."""

import re

# Control codes, private characters and the mark of an unknown one. U+F000 to U+F0FF are also the bullets of Word.
_NO_LETTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SYMBOLS = re.compile("[\uf000-\uf0ff]")
# In most fonts a letter's glyph number is its code less 29. That turns capitals into $ to =, and the rest into D to ].
_SHIFTED = re.compile(r"[$-=][D-\]]{6,}")
_SHIFTED_VOWELS = "DHLRX\\"
# A font that was cut down to the letters in use may number them as they first appear, from the code of "!".
_IN_ORDER_OF_USE = '!"#'
_TOKEN = re.compile(r"[^ \t\r\n]+")


def is_in(text: str) -> bool:
    if not (_NO_LETTER.search(text) or _IN_ORDER_OF_USE in text or any(map(_is_shifted, _SHIFTED.findall(text)))):
        return False
    return any(map(_is_garbled, _TOKEN.findall(text)))


def without(text: str, unless_in: str) -> str:
    return _TOKEN.sub(lambda token: "" if _is_garbled(token[0]) and token[0] not in unless_in else token[0], text)


def _is_garbled(token: str) -> bool:
    # A character that stands alone is a bullet, and one that is repeated is a leader.
    if len(set(token)) > 1 and (odd := set(_NO_LETTER.findall(token))):
        return len(odd) > 2 or not all(map(_SYMBOLS.match, odd))
    shifted = _SHIFTED.match(token)
    return token.startswith(_IN_ORDER_OF_USE) or (shifted is not None and _is_shifted(shifted[0]))


def _is_shifted(word: str) -> bool:
    """Capitals after a sign or a digit may be real. Then they have their own vowels, and not those of the shift."""
    letters = word[1:]
    own, shifted = (sum(map(letters.count, vowels)) / len(letters) for vowels in ("EIOUY", _SHIFTED_VOWELS))
    return own < 0.25 and shifted >= 0.33
