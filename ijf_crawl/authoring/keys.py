"""Finds the column, or the few, that tell a dataset's rows apart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from ijf_crawl.authoring.columns import INTEGER, Column, names, names_a_code

#: The share of rows that an id must tell apart. With less, an id of several columns is looked for first.
_NEARLY, _MOSTLY = 0.95, 0.75
_MOST_COLUMNS, _MOST_TRIED = 3, 6
_ROW_HEADING = re.compile(r"(row|line|ligne|record|seq)_?(id|no|num|number)|object_?id|fid")
_BARE_HEADING = re.compile(r"|id|no|n|num|number|numero|row|line|ligne|index|seq|(column|unnamed)_\d+")
#: A supplier's number may differ in every row of a small file, and is still not the row's.
_names_something_else = names(
    "code|supplier|vendor|fournisseur|business|entreprise|neq|recipient|beneficiaire|donor|client|buyer|riding|ward"
    "|org|organization|department|program|category|commodity|amendment|modification|offer"
)


class Key(NamedTuple):
    columns: list[Column]
    #: How many different ids it gives, and how many rows have none or share theirs.
    distinct: int
    doubtful: int


def of(columns: Sequence[Column], rows: int) -> Key:
    if not all(column.hashes is not None for column in columns):
        return Key(list(columns), rows, 0)
    times = Counter(hash(cells) for cells in zip(*(each.hashes or () for each in columns), strict=True) if any(cells))
    return Key(list(columns), len(times), rows - sum(count == 1 for count in times.values()))


def find(columns: list[Column], rows: int) -> Key | None:
    """Names and amounts may differ by chance, so a column must also be called, or look like, an id."""
    usable = [each for each in columns if each.hashes and not (each.is_optional or names_a_code(each.words))]
    texts = [each for each in usable if each.type is str and not _runs_from_one(each)]
    own = [each for each in texts if each.holds_ids and not _names_something_else(each.words)]
    own += [each for each in texts[:1] if each.holds_serial_codes and each not in own and not each.holds_ids]
    alone = sorted((of([each], rows) for each in own), key=lambda key: key.doubtful)
    if alone and alone[0].distinct >= _NEARLY * rows:
        return alone[0]
    parts = [each for each in usable if each.holds_ids or (each.is_called_part and _is_short(each))]
    parts = sorted(dict.fromkeys(own + parts), key=lambda each: (each not in own, not each.is_called_part))
    for size in range(2, _MOST_COLUMNS + 1):
        tried = (some for some in combinations(parts[:_MOST_TRIED], size) if some[0] in own)
        keys = [of(sorted(some, key=columns.index), rows) for some in tried]
        if (best := min(keys, key=lambda key: key.doubtful, default=None)) and best.distinct >= _NEARLY * rows:
            return best
    if alone and alone[0].distinct >= _MOSTLY * rows:
        return alone[0]
    return next((key for each in texts if each.holds_ids and not (key := of([each], rows)).doubtful), None)


def repeating(columns: list[Column], rows: int) -> list[Key]:
    """The columns that are called the row's id, but that some rows share."""
    own = (each for each in columns if each.hashes and each.holds_ids and not _names_something_else(each.words))
    return [key for each in own if (key := of([each], rows)).distinct < each.filled]


def is_numbering(column: Column) -> bool:
    """A line's number within its order starts again, and is data."""
    if _ROW_HEADING.fullmatch(column.words):
        return all(map(INTEGER.fullmatch, column.cells)) and (column.counts_up or _never_repeats(column))
    return column.heading.lower() == "_id" or bool(_BARE_HEADING.fullmatch(column.words) and _runs_from_one(column))


def _never_repeats(column: Column) -> bool:
    return all(count == 1 for count in column.cells.values())


def _runs_from_one(column: Column) -> bool:
    """Also once the file is sorted anew, or has lost a few rows."""
    if column.counts_up:
        return True
    if not column.cells or column.has_codes or not all(map(INTEGER.fullmatch, column.cells)):
        return False
    return _never_repeats(column) and max(map(int, column.cells)) <= column.filled * 1.2 + 1


def _is_short(column: Column) -> bool:
    """A name may be reworded, which must not change an id."""
    return column.type in (str, int) and not any(" " in cell for cell in column.cells)
