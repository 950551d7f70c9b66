"""Says which columns of a crawl's tables are new, or have vanished, since a crawl last read those tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ijf_crawl.protocol.tables.headers import key
from ijf_crawl.store.parquet import Row

#: Names kept of the tables that have one layout. A source may have a file for each of thousands of people.
_MOST_TABLES = 100
_MOST_SHOWN = 10


def stored(tables: Iterable[tuple[str, str, tuple[str, ...], tuple[str, ...]]]) -> list[Row]:
    """As `crawls.headings` has them, given each table's label, name, headings and the columns that it lacks."""
    layouts = defaultdict[tuple[str, tuple[str, ...], tuple[str, ...]], list[str]](list)
    for label, table, names, lacking in sorted(tables):
        layouts[label, names, lacking].append(table)
    return [
        {"label": label, "tables": its[:_MOST_TABLES], "names": list(names), "lacking": list(lacking)}
        for (label, names, lacking), its in layouts.items()
    ]


def changes(headings: Sequence[Row], crawls: Iterable[Row]) -> list[str]:
    """`crawls` are the source's earlier ones, oldest first."""
    known = [crawl["headings"] for crawl in crawls if crawl["status"] == "complete" and crawl["headings"]][::-1]
    return [told for layout in headings if not layout["lacking"] for told in _changes(layout, known)]


def _changes(layout: Row, known: list[list[Row]]) -> Iterator[str]:
    own = _columns(layout)
    of_label = [[each for each in crawl if each["label"] == layout["label"] and not each["lacking"]] for crawl in known]

    def likeness(other: Row) -> float:
        theirs = _columns(other).keys()
        return len(own.keys() & theirs) / max(len(own.keys() | theirs), 1)

    # A file with a new name may be another year's, a renamed download, or a table that was never read.
    alike = _latest([each for each in crawl if likeness(each) >= 0.5] for crawl in of_label)
    told = defaultdict[str, list[str]](list)
    for table in layout["tables"]:
        namesakes = _latest([each for each in crawl if table and table in each["tables"]] for crawl in of_label)
        if candidates := namesakes or alike:
            told[_difference(own, _columns(max(candidates, key=likeness)))].append(table or layout["label"])
    for difference, tables in told.items():
        if difference:
            yield f"{_shown(tables)}: {difference}. Check that the crawler still reads all that you need."


def _latest(by_crawl: Iterable[list[Row]]) -> list[Row]:
    return next(filter(None, by_crawl), [])


def _columns(layout: Row) -> dict[str, str]:
    """Case, accents, punctuation and order are no change."""
    return {key(name) or name: name for name in layout["names"]}


def _difference(own: dict[str, str], earlier: dict[str, str]) -> str:
    sides = {"new": (own, earlier), "gone": (earlier, own)}
    found = {word: [one[each] for each in one if each not in other] for word, (one, other) in sides.items()}
    return "; ".join(f"{word} since it was last read: {_shown(names)}" for word, names in found.items() if names)


def _shown(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_SHOWN} more" * (len(names) > _MOST_SHOWN)
    return ", ".join(map(repr, names[:_MOST_SHOWN])) + more
