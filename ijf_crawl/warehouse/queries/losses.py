"""Counts the known records that a crawl lacks, before it is published. One that has a successor is not lost."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from ijf_crawl.changes import succession
from ijf_crawl.changes.succession import Candidate, Rarity
from ijf_crawl.history import tables
from ijf_crawl.history.past import Listing, Losses, NewerRecords
from ijf_crawl.store.parquet import Row
from ijf_crawl.warehouse.queries.deduplication import stored_rows_of
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import quoted, rows_of, texts_table

#: A snapshot is held against the pages of the one before, so that many editions need no build between them.
OF_SNAPSHOTS = ("steps.counted_crawls", "steps.page_sightings")
OF_WINDOWS = (*OF_SNAPSHOTS, "steps.intervals")

_IN_WINDOW = """
    WITH previous AS (
        SELECT arg_max(from_date, moment) AS first, arg_max(to_date, moment) AS last
        FROM steps.counted_crawls WHERE saw_records AND moment < {moment}
    )
    SELECT stored_rid AS rid, crawl_id, label, held_to AS rdate, is_listed
    FROM steps.intervals, previous
    WHERE listed_at < {moment} AND {moment} <= coalesce(least(next_listed_at, missing_at), 'infinity')
        AND found_by <> {archive_id}
        -- A run of equal sightings has gone on up to the previous crawl.
        AND {first} <= CASE WHEN is_unchanged_run AND NOT is_filed_by_date THEN previous.first ELSE held_from END
        AND CASE WHEN is_unchanged_run AND NOT is_filed_by_date THEN previous.last ELSE held_to END <= {last}
"""
_OTHER_CRAWLS = """
    SELECT crawl_id, moment, moment > {moment} AS is_later, is_snapshot AND proves_absence, last_pass, only_tables
    FROM steps.counted_crawls
    WHERE saw_records AND archive_id <> {archive_id} AND NOT (is_import AND {imports_differ}) ORDER BY moment
"""
_PAGES_OF = """
    SELECT page.* FROM steps.page_sightings AS page JOIN steps.counted_crawls USING (crawl_id)
    WHERE page.crawl_id IN ({crawl_ids}) AND NOT list_contains(held_passes, pass_number)
        AND (pass_number = last_pass OR (pass_number < last_pass AND NOT proves_absence))
"""
# A record that is only found on another's page is no result of a listing, and is known by that page.
_RECORDS_IN = """
    SELECT rid, crawl_id, label, rdate, depth = 0 OR parent_rid IS NULL AS is_listed FROM ({pages})
    WHERE (parent_rid IS DISTINCT FROM rid OR depth = 0) AND {condition}
"""
_CONTENTS = """
    SELECT
        rid, arg_max(rdate, (depth, rdate)),
        list_reduce(list(fields::JSON ORDER BY depth, label) FILTER (fields NOTNULL), lambda upper, deeper:
            json_merge_patch(upper, deeper)
        )::VARCHAR,
        string_agg(coalesce(visible_text, text, title), chr(10) ORDER BY depth, label, url)
    FROM (
        FROM ({pages}) SEMI JOIN wanted USING (rid)
        QUALIFY dense_rank() OVER (PARTITION BY rid ORDER BY crawl_id DESC, pass_number DESC) = 1
    )
    GROUP BY rid ORDER BY rid
