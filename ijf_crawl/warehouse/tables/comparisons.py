"""Hands `changes` the sightings to compare and the pages that it asks for, and hands SQL what it finds."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

import orjson
import pyarrow as pa

from ijf_crawl.changes import template, values, versions
from ijf_crawl.changes.pages import Text
from ijf_crawl.changes.sightings import Document, Page, Sighting, Succession
from ijf_crawl.engine.rereading import Rereader
from ijf_crawl.engine.rereading_documents import DocumentRereader
from ijf_crawl.store.parquet import Row
from ijf_crawl.text import content
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import quoted, select_ids
from ijf_crawl.warehouse.tables.crawlers import Facts

T = TypeVar("T")
MODEL = "steps.comparisons"

_TEXT, _FLAG = pa.string(), pa.bool_()
#: Of `source('comparisons')`. The columns are those of `versions.Finding`.
SCHEMA = pa.schema(
    {
        "rid": _TEXT,
        "place": pa.int64(),
        "version": pa.int64(),
        "is_whole": _FLAG,
        "fields": _TEXT,
        "stale_fields": pa.list_(_TEXT),
        "differences": pa.list_(pa.struct(dict.fromkeys(("field", "old", "new"), _TEXT))),
        "matched_by": _TEXT,
        "page_changes": pa.list_(
            pa.struct(dict.fromkeys(("change", "label", "url", "fetch_id", "previous_fetch_id"), _TEXT))
        ),
        "is_unconfirmed": _FLAG,
        "was_reread": _FLAG,
        "parser_changed": _FLAG,
        "previous_crawl_id": _TEXT,
        "fetch_id": _TEXT,
        "previous_fetch_id": _TEXT,
    }
)
#: What `sighting_of` reads.
COLUMNS = """
    stored_rid, crawl_id, rdate, seen_at, fields::VARCHAR AS fields, text, parts, code, links_without_page,
    has_gone_pages, has_failed_page, succession, rdate IS NOT DISTINCT FROM listing_date AS is_dated_by_row,
    links_if_any_is_dead
