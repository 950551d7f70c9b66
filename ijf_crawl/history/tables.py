"""Says in which of a snapshot's tables an import proves an absence.

A table is the records with one label. An import has the whole of it if as many of its files give that label as did in
the editions before it. With fewer, it stands only for the earlier files that have the same names as its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ijf_crawl.display import counted
from ijf_crawl.protocol import unread
from ijf_crawl.protocol.context import file_name, file_stem
from ijf_crawl.store.parquet import Row


class File(NamedTuple):
    name: str
    #: The address that its records cite.
    url: str


class Reach(NamedTuple):
    #: As `crawls.tables` has them.
    tables: list[Row] | None
    #: What an import lacks, in words.
    lack: str | None = None


def of_crawl(files: Mapping[str, Sequence[File]]) -> Reach:
    """`files` has, for each label, the files that gave it. A crawl asked the site for all that there is."""
    return Reach([_table(label, own, is_whole=True) for label, own in sorted(files.items())])


def of_import(
    files: Mapping[str, Sequence[File]],
    crawls: Iterable[Row],
    extracts: Sequence[str],
    is_one_table: Callable[[], bool],
    split_into: int = 1,
) -> Reach:
    """`crawls` are the source's others, oldest first. `extracts` are labels of which no file has every record."""
    known, stems = _known(crawls), {file_stem(file.name) for own in files.values() for file in own}
    is_zip = any(file.name.lower().endswith(".zip") for own in files.values() for file in own)
    if split_into > 1 and len(stems) < split_into and not is_zip:
        # A record that these files lack may have moved to one of the others.
        lack = f"the import has {len(stems)} of the {split_into} files between which records move"
        return Reach([_table(label, own, is_whole=False) for label, own in sorted(files.items())], lack)
    lacking = [repr(label) for label in known if label not in files]
    if not files and len(known) <= 1 and is_one_table():
        return Reach(None)  # An empty file can only be the source's one table.
    tables = []
    for label, own in sorted(files.items()):
        if label in extracts:
            lacking.append(f"{label!r}, of which it has a selection")
        elif label != unread.LABEL:
            expected = max(map(len, known.get(label, ())), default=0) if split_into == 1 else 0
            tables.append(_table(label, own, len(own) >= expected, known.get(label, ())))
            if not tables[-1]["is_whole"]:
                lacking.append(f"{label!r}, but for {len(own)} of its {counted(expected, 'file')}")
    # A row that could not be read may be of any table.
    every_file = [*dict.fromkeys(file for own in files.values() for file in own)]
    editions = [edition for each in known.values() for edition in each]
    tables.append(_table(unread.LABEL, every_file, not lacking, editions))
    more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
    return Reach(tables, f"the import lacks the table {', '.join(lacking[:3])}{more}" if lacking else None)


def limits(crawl: Row) -> list[Row] | None:
    """The tables in which it can prove an absence, or None for all."""
    tables: list[Row] | None = crawl["tables"] if crawl["mode"] == "import" else None
    return tables


def share_a_table(one: Row, other: Row) -> bool:
    return overlap(limits(one), limits(other))


def overlap(ours: list[Row] | None, theirs: list[Row] | None) -> bool:
    if ours is None or theirs is None:
        return True
    return any(
        mine["is_whole"] or its["is_whole"] or _stems(mine) & _stems(its)
        for mine in ours
        for its in theirs
        if mine["label"] == its["label"] != unread.LABEL
    )


def includes(ours: list[Row], theirs: list[Row] | None) -> bool:
    """Whether the first have the whole of each of the second."""
    whole = {unread.LABEL, *(table["label"] for table in ours if table["is_whole"])}
    return theirs is not None and all(table["label"] in whole for table in theirs)


def _known(crawls: Iterable[Row]) -> dict[str, list[list[str]]]:
    """By label, the addresses of the files that gave it in each edition since the last whole crawl."""
    known: defaultdict[str, list[list[str]]] = defaultdict(list)
    for crawl in crawls:
        if crawl["status"] == "complete":
            if crawl["proves_absence"] and crawl["mode"] != "import":
                known.clear()
            for table in crawl["tables"] or ():
                if table["label"] != unread.LABEL:
                    known[table["label"]].append(table["files"])
    return dict(known)


def _table(label: str, own: Sequence[File], is_whole: bool, editions: Sequence[list[str]] = ()) -> Row:
    stems = {file_stem(file.name) for file in own}
    # Files that were imported with one `url` cite the same address, which then tells none of them apart.
    shared = {url for urls in editions for url in urls if urls.count(url) > 1}
    same_name = {url for urls in editions for url in urls if file_stem(file_name(url)) in stems} - shared
    replaces = [] if is_whole else sorted(same_name)
    return {"label": label, "files": sorted(file.url for file in own), "is_whole": is_whole, "replaces": replaces}


def _stems(table: Row) -> set[str]:
    return {file_stem(file_name(url)) for url in table["files"]}
