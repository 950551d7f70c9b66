"""Names of the bundled databases and sources, and the placeholder dates."""

from datetime import datetime
from enum import StrEnum
from typing import Any


def _names(enum_name: str, words: str) -> Any:
    # Modules spell members both ways, `DB.lob` and `DB.LOB`; the second is an alias.
    spellings = [(spell(word), word) for spell in (str.lower, str.upper) for word in words.split()]
    return StrEnum(enum_name, spellings)


DB = _names("DB", "lob rep don cha apt pro tst gra exp sal ati cor")
S = _names("S", "fd bc ab sk mb on qc nb ns pe nl yt nt nu vi va f3 fp ft w3 demo pd to mp ts fh")

DMIN = datetime(1900, 1, 1)
DMAX = datetime(9999, 12, 31)
