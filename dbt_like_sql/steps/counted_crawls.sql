-- A row for each current crawl, with its place in the history.
-- A crawl that stored pages by reference `continues` the one before it, if no other saw any record in between.
-- A record that is the same in both then needs no sighting of its own, so history grows only with change.
-- materialized: per_source
WITH placed AS (
    SELECT
        db, s, crawl_id, archive_id, from_date, to_date, as_of, listed_at, finished_at, parser, records,
        -- Format 1 has no `parser_code`, which leaves comments out.
        coalesce(parser_code, max(parser_code) OVER (PARTITION BY parser), parser) AS code,
        mode = 'import' AS is_import, status = 'complete' AS is_complete,
        proves_absence, last_pass, held_passes, referenced_pages, is_snapshot, stores_once, has_gone_pages, kept_days,
        CASE WHEN is_import THEN tables END AS only_tables,
        NOT proves_absence OR no_absence_reason IS NOT NULL AS may_lack_records,
        -- In microseconds, as Parquet holds no negative interval.
        round(time_shift * 1e6)::BIGINT AS shift,
        listed_at + to_microseconds(shift) AS moment,
        earlier_seen_at + to_microseconds(shift) AS earlier_moment,
        -- An import is dated by its file. A clock's fault moves a crawl in the order alone.
        CASE WHEN as_of IS NULL THEN 0 ELSE shift END AS backdating,
        earlier_seen_at IS NOT NULL OR (NOT is_wave AND (records > 0 OR proves_absence)) AS saw_records,
        -- One row dated outside the days that were asked shows that the site files records under another date.
        {{ filters_by_rdate }} AND NOT bool_or(lists_other_days) OVER (PARTITION BY db, s) AS files_by_listing_date
    FROM {{ ref('crawls') }} JOIN {{ ref('crawl_listings') }} USING (db, s, crawl_id)
    SEMI JOIN {{ source('current') }} USING (crawl_id)
),

linked AS (
    SELECT
        *,
        CASE
            WHEN saw_records AND referenced_pages > 0 AND lag(earlier_moment) OVER in_order IS NULL
                AND coalesce(min(earlier_moment) OVER (in_order ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) > moment, true)
                AND earlier_moment IS NULL
            THEN lag(crawl_id) OVER in_order
        END AS continues
    FROM placed
    WINDOW in_order AS (PARTITION BY db, s, saw_records ORDER BY moment, crawl_id)
)

SELECT
    *,
    -- The crawl before it, if a run of equal sightings may end there.
    CASE WHEN coalesce(continues, lag(continues) OVER in_order) IS NOT NULL THEN lag(crawl_id) OVER in_order END
        AS follows,
    lead(continues) OVER in_order IS NOT NULL AS is_continued,
    saw_records AND lead(crawl_id) OVER in_order IS NULL AS is_latest
FROM linked
WINDOW in_order AS (PARTITION BY db, s, saw_records ORDER BY moment, crawl_id)
