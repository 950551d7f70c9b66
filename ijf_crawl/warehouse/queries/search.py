"""Finds records by parts of words, in a scan. The patterns ignore case and accents, so no folded copy is stored."""

import re
import unicodedata
from collections import defaultdict
from datetime import date
from functools import cache

from ijf_crawl.exports.export import Relation
from ijf_crawl.warehouse.queries.questions import between, of_source
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import quoted
from ijf_crawl.words import fold

_ACCENTED = (range(0xC0, 0x500), range(0x1E00, 0x2000))
_ACCENTS = r"[\x{300}-\x{36f}]*"
_APOSTROPHES = "'’‘"


def hits(
    connection: Connection, words: list[str], source: str | None, first: date | None = None, last: date | None = None
) -> Relation:
    """Records of which some version holds every word. The latest such version is shown."""
    patterns = [_pattern(word) for word in words]
    around = quoted(f"(?is).{{0,60}}{patterns[0]}.{{0,120}}")
    # A quick pass over the JSON as it is stored. It also matches names of fields, which the second does not.
    quick = [
        " OR ".join(f"regexp_matches({column}, {quoted(pattern)}, 'i')" for column in ("rid", "text", "fields"))
        for word, pattern in zip(words, patterns, strict=True)
        if not set(word) & set('"\\')
    ]
    tests = [of_source(connection, source), between("rdate", first, last), *quick]
    return connection.sql(f"""
        WITH candidates AS MATERIALIZED (
            FROM record_versions WHERE {" AND ".join(f"({test})" for test in tests)}
        ),
        found AS (
            SELECT *, concat_ws(' ', array_to_string(fields ->> '$.*', ' '), text, rid) AS words
            FROM candidates
            WHERE {" AND ".join(f"regexp_matches(words, {quoted(pattern)}, 'i')" for pattern in patterns)}
            QUALIFY row_number() OVER (PARTITION BY db, s, rid ORDER BY place DESC) = 1
        )
        SELECT
            db, s, rid, rdate, source_url AS url, seen_at AS fetched_at,
            coalesce(nullif(regexp_extract(text, {around}), ''), regexp_extract(words, {around})) AS snippet,
            fields, removed_at
        FROM found JOIN (SELECT db, s, rid, removed_at FROM records) USING (db, s, rid)
        ORDER BY rdate DESC NULLS LAST, db, s, rid
    """)


def unread_documents(connection: Connection, source: str | None) -> int:
    """How many documents of current records a search misses, wholly or in part. The build has counted them."""
    total = (
        f"SELECT coalesce(sum(unread_documents), 0) FROM steps.latest_versions WHERE {of_source(connection, source)}"
    )
    return int(connection.sql(total).fetchall()[0][0])


def _pattern(word: str) -> str:
    # Letter by letter, a number keeps its commas. NFC restores what a search does not take apart, such as Hangul.
    folded = unicodedata.normalize("NFC", "".join(map(fold, word)))
    return "".join(map(_piece, re.findall("oe|ae|ss|.", folded)))


def _piece(folded: str) -> str:
    """Matches a letter, or two for which one may stand."""
    if len(folded) > 1:
        return f"(?:[{_variants()[folded]}]{_ACCENTS}|{''.join(map(_piece, folded))})"
    alike = _APOSTROPHES if folded in _APOSTROPHES else _variants()[folded]
    return rf"[\x{{{ord(folded):x}}}{alike}]{_ACCENTS}"


@cache
def _variants() -> defaultdict[str, str]:
    """For each folded text, the letters that fold to it."""
    variants: defaultdict[str, str] = defaultdict(str)
    for letter in (chr(code) for block in _ACCENTED for code in block):
        variants[fold(letter)] += letter
    return variants
