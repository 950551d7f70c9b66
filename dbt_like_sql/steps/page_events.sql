-- A row for each page that came, went or returned, or was edited without an edit of its record.
-- materialized: per_history
SELECT
    db, s, rid, last_seen AS changed_at, crawl_id, previous_crawl_id, unnest(page_changes, recursive := true)
FROM {{ ref('comparisons') }} JOIN {{ ref('record_history') }} USING (rid, place)