"""
#: Stored pages are read for this many at a time, which bounds memory.
_PAGES_AT_ONCE = 5000
_ROWS_READ = 200


def sighting_of(row: Row) -> Sighting:
    fields, text, pages, start = orjson.loads(row["fields"] or "{}"), row["text"] or "", [], 0
    for part in row["parts"]:
        length, own_fields = part["text_length"], orjson.loads(part["fields"] or "{}")
        document = part["document"] and Document(**part["document"])
        pages.append(
            Page(
                **{name: part[name] for name in ("label", "url", "depth", "fetch_id", "data_hash", "visible_hash")},
                document=document,
                fields=fields if len(row["parts"]) == 1 else own_fields,
                text=text[start : start + length] if length is not None and (part["has_text"] or document) else None,
                code=row["code"],
                dead_links=row["links_without_page"],
            )
        )
        start += 0 if length is None else length + 1
    return Sighting(
        *(row["stored_rid"], row["crawl_id"], row["rdate"], row["seen_at"], fields, pages),
        *(row["code"], row["links_without_page"], row["has_gone_pages"], row["has_failed_page"]),
        is_separate_import=row.get("is_separate_import", False),
        succession=row["succession"] and Succession(**row["succession"]),
        is_dated_by_row=row["is_dated_by_row"],
        links=frozenset(row["links_if_any_is_dead"] or ()),
    )


class StoredTexts:
    """Reads the pages that comparisons ask for. One query for many is far quicker than one for each."""

    def __init__(self, connection: Connection, documents: DocumentRereader) -> None:
        self._connection, self._documents = connection, documents
        self._known: dict[str, Text | None] = {}
        self._wanted: set[str] = set()
        self._misses = 0

    def of(self, page: Page) -> Text | None:
        if page.data_hash not in self._known:
            self._wanted.add(page.data_hash)
            self._misses += 1
        return self._known.get(page.data_hash)

    def read_again(self, page: Page, like: list[Page]) -> Page | None:
        return self._documents.read(page, like, self._blob)

    def _blob(self, page: Page) -> bytes | None:
        select = "SELECT blob FROM steps.page_sightings WHERE data_hash = ? AND blob IS NOT NULL LIMIT 1"
        return next((row[0] for row in self._connection.execute(select, [page.data_hash]).fetchall()), None)

    def add(self, data: Mapping[str, str | None]) -> None:
        for data_hash, each in data.items():
            self._known[data_hash] = None if each is None else _text_of(each)

    def work(self, groups: Sequence[Sequence[Sighting]], task: Callable[[int], T]) -> list[T]:
        """Calls `task` with the number of each group, and again once the pages that it lacked have been read."""
        done: dict[int, T] = {}
        while waiting := [number for number in range(len(groups)) if number not in done]:
            for number in waiting:
                misses, result = self._misses, task(number)
                if misses == self._misses:
                    done[number] = result
            if self._wanted:
                self._read({each.crawl_id for number in waiting if number not in done for each in groups[number]})
        self._known.clear()
        return [done[number] for number in range(len(groups))]

    def _read(self, crawl_ids: set[str]) -> None:
        self._known |= dict.fromkeys(self._wanted)
        pages = self._connection.sql(f"""
            SELECT data_hash, data FROM steps.page_sightings
            WHERE crawl_id IN ({", ".join(map(quoted, crawl_ids))}) AND data IS NOT NULL
                AND data_hash IN ({select_ids(self._wanted)})
        """)
        for batch in pages.to_arrow_reader(_ROWS_READ):
            self.add(dict(zip(batch["data_hash"].to_pylist(), batch["data"].to_pylist(), strict=True)))
        self._wanted.clear()


def _text_of(data: str) -> Text:
    is_whole_page, visible = content.is_whole_page(data, False), " ".join(content.visible(data).split())
    is_json = values.as_json(visible) is not None
    return Text(visible, visible if is_json else " ".join(content.main_text(data).split()), is_whole_page)


def in_batches(groups: Iterable[T], pages: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for group in groups:
        batch.append(group)
        if (size := size + pages(group)) >= _PAGES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def rows_in(table: pa.Table) -> Iterator[Row]:
    return (row for batch in table.to_batches(_ROWS_READ) for row in batch.to_pylist())


@dataclass
class Comparer:
    """Computes `steps.comparisons` for the slice that a connection shows."""

    #: Of each crawl that counts, in their order.
    templates: Mapping[str, Collection[str]]
    #: None where the source has no crawler that works.
    rereader: Rereader | None
    documents: DocumentRereader
    facts: Facts
    _between: dict[tuple[str, str], set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places = {crawl_id: place for place, crawl_id in enumerate(self.templates)}
        self._filled = [(self._places[crawl_id], each) for crawl_id, each in self.templates.items() if each]

    def __call__(self, connection: Connection) -> pa.Table:
        select = f"SELECT rid, place, is_separate_import, {COLUMNS} FROM steps.compared_sightings ORDER BY rid, place"
        records = (
            list(rows) for _, rows in groupby(rows_in(connection.sql(select).to_arrow_table()), itemgetter("rid"))
        )
        context = _Context(self, StoredTexts(connection, self.documents))
        batches = in_batches(records, lambda rows: sum(len(row["parts"]) for row in rows))
        return pa.concat_tables([SCHEMA.empty_table(), *(_compared(batch, context) for batch in batches)])

    def template(self, old: str, new: str) -> set[str]:
        if (old, new) not in self._between:
            first, last = sorted((self._places[old], self._places[new]))
            so_far = [(place, each) for place, each in self._filled if place <= last]
            since = (each for place, each in so_far if place > first or place == last)
            self._between[old, new] = template.between((each for _, each in so_far), since)
        return self._between[old, new]


class _Context:
    def __init__(self, comparer: Comparer, texts: StoredTexts) -> None:
        self._comparer, self.texts = comparer, texts
        self.has_merged_versions = bool(comparer.facts.get("merged_versions"))
        self.has_dated_versions = bool(comparer.facts.get("dated_versions"))

    def of(self, page: Page) -> Text | None:
        return self.texts.of(page)

    def read_again(self, page: Page, like: list[Page]) -> Page | None:
        return self.texts.read_again(page, like)

    def template(self, old: Sighting, new: Sighting) -> Container[str]:
        return self._comparer.template(old.crawl_id, new.crawl_id)

    def reread(self, sighting: Sighting, rids: Collection[str]) -> Sighting | None:
        if not (self._comparer.rereader and (read := self._comparer.rereader.read(sighting, rids))):
            return None
        self.texts.add(read.data)
        return read.sighting


def _compared(records: list[list[Row]], context: _Context) -> pa.Table:
    histories = [[*map(sighting_of, rows)] for rows in records]
    found = context.texts.work(histories, lambda number: list(versions.findings(histories[number], context)))
    pairs = (pair for rows, findings in zip(records, found, strict=True) for pair in zip(rows, findings, strict=True))
    return pa.Table.from_pylist([_row_of(*pair) for pair in pairs], SCHEMA)


def _row_of(sighting: Row, finding: versions.Finding) -> dict[str, Any]:
    page_changes = [
        (change, page.label, page.url, new and new.fetch_id, old and old.fetch_id)
        for change, old, new in finding.page_changes
        if (page := new or old)
    ]
    return vars(finding) | {
        "rid": sighting["rid"],
        "place": sighting["place"],
        "fields": None if finding.fields is None else content.to_json(finding.fields),
        "page_changes": page_changes,
    }
