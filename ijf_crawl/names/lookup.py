"""Picks names out of the table of all names by their terms. Only those become Python objects."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from ijf_crawl.names.findings import NamesByCore, Order, indexed
from ijf_crawl.names.rows import TEXT

#: A boolean for each row.
Mask: TypeAlias = pa.Array


class Lookup:
    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self._flat: dict[str, tuple[pa.Array, pa.Array]] = {}

    def having(self, column: str, terms: pa.Array) -> Mask:
        values, rows = self._flattened(column)
        if not len(found := rows.filter(among(values, terms))):
            return pa.repeat(False, len(self.table))
        # This marks the rows whose numbers were found, with no hash table.
        return pc.is_valid(pc.inverse_permutation(found, max_index=len(self.table) - 1))

    def held(self, column: str, terms: pa.Array) -> pa.Array:
        """Those of the terms that some name has."""
        values, _ = self._flattened(column)
        return values.filter(among(values, terms))

    def shared(self, column: str, terms: pa.Array) -> pa.Array:
        """Those of the terms that several names have."""
        counted = pc.value_counts(self.held(column, terms))
        return counted.field("values").filter(pc.greater(counted.field("counts"), 1))

    def terms(self, column: str, mask: Mask) -> pa.Array:
        return terms_in(self.table.select([column]).filter(mask), column)

    def rows(self, mask: Mask, *columns: str) -> Iterator[tuple[Any, ...]]:
        """In the order in which the names were first seen."""
        picked = self.table.select(list({"seen", "name", *columns})).filter(mask)
        return rows_in(picked.sort_by([("seen", "ascending"), ("name", "ascending")]).select(columns))

    def by_core(self, mask: Mask) -> tuple[NamesByCore, Order]:
        rows = list(self.rows(mask, "core", "name", "seen"))
        return indexed((core, name) for core, name, _ in rows), Order({name: seen for _, name, seen in rows})

    def _flattened(self, column: str) -> tuple[pa.Array, pa.Array]:
        if column not in self._flat:
            lists = self.table[column].combine_chunks()
            self._flat[column] = lists.flatten(), pc.list_parent_indices(lists)
        return self._flat[column]


def among(values: pa.Array | pa.ChunkedArray, wanted: pa.Array | pa.ChunkedArray) -> Mask:
    # Arrow makes a hash table of what is wanted, which costs far more than looking things up in a small one.
    if len(values) * 4 < len(wanted):
        wanted = wanted.filter(among(wanted, values))
    return _whole(pc.is_in(values, _whole(wanted)))


def either(*masks: Mask) -> Mask:
    return reduce(pc.or_, masks)


def together(*arrays: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pa.concat_arrays([*map(_whole, arrays)])


def texts(values: Iterable[str]) -> pa.Array:
    return pa.array(list(values), TEXT)


def terms_in(table: pa.Table, column: str) -> pa.Array:
    return table[column].combine_chunks().flatten()


def rows_in(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def _whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
