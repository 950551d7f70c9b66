"""Holds each office's list against the count and sum that the City states, in this file or in an earlier import."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from ijf_crawl.protocol import cents, current, tables, values
from ijf_crawl.protocol.context import warn

from .sheets import File

Offices = dict[tuple[str, str], list[tables.Row]]


def stated_count(file: File) -> int | None:
    if file.exported:
        return sum(file.exported)
    stated, listed = _summaries(file), _by_office(file.gifts)
    return (
        sum(int(stated[key][0]["stated_count"]) for key in listed)
        if listed and listed.keys() <= stated.keys()
        else None
    )


def check(file: File) -> None:
    # A crawl shows one warning of each kind, so these are joined.
    if doubts := list(_doubts(file)):
        warn("; ".join(doubts))


def _doubts(file: File) -> Iterator[str]:
    """What could not be checked. A list that disagrees with its summary raises."""
    stated, listed = _summaries(file), _by_office(file.gifts)
    stored = _by_office(row for row in _stored() if not row["stated_count"])
    for key, (row, *_) in _by_office(file.summary).items():
        if key in stored and key not in listed:
            _compare(stored[key], row, "the imported records")
        elif listed and key not in listed and row["stated_count"] != "0":
            yield f"the summary states {row['stated_count']} contributions for {_name(row)}, and the file has none"
    for key, gifts in listed.items():
        name = _name(gifts[0])
        if gone := {row["rid"] for row in stored.get(key, [])} - {gift["rid"] for gift in gifts}:
            yield f"the file lacks {len(gone):,} of the records imported for {name}. Unless it corrects them, they stay"
        if file.exported:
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


def _summaries(file: File) -> Offices:
    return _by_office(row for row in _stored() if row["stated_count"]) | _by_office(file.summary)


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
