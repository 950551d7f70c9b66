"""Finds a dataset's columns in a file whose publisher may have renamed some, or added a sheet."""

import glob
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ijf_crawl.protocol import tables, unread
from ijf_crawl.protocol.context import note_headings, quiet, warn
from ijf_crawl.protocol.tables import NoHeader, Row, UnexpectedTable, files, headers
from ijf_crawl.protocol.tree import Data

#: Reads the rows anew at each call.
Reader = Callable[[], Iterator[Row]]
#: A table, with our heading for each of its own that differs.
_Found = tuple[tables.Table, dict[str, str]]
_MOST_KEYS = 2000
_ADVICE = "If a column was renamed, add its new heading to the crawler's also="


@dataclass(frozen=True)
class Layout:
    """Rows are given under these headings, whatever the file calls them."""

    required: Sequence[str]
    optional: Sequence[str]
    #: Whether the second heading is another name for the first: as declared, and else by its words.
    is_also: Callable[[str, str], bool]
    means: Callable[[str, str], bool]
    dates: Sequence[str] = ()
    totals: Sequence[str] = ()
    #: Sheets that have some of the columns, and are known to be something else.
    other_sheets: Sequence[str] = ()

    def of_tables(self, data: Data) -> Reader:
        members = [file.member for file in files.within(data, "*.csv")]
        found = [each for member in members for each in self._tables(data, member)]
        return lambda: (row for table, names in found for row in renamed(table.rows(), names))

    def of_records(self, read: Reader) -> Reader:
        """A record of JSON or XML may leave out what is empty, so only all of them show the columns."""
        keys, count = Counter[str](), 0
        for count, row in enumerate(read(), 1):  # noqa: B007
            keys.update(row.keys())
            require_few(keys)
        unread.expect_rows()
        if not count:
            warn("the file has no records")
            return read
        declared = [*self.required, *self.optional]
        spellings = {key: name for key in keys if (name := spelled(key, declared))}
        renames = self._replacements([spellings.get(key, key) for key in keys])
        if lacking := [name for name in self.required if name not in {*spellings.values(), *renames}]:
            shown = ", ".join(keys)
            raise UnexpectedTable(f"no record has {lacking[0]!r}. They have {shown!r:.300}. {_ADVICE}")
        self._tell_of(renames)
        note_headings(keys)
        names = spellings | {theirs: ours for ours, theirs in renames.items()}
        if strays := [key for key in keys if key not in names and keys[key] < count]:
            warn(f"no field reads {', '.join(map(repr, strays[:5])):.300}, which only some records have")
        blank = dict.fromkeys(self.required, "")
        return lambda: (blank | row for row in renamed(read(), names))

    def _tables(self, data: Data, member: str | None) -> Iterator[_Found]:
        pattern = glob.escape(member) if member else "*.csv"
        read = partial(self._read, data, pattern, member)
        if not (sheets := tables.sheets(data, member=pattern)):
            yield from self._fitted(read)
            return
        # Sheets that lack a column are looked at one by one below, so the reader's warning of them is not needed.
        found = []
        with quiet(), suppress(NoHeader):
            found = read({})
        known = {table.sheet for table, _ in found}.union(self.other_sheets)
        for sheet in (name for name in sheets if name not in known):
            try:
                found += self._fitted(partial(read, sheet=glob.escape(sheet)))
            except NoHeader as error:
                # A sheet with most of the columns holds rows that belong, and a crawl without them is not complete.
                if len(error.missing) * 2 < len(self.required):
                    raise UnexpectedTable(f"{error}. {_ADVICE}, or name the sheet in other_sheets=") from error
                if len(error.missing) < len(self.required):
                    warn(f"a sheet was not read: {error}. If it is no part of the data, name it in other_sheets=")
        yield from found or read({})

    def _fitted(self, read: Callable[[dict[str, str]], list[_Found]]) -> list[_Found]:
        try:
            return read({})
        except NoHeader as error:
            if not (renames := self._replacements(error.headings)):
                raise
        found = read(renames)
        self._tell_of(renames)
        return found

    def _read(
        self, data: Data, pattern: str, member: str | None, renames: dict[str, str], sheet: str | None = None
    ) -> list[_Found]:
        required, dates = ([renames.get(name, name) for name in names] for names in (self.required, self.dates))
        found = tables.read(data, required, dates=dates, member=pattern, sheet=sheet, totals=self.totals)
        ours = {theirs: name for name, theirs in renames.items()}
        return [(table, ours) for table in found if table.member == member]

    def _replacements(self, header: Sequence[str]) -> dict[str, str]:
        """For each required heading that is gone, the new one that stands for it, if there is just one."""
        known = {headers.key(name) for name in (*self.required, *self.optional)}
        new, found = [name for name in header if name and headers.key(name) not in known], {}
        for name in headers.missing(list(header), self.required):
            fitting = [each for each in new if self.is_also(name, each)]
            fitting = fitting or [each for each in new if self.means(name, each)]
            if len(fitting) == 1:
                found[name] = fitting[0]
                new.remove(fitting[0])
        return found

    def _tell_of(self, renames: dict[str, str]) -> None:
        for ours, theirs in renames.items():
            if not self.is_also(ours, theirs):
                warn(f"the file has no {ours!r}, so {theirs!r} was read in its place. To confirm that, add it to also=")


def require_few(keys: Sized) -> None:
    if len(keys) > _MOST_KEYS:
        raise UnexpectedTable(f"the records have over {_MOST_KEYS:,} different keys, and so are no table")


def spelled(key: str, declared: Sequence[str]) -> str | None:
    """The heading that the key is, apart from case, accents and punctuation."""
    return key if key in declared else next((name for name in declared if not headers.missing([key], [name])), None)


def renamed(rows: Iterable[Row], names: dict[str, str]) -> Iterator[Row]:
    if all(theirs == ours for theirs, ours in names.items()):
        yield from rows
        return
    for row in rows:
        ours: Row = {}
        for name, cell in row.items():
            name = names.get(name, name)
            if cell and ours.get(name, "") not in ("", cell):
                raise UnexpectedTable(f"a record has {name!r} twice, in two spellings. Remove one")
            ours[name] = ours.get(name) or cell
        yield ours
