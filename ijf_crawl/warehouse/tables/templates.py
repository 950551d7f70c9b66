"""Keeps each crawl's template, which it learns from a sample of the records that the crawl saw again."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from ijf_crawl.changes import template
from ijf_crawl.changes.sightings import Sighting
from ijf_crawl.engine.rereading_documents import DocumentRereader
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.tables import comparisons

#: What `of_crawls` must be shown.
READS = ("steps.sightings", "steps.counted_crawls", "steps.page_sightings", "steps.page_references")
_RECORDS_OF_A_LABEL = 40

_SAMPLE = f"""
    WITH sightings AS NOT MATERIALIZED (
        SELECT sighting.*, moment, code, has_gone_pages
        FROM ({{sightings}}) AS sighting JOIN steps.counted_crawls USING (crawl_id)
        WHERE NOT (has_failed_page OR is_earlier OR list_contains(held_passes, pass_number))
    ),
    again AS (
        SELECT rid, crawl_id, lag(crawl_id) OVER (PARTITION BY rid ORDER BY moment) AS previous, stored_rid, label
        FROM (
            SELECT DISTINCT rid, stored_rid, crawl_id, moment, parts[1].label AS label FROM sightings
            WHERE rid IN (SELECT rid FROM sightings WHERE crawl_id IN (SELECT unnest($crawls)))
        )
    ),
    sample AS (
        SELECT rid, crawl_id AS sampled_for, unnest([previous, crawl_id]) AS crawl_id
        FROM (
            FROM again WHERE previous <> crawl_id AND crawl_id IN (SELECT unnest($crawls))
            QUALIFY row_number() OVER (PARTITION BY crawl_id, label ORDER BY hash(stored_rid)) <= {_RECORDS_OF_A_LABEL}
        )
    )
    SELECT DISTINCT ON (sampled_for, rid, crawl_id) sampled_for, rid, {comparisons.COLUMNS}
    FROM sightings JOIN sample USING (rid, crawl_id)
    ORDER BY sampled_for, rid, moment, ends_run
"""


def of_crawls(
    connection: Connection, crawl_ids: list[str], sightings: str, has_references: bool, documents: DocumentRereader
) -> dict[str, list[str]]:
    """`sightings` is a query for those of every crawl."""
    found: dict[str, list[str]] = {crawl_id: [] for crawl_id in crawl_ids}
    sample = connection.sql(_SAMPLE.replace("{sightings}", sightings), params={"crawls": crawl_ids}).to_arrow_table()
    with_unchanged_rows = defaultdict(set)
    if has_references and len(sample):
        select = "SELECT DISTINCT crawl_id, fetch_id FROM steps.page_references WHERE crawl_id IN (SELECT unnest(?))"
        for crawl_id, fetch_id in connection.execute(select, [crawl_ids]).fetchall():
            with_unchanged_rows[crawl_id].add(fetch_id)
    texts = comparisons.StoredTexts(connection, documents)

    def learn(seen: list[Sighting]) -> set[str]:
        pairs = zip(seen[::2], seen[1::2], strict=True)
        return template.of_crawl(pairs, with_unchanged_rows[seen[1].crawl_id], texts)

    by_crawl = groupby(comparisons.rows_in(sample), itemgetter("sampled_for"))
    samples = ([*map(comparisons.sighting_of, rows)] for _, rows in by_crawl)
    for batch in comparisons.in_batches(samples, lambda seen: sum(len(each.pages) for each in seen)):
        learnt = texts.work(batch, lambda number, batch=batch: learn(batch[number]))  # type: ignore[misc]
        found |= {seen[1].crawl_id: sorted(each) for seen, each in zip(batch, learnt, strict=True)}
    return found
