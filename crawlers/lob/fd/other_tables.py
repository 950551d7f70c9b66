"""The tables beside a zip's primary one, which say who was lobbied, and about what."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ijf_crawl.protocol import Data, tables
from ijf_crawl.protocol.context import warn

INSTITUTION, OTHER_INSTITUTION = "INSTITUTION", "OTHER_INSTITUTION_AUTRE"
NAME, TITLE = ("DPOH_FIRST_NM_PRENOM_TCPD", "DPOH_LAST_NM_TCPD"), "DPOH_TITLE_TITRE_TCPD"
CODE, CODE_NAME, OWN_SUBJECT = "SUBJECT_CODE_OBJET", "SMT_EN_DESC", "CUSTOM_SUBJ_OBJET_PERSO"
DETAIL_CODES, DESCRIPTION = (CODE, "ASSOC_SUBJECT_CODES_OBJET"), "DESCRIPTION"
CODES = "Codes_SubjectMatterTypes"
#: Without its full stop, `Hon` may be a given name.
HONORIFIC = re.compile(
    r"^(?:(?:(?:the |l['’]|le |la )?(?:right |rt\.? |tr[èe]s )?(?:honou?rable\b|hon\.)|(?:the|right|rt\.?) hon\b"
    r"|(?:mrs?|ms|mme|dre?)\b\.?|(?:senator|minister|sénat(?:eur|rice)|ministre)(?= ))\s*)+"
    r"|(?:,? (?:P\.C|M\.P)\.?|, (?:PC|MP))+$",
    re.IGNORECASE,
)


class Lists:
    """What one zip says of the records of one kind."""

    def __init__(self, data: Data, kind: str, id_column: str) -> None:
        self._data, self._kind, self._id = data, kind.title(), id_column
        targets = [f"{self._kind}_{'Dpoh' if kind == 'communication' else 'GovernmentInst'}"]
        subjects, details = f"{self._kind}_SubjectMatters", f"{self._kind}_SubjectMatterDetails"
        needs = {"institutions": targets, "lobbied": targets}
        needs |= {"subjects": [subjects, details, CODES], "descriptions": [details]}
        lacking = [table for table in (*targets, subjects, details, CODES) if not self._has(table)]
        self._is_whole = {name: set(lacking).isdisjoint(own) for name, own in needs.items()}
        if lacking:
            names = ", ".join(name for name, is_whole in self._is_whole.items() if not is_whole)
            warn(
                f"the file lacks {', '.join(f'{table}Export.csv' for table in lacking)}, so these are not known of "
                f"every {kind}: {names}. What earlier imports gave stays. Import the whole zip"
            )
        self._found: dict[str, dict[str, tuple[str, ...]]] = {name: {} for name in needs}
        for name, row, text in self._entries():
            by_id, number = self._found[name], row[id_column].removesuffix(".0")
            if text and text not in (known := by_id.get(number, ())):
                # A few names recur in a million rows.
                by_id[number] = (*known, sys.intern(text))

    def of(self, number: str) -> dict[str, list[str] | None]:
        """Sorted, so that a file in another order is no change. A list is None if a missing table may hold it."""
        return {
            name: sorted(by_id.get(number, ())) or ([] if self._is_whole[name] else None)
            for name, by_id in self._found.items()
        }

    def _entries(self) -> Iterator[tuple[str, tables.Row, str]]:
        for row in self._own_rows("Dpoh", [*NAME, INSTITUTION], [TITLE, OTHER_INSTITUTION]):
            institution = _institution(row)
            yield "institutions", row, institution
            yield "lobbied", row, ", ".join(filter(None, [_person(row), row[TITLE], institution]))
        for table, column in (("GovernmentInst", INSTITUTION), ("ManuallyEntered_GovernmentInst", OTHER_INSTITUTION)):
            for row in self._own_rows(table, [column]):
                yield "institutions", row, row[column]
                yield "lobbied", row, row[column]
        yield from self._subjects()

    def _subjects(self) -> Iterator[tuple[str, tables.Row, str]]:
        """After 2024-09-30 they are only in the table of details, several to a cell."""
        names = {row[CODE]: row[CODE_NAME] for row in self._rows(CODES, [CODE, CODE_NAME])}
        spelled_out = defaultdict[str, set[str]](set)
        # With no table of codes, bare codes would take the place of the names that are known.
        for row in self._own_rows("SubjectMatters", [CODE], [OWN_SUBJECT]) if names else ():
            if row[OWN_SUBJECT]:
                spelled_out[row[CODE]].add(row[self._id])
            yield "subjects", row, row[OWN_SUBJECT] or names.get(row[CODE], row[CODE])
        for row in self._own_rows("SubjectMatterDetails", [DESCRIPTION], DETAIL_CODES):
            yield "descriptions", row, " ".join(row[DESCRIPTION].split())
            for code in re.findall(r"[^,;\s]+", " ".join(row[column] for column in DETAIL_CODES)) if names else ():
                if row[self._id] not in spelled_out[code]:
                    yield "subjects", row, names.get(code, code)

    def _own_rows(self, table: str, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tables.Row]:
        return self._rows(f"{self._kind}_{table}", [self._id, *columns], optional)

    def _rows(self, table: str, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tables.Row]:
        if self._has(table):
            yield from tables.rows(self._data, columns, optional=optional, member=_member(table), null="null")

    def _has(self, table: str) -> bool:
        return tables.has_member(self._data, _member(table))


def _member(table: str) -> str:
    """The letter case varies, and one name has a space in it."""
    return f"{table}*Export.csv"


def _person(official: tables.Row) -> str:
    """Empty if the row names only a post."""
    return HONORIFIC.sub("", " ".join(" ".join(official[column] for column in NAME).split())).strip(" ,-")


def _institution(official: tables.Row) -> str:
    listed, typed = official[INSTITUTION], official[OTHER_INSTITUTION]
    return typed if typed and (not listed or listed.casefold().startswith("other")) else listed