"""


# One or two of the newest records may well be taken down, as may all of one day's.
_LEAST_NEWER_RECORDS, _LEAST_NEWER_DAYS = 3, 2


class _Other(NamedTuple):
    crawl_id: str
    moment: datetime
    is_later: bool
    #: It is a snapshot that proves an absence, in `tables` or, with None, in all.
    is_proof: bool
    last_pass: int
    tables: list[Row] | None


class LostRecord(NamedTuple):
    rid: str
    rdate: date | None
    label: str
    #: As JSON.
    fields: str | None
    source_url: str


def may_be_sudden(connection: Connection, listing: Listing) -> bool:
    """Counts what it lacks of the crawls that touch its window. That needs no history, and no more can be lost."""
    if not listing.window:
        return True
    touching = "SELECT crawl_id FROM steps.counted_crawls WHERE from_date <= $last AND $first <= to_date"
    days = dict(zip(("first", "last"), listing.window, strict=True))
    crawl_ids = [crawl_id for (crawl_id,) in connection.execute(touching, days).fetchall()]
    ((most,),) = connection.execute(f"""
        SELECT count(DISTINCT rid) FROM steps.page_sightings ANTI JOIN ({_own_pages(listing)}) USING (rid)
        WHERE crawl_id IN ({", ".join(map(quoted, crawl_ids or [""]))})
    """).fetchall()
    return listing.is_sudden(Losses(most, most))


def _own_pages(listing: Listing) -> str:
    of_pass = "true" if listing.pass_number is None else f"pass_number = {listing.pass_number}"
    if not listing.pages_file:
        return f"FROM steps.page_sightings WHERE crawl_id = {quoted(listing.archive_id)} AND {of_pass}"
    return f"FROM {rows_of([listing.pages_file])} WHERE {of_pass}"


def newer_records(connection: Connection, listing: Listing) -> NewerRecords | None:
    """Dates that had not come yet, such as a typing error's, say nothing of a file's age."""
    others = _others(connection, listing)
    if not (editions := [each for each in others if each.is_proof and tables.overlap(each.tables, listing.tables)]):
        return None
    pages, until = (
        f"{_pages_of(editions[-1:])} AND {_within(listing.tables)}",
        f"{quoted(editions[-1].moment)}::TIMESTAMP",
    )
    own = _own_pages(listing)
    ((newest,),) = connection.execute(
        f"SELECT max(rdate)::DATE FROM ({own}) WHERE rdate <= {quoted(listing.moment)}::TIMESTAMP"
    ).fetchall()
    ((records, days, newest_known),) = connection.execute(
        f"""
        SELECT count(DISTINCT rid), count(DISTINCT rdate::DATE), max(rdate)::DATE
        FROM (FROM ({pages}) WHERE rdate::DATE > ? AND rdate <= {until}) ANTI JOIN ({own}) USING (rid)
        """,
        [newest],
    ).fetchall()
    is_older = records >= _LEAST_NEWER_RECORDS and days >= _LEAST_NEWER_DAYS
    return NewerRecords(records, newest, newest_known) if is_older else None


def losses(connection: Connection, listing: Listing) -> list[Losses]:
    before, *following = _comparisons(connection, listing)
    # Each file of a snapshot can be cut short by itself, so its labels are judged too.
    found = before.losses()[:1] if listing.window else before.losses()
    return found + [each.losses()[0]._replace(is_afterwards=True) for each in following]


def lacking(connection: Connection, held: Row) -> list[LostRecord]:
    """If it lacks nothing, it was held for records of its own that the next snapshot lacks, and those are given."""
    placed = "SELECT moment, is_snapshot, has_gone_pages, kept_days FROM steps.counted_crawls WHERE crawl_id = ?"
    ((moment, is_snapshot, has_gone_pages, kept_days),) = connection.execute(placed, [held["crawl_id"]]).fetchall()
    window = None if is_snapshot else (held["from_date"], held["to_date"])
    listing = Listing(window, moment, None, held["crawl_id"], held["last_pass"], has_gone_pages, lambda _: True)
    listing = listing._replace(is_backdated=bool(held["as_of"]), tables=tables.limits(held), kept_days=kept_days)
    listing = listing._replace(imports_differ=json.loads(held["settings"]).get("imports_differ", False))
    return next(filter(None, (each.lost_records() for each in _comparisons(connection, listing))), [])


def _comparisons(connection: Connection, listing: Listing) -> list["_Comparison"]:
    """With what was known before it, and for a backdated file also with the snapshot that follows it."""
    own = _own_pages(listing)
    if listing.window:
        first, last = (f"{quoted(day)}::DATE" for day in listing.window)
        known = _IN_WINDOW.format(first=first, last=last, **_place(listing))
        pages = f"FROM steps.page_sightings SEMI JOIN ({known}) USING (rid, crawl_id)"
        return [_Comparison(connection, listing, known, pages, own)]
    others = [each for each in _others(connection, listing) if tables.overlap(each.tables, listing.tables)]
    standing = [*_standing([each for each in others if not each.is_later], listing.tables)]
    before = rows = _pages_of(each for each, _ in standing)
    if len(standing) == 1 and (only := standing[0][0]).is_proof:
        rows = f"FROM ({stored_rows_of(only.crawl_id)}) WHERE coalesce(pass_number, 0) = {only.last_pass}"
    not_replaced = (
        f"NOT (crawl_id = {quoted(each.crawl_id)} AND {_within(later)})" for each, later in standing if later
    )
    known = _RECORDS_IN.format(pages=rows, condition=" AND ".join([_within(listing.tables), *not_replaced]))
    found = [_Comparison(connection, listing, known, before, own)]
    may_be_lost = listing.is_backdated and not listing.imports_differ
    for following in [each for each in others if each.is_later and each.is_proof and may_be_lost][:1]:
        # A file that is put before a stored snapshot makes missing those of its own records that the snapshot lacks.
        # Those that the snapshot before it had too were missing already.
        known = _RECORDS_IN.format(pages=own, condition=_within(following.tables))
        then = listing._replace(moment=following.moment)
        found.append(_Comparison(connection, then, known, own, f"{_pages_of([following])} UNION ALL {before}"))
    return found


def _standing(earlier: list[_Other], wanted: list[Row] | None) -> Iterator[tuple[_Other, list[Row]]]:
    """The crawls that last listed the wanted tables, each with the tables that later imports have replaced."""
    replaced: list[Row] = []
    for crawl in reversed(earlier):
        if not tables.includes(replaced, crawl.tables):
            yield crawl, replaced
            replaced = [*replaced, *(crawl.tables or ())] if crawl.is_proof else replaced
        if (crawl.is_proof and crawl.tables is None) or tables.includes(replaced, wanted):
            return


def _others(connection: Connection, listing: Listing) -> list[_Other]:
    query = _OTHER_CRAWLS.format(**_place(listing), imports_differ=listing.imports_differ)
    return [*map(_Other._make, connection.execute(query).fetchall())]


def _place(listing: Listing) -> dict[str, str]:
    return {"moment": f"{quoted(listing.moment)}::TIMESTAMP", "archive_id": quoted(listing.archive_id)}


def _pages_of(crawls: Iterable[_Other]) -> str:
    return _PAGES_OF.format(crawl_ids=", ".join(quoted(each.crawl_id) for each in crawls) or "''")


def _within(limits: list[Row] | None) -> str:
    shape = '[{"label": "VARCHAR", "is_whole": "BOOLEAN", "replaces": "VARCHAR[]"}]'
    return f"stored.is_within(from_json({quoted(json.dumps(limits))}, '{shape}'), label, url)" if limits else "true"


class _Comparison:
    def __init__(self, connection: Connection, listing: Listing, known: str, old_pages: str, new_pages: str) -> None:
        self._connection, self._listing, self._old_pages, self._new_pages = connection, listing, old_pages, new_pages
        is_due = f"bool_or(is_listed) OR {not listing.has_gone_pages}"
        if listing.kept_days is not None:
            dropped_up_to = listing.moment.date() - timedelta(listing.kept_days)
            is_due = f"({is_due}) AND (max(rdate)::DATE <= {quoted(dropped_up_to)}::DATE) IS NOT TRUE"
        self._known = f"SELECT rid, min(label) AS label, {is_due} AS is_due FROM ({known}) GROUP BY rid"

    def _mark_lost(self) -> None:
        # Hashes, as ten million ids would be most of the crawl's memory.
        self._connection.execute(f"""
            CREATE OR REPLACE TABLE known AS
            SELECT record, label, is_due AND listed.record IS NULL AS is_lost
            FROM (SELECT hash(rid) AS record, label, is_due FROM ({self._known}))
            LEFT JOIN (SELECT DISTINCT hash(rid) AS record FROM ({self._new_pages})) AS listed USING (record)
        """)

    def lost_records(self) -> list[LostRecord]:
        self._mark_lost()
        ((known,),) = self._connection.execute("SELECT count(*) FROM known").fetchall()
        labels = self._labels_of_lost()
        lost = self._contents(list(labels.keys() - set(self._succeeded(labels, known))), self._old_pages)
        cited = (
            f"SELECT rid, arg_max(url, (crawl_id, depth, url)) FROM ({self._old_pages}) SEMI JOIN wanted USING (rid)"
        )
        urls = dict(self._connection.execute(f"{cited} GROUP BY rid").fetchall())
        self._connection.execute("DROP TABLE known")
        return [LostRecord(rid, rdate, labels[rid], fields, urls[rid]) for rid, rdate, fields, *_ in lost]

    def losses(self) -> list[Losses]:
        """Of all records, and then of each label."""
        self._mark_lost()
        counts = """
            SELECT count(*), count(*) FILTER (is_lost), label
            FROM known GROUP BY ROLLUP (label) ORDER BY label NULLS FIRST
        """
        found = [Losses(*row) for row in self._connection.execute(counts).fetchall()]
        if any(map(self._listing.is_sudden, found)):
            labels = self._labels_of_lost()
            succeeded = Counter(labels[rid] for rid in self._succeeded(labels, found[0].known))
            found = [
                each._replace(lost=each.lost - (succeeded[each.label] if each.label else succeeded.total()))
                for each in found
            ]
        self._connection.execute("DROP TABLE known")
        return found

    def _labels_of_lost(self) -> dict[str, str]:
        lost = f"SELECT rid, known.label FROM ({self._known}) JOIN known ON record = hash(rid) WHERE is_lost"
        return dict(self._connection.execute(lost).fetchall())

    def _succeeded(self, labels: dict[str, str], known: int) -> Iterator[str]:
        def rows(query: str) -> list[Any]:
            return self._connection.execute(query).fetchall()

        def rarity() -> Rarity:
            sample = rows(f"SELECT rid FROM ({self._known}) WHERE hash(rid) % {succession.sampled_one_in(known)} = 0")
            return Rarity(self._contents([rid for (rid,) in sample], self._old_pages))

        gained = [
            rid
            for (rid,) in rows(f"SELECT DISTINCT rid FROM ({self._new_pages}) ANTI JOIN known ON record = hash(rid)")
        ]
        if gained and succession.is_within_limit(labels, gained):
            old, new = self._contents(list(labels), self._old_pages), self._contents(gained, self._new_pages)
        else:
            old, new = [*map(Candidate, labels)], [*map(Candidate, gained)]
        return (pair.old for pair in succession.pairs(old, [], new, rarity))

    def _contents(self, rids: list[str], pages: str) -> list[Candidate]:
        self._connection.register("wanted", texts_table(rid=rids))
        # The two sides may have been read by different code, so they are taken to be.
        code = "old" if pages == self._old_pages else "new"
        rows = self._connection.execute(_CONTENTS.format(pages=pages)).fetchall()
        return [Candidate._make([*row, code]) for row in rows]
