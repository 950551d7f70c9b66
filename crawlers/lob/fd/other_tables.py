"""The tables beside a zip's primary one, which say who was lobbied, and about what."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ijf_crawl.protocol import Data, tables

INSTITUTION, OTHER_INSTITUTION = "INSTITUTION", "OTHER_INSTITUTION_AUTRE"
NAME, TITLE = ("DPOH_FIRST_NM_PRENOM_TCPD", "DPOH_LAST_NM_TCPD"), "DPOH_TITLE_TITRE_TCPD"
CODE, CODE_NAME, OWN_SUBJECT = "SUBJECT_CODE_OBJET", "SMT_EN_DESC", "CUSTOM_SUBJ_OBJET_PERSO"


def read(data: Data, kind: str, id_column: str) -> dict[str, dict[str, list[str]]]:
    """Each list that the zip has a table for, by the id of its record."""
    found: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, row, text in _entries(data, kind, id_column):
        if text:
            # A few names recur in a million rows.
            found[name][row[id_column].removesuffix(".0")].add(sys.intern(text))
    # Sorted, so that a file in another order is no change.
    return {name: {number: sorted(by_id.pop(number)) for number in list(by_id)} for name, by_id in found.items()}


def _entries(data: Data, kind: str, id_column: str) -> Iterator[tuple[str, tables.Row, str]]:
    for row in _rows(data, f"{kind}_DpohExport", [id_column, *NAME, INSTITUTION], [TITLE, OTHER_INSTITUTION]):
        institution = _institution(row)
        person = " ".join(row[column] for column in NAME).strip()
        yield "institutions", row, institution
        yield "lobbied", row, ", ".join(filter(None, [person, row[TITLE], institution]))
    for table, column in (("GovernmentInst", INSTITUTION), ("ManuallyEntered_GovernmentInst", OTHER_INSTITUTION)):
        for row in _rows(data, f"{kind}_{table}Export", [id_column, column]):
            yield "institutions", row, row[column]
            yield "lobbied", row, row[column]
    names = {row[CODE]: row[CODE_NAME] for row in _rows(data, "Codes_SubjectMatterTypesExport", [CODE, CODE_NAME])}
    for row in _rows(data, f"{kind}_SubjectMattersExport", [id_column, CODE], [OWN_SUBJECT]):
        yield "subjects", row, row[OWN_SUBJECT] or names.get(row[CODE], row[CODE])


def _institution(official: tables.Row) -> str:
    listed, typed = official[INSTITUTION], official[OTHER_INSTITUTION]
    return typed if typed and (not listed or listed.casefold().startswith("other")) else listed


def _rows(data: Data, table: str, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tables.Row]:
    if tables.has_member(data, member := f"{table}.csv"):
        yield from tables.rows(data, columns, optional=optional, member=member, null="null")
