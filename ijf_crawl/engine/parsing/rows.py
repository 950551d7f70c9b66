"""Turns a response's sections into nodes, so that one bad row of a file costs one row.

If the crawler fails on a row because of a cell, it is given the row again with that cell empty. If it still fails, or
if the table's reader could not split the row, the row is stored as its raw text.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from ijf_crawl.display import counted
from ijf_crawl.loading.hooks import CrawlerError, CrawlerFault, Hooks, Node
from ijf_crawl.protocol import SKIP, STOP, Data, Download, Edge, ids, paging, unread
from ijf_crawl.protocol.tables import UnexpectedTable
from ijf_crawl.protocol.unread import UNREAD, Unread, UnreadCell, UnreadRow


class _Failure(NamedTuple):
    section: Data
    error: CrawlerError
    #: The row as it reads without its bad cells, if it does.
    mended: Node | None


class Rows:
    """Of one response. It must be made before any of the crawler's functions sees the response."""

    def __init__(self, hooks: Hooks, data: Data, edge: Edge, url: str) -> None:
        self._hooks, self._data, self._edge, self._url = hooks, data, edge, url
        self._unread = Unread(has_rows=isinstance(data.data, Download))
        # A file beneath a record is one of its pages, and fails as a page does.
        self._is_lenient = edge.p_rid in (None, "", SKIP)
        UNREAD.set(self._unread if self._is_lenient else None)
        #: What the crawler raised on single sections.
        self.errors: list[CrawlerError] = []
        #: Why the rest of the response is lost. The rows before that are kept.
        self.cut_short_by: CrawlerError | None = None
        #: Why each row that is stored as raw text could not be read.
        self.unread_rows: list[str] = []
        self._failures: list[_Failure] = []
        self._sections, self._rows_lead_on = 0, False
        self._owners: set[str] = set()

    @property
    def unread_cells(self) -> list[str]:
        return list(self._unread.cells.values())

    def nodes(self) -> Iterator[Node]:
        """Those of bad rows come last, as only the whole file shows whether they are few."""
        node_of, edge, url, found = self._hooks.node, self._edge, self._url, self._unread
        try:
            for section in self._hooks.sections(self._data):
                self._sections += 1
                # `parse` may change the row before it fails.
                row = section.data.copy() if found.has_rows and type(section.data) is dict else None
                try:
                    node = node_of(section, edge, url)
                except CrawlerError as error:
                    if row is None or not self._is_lenient or len(self._failures) >= unread.MOST_ROWS:
                        yield self._broken(section, error)
                    else:
                        self._set_aside(Data(section.label, row), error)
                    continue
                if node.edges and row is not None and section.label != paging.NEXT:
                    self._rows_lead_on = True
                if found.owners and node.rid in found.owners:
                    self._owners.add(node.rid)
                yield node
        except CrawlerError as error:
            if not self._sections:
                raise
            self.cut_short_by = error
        if self._failures or found.rows:
            yield from self._of_bad_rows()

    def _broken(self, section: Data, error: CrawlerError) -> Node:
        self.errors.append(CrawlerError(error.kind, str(error)))  # A copy holds no frames.
        return Node(section, STOP, None, [], is_broken=True)

    def _set_aside(self, section: Data, error: CrawlerError) -> None:
        mended = None
        with suppress(TypeError):  # The row holds something that cannot be copied.
            mended = self._without_bad_cells(Data(section.label, deepcopy(section.data)), error)
        self._failures.append(_Failure(section, CrawlerError(error.kind, str(error), error.rid), mended))

    def _without_bad_cells(self, section: Data, error: CrawlerError) -> Node | None:
        """Readers of dates and numbers quote the text that they refuse, and that finds the cell."""
        emptied: list[tuple[Any, Any, str]] = []
        read: Node | CrawlerError = error
        while isinstance(read, CrawlerError):
            said = str(read.__cause__) if isinstance(read.__cause__, ValueError) else ""
            quoted = [place for place in unread.places(section.data) if place[2] and repr(place[2]) in said]
            if not (quoted := [place for place in quoted if isinstance(place[2], str)]):
                return None
            for row, column, cell in quoted:
                row[column] = UnreadCell.of(cell)
            emptied += quoted
            read = self._attempt(section)
        # Another column may hold the same text with good reason.
        for row, column, cell in emptied if len(emptied) > 1 else ():
            row[column] = cell
            if isinstance(again := self._attempt(section), Node):
                read = again
            else:
                row[column] = UnreadCell.of(cell)
        return read if read.is_saved and error.rid in (None, read.rid) else None

    def _attempt(self, section: Data) -> Node | CrawlerError:
        try:
            return self._hooks.node(Data(section.label, deepcopy(section.data)), self._edge, self._url)
        except CrawlerError as error:
            return error

    def _of_bad_rows(self) -> Iterator[Node]:
        mended = [failure for failure in self._failures if failure.mended]
        failed = [failure for failure in self._failures if not failure.mended]
        if unread.is_whole_column(len(mended), self._sections, self._sections):
            mended, failed = [], self._failures
        for number, failure in enumerate(mended):
            self._unread.cells["mended", number] = str(failure.error)
            yield from filter(None, [failure.mended])
        split = list(self._unread.rows.values())
        if self.cut_short_by or self._are_too_many(split, len(failed)):
            yield from (self._broken(failure.section, failure.error) for failure in failed)
            if split and not self.cut_short_by:
                fault = CrawlerFault(UnexpectedTable.__name__, "sections", self._data.label, is_about_file=True)
                message = f"{counted(len(split), 'row')} cannot be read. The first: {split[0].reason}"
                self.cut_short_by = CrawlerError(fault, message)
            return
        seen = ids.Occurrences()
        for row in split:
            owners = row.owners & self._owners
            yield from self._as_text(row, min(owners) if len(owners) == 1 else None, seen)
        for section, error, _ in failed:
            yield from self._as_text(unread.of_crawler(section.data, f"{error.kind}: {error}"), error.rid, seen)

    def _are_too_many(self, split: list[UnreadRow], failed: int) -> bool:
        """Each table of a zip or workbook is judged by itself too."""
        sizes, by_table = self._unread.sizes, Counter(row.table for row in split if row.table)
        rows = max(self._sections + len(split), sum(sizes.get(table, 0) for table in by_table))
        if self._rows_lead_on and (split or failed):
            return True  # What such a row leads to would seem to have been taken down.
        return unread.are_too_many(len(split) + failed, rows) or any(
            unread.are_too_many(count, sizes[table]) for table, count in by_table.items() if table in sizes
        )

    def _as_text(self, row: UnreadRow, rid: str | None, seen: ids.Occurrences) -> Iterator[Node]:
        if self._hooks.is_purged and any(map(self._hooks.is_purged, (*row.owners, *row.cells))):
            return
        if rid is None:
            ((digest, _),) = ids.for_rows([{str(place): cell for place, cell in enumerate(row.cells)}], seen=seen)
            rid = f"unread/{digest}"
        self.unread_rows.append(row.reason)
        section = Data(unread.LABEL, {unread.TEXT: row.text, "cells": list(row.cells)})
        yield Node(section, rid, None, [], is_saved=True, why_unread=row.reason)
