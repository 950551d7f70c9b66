"""Holds each office's list against the count and sum that the City states, in this import or in an earlier one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from ijf_crawl.protocol import cents, current, tables, values
from ijf_crawl.protocol.context import warn

from .sheets import File

Offices = dict[tuple[str, str], list[tables.Row]]

#: The files of this import that have been read, by address.
files: dict[str, File] = {}


def stated_count(file: File) -> int | None:
    """Of the file's records, which include the rows of its summary."""
    if file.exported:
        return sum(file.exported) + len(file.summary)
    stated, listed = _summaries([*files.values(), file]), _by_office(file.gifts)
    if not (listed and listed.keys() <= stated.keys()):
        return None
    return sum(int(stated[key][0]["stated_count"]) for key in listed) + len(file.summary)


def check(file: File) -> None:
    """An import's files are checked together, when the last is read."""
    files[current().edge.req.url] = file
    # A crawl shows one warning of each kind, so these are joined.
    if len(files) >= len(current().scheduler.imported_files) and (doubts := list(_doubts([*files.values()]))):
        warn("; ".join(doubts))


def _doubts(imported: list[File]) -> Iterator[str]:
    """What could not be checked. A list that disagrees with its summary raises."""
    stated, listed = _summaries(imported), _by_office(gift for file in imported for gift in file.gifts)
    summary = _by_office(row for file in imported for row in file.summary)
    searched = _by_office(gift for file in imported if file.exported for gift in file.gifts)
    stored = _by_office(row for row in _stored() if not row["stated_count"])
    elections, gaps = {election for election, _ in (*listed, *summary)}, []
    for key, (row, *_) in sorted(stated.items(), key=lambda each: -int(each[1][0]["stated_count"])):
        if key in listed or key[0] not in elections:
            continue
        if key in stored and key in summary:
            _compare(stored[key], row, "the imported records")
        elif key not in stored and row["stated_count"] != "0":
            gaps.append(f"{int(row['stated_count']):,} for {_name(row)}")
    if gaps:
        yield f"the summary states contributions whose lists are not imported: {', '.join(gaps)}"
    for key, gifts in listed.items():
        name = _name(gifts[0])
        if gone := {row["rid"] for row in stored.get(key, [])} - {gift["rid"] for gift in gifts}:
            yield f"the file lacks {len(gone):,} of the records imported for {name}. Unless it corrects them, they stay"
        if key in searched:
            continue  # A search may be for a part of an office, and has its own count.
        if key in stated:
            _compare(gifts, stated[key][0], "the rows")
        else:
            yield f"the rows for {name} are not checked. Import the City's summary of that election too"


def _compare(gifts: list[tables.Row], stated: tables.Row, what: str) -> None:
    added = sum(cents.amount(gift["amount_text"] or "") or 0 for gift in gifts)
    if (len(gifts), added) != (int(stated["stated_count"]), Decimal(stated["stated_sum"])):
        raise tables.UnexpectedTable(
            f"{what} for {_name(stated)} are {len(gifts)} and add up to {added}, but the City's summary states "
            f"{stated['stated_count']} and {stated['stated_sum']}. Download both again, and import them in one zip"
        )


def _summaries(imported: list[File]) -> Offices:
    stored = _by_office(row for row in _stored() if row["stated_count"])
    return stored | _by_office(row for file in imported for row in file.summary)


def _stored() -> list[tables.Row]:
    names = ("rid", "election", "office", "amount_text", "stated_count", "stated_sum")
    return [{name: getattr(row, name) for name in names} for row in current().scheduler.querier.data]


def _by_office(rows: Iterable[tables.Row]) -> Offices:
    found = defaultdict(list)
    for row in rows:
        found[row["election"], values.folded(row["office"] or "")].append(row)
    return dict(found)


def _name(row: tables.Row) -> str:
    return f"{row['office']} in the {row['election']}"
