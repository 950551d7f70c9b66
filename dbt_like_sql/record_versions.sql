-- A row for each record as each standing crawl saw it. `is_whole` is false if one of its pages failed.
-- materialized: view
-- not_null: rid, fetched_at, is_whole
SELECT snapshot.*, crawl.finished_at AS parsed_at, crawl.parser
FROM {{ ref('record_snapshots') }} AS snapshot
JOIN {{ ref('standing_crawls') }} AS crawl USING (crawl_id)
